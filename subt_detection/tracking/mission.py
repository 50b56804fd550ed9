"""A mission is one list of finds, with the robot's path, the map and the tally that go with it."""

from collections.abc import Sequence
from dataclasses import replace

from subt_detection.detectors.detection import Detection
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.window import Window
from subt_detection.geometry.boxes import transform_box
from subt_detection.settings import Settings, frame_name
from subt_detection.tracking.finds import Finds
from subt_detection.tracking.keyframes import Keyframes
from subt_detection.tracking.map_alignment import AlignmentState, MapAlignment
from subt_detection.tracking.observation import Observation
from subt_detection.tracking.robot_path import RobotPath
from subt_detection.tracking.tally import Tally


class Mission:
    """A Mission holds all that is known of a search, in one frame."""

    def __init__(
        self, finds: Finds, state: AlignmentState, path: RobotPath, keyframes: Keyframes, tally: Tally
    ) -> None:
        self.finds = finds
        self.path = path
        self.keyframes = keyframes
        self.tally = tally
        self.alignment = MapAlignment(state, finds, path, keyframes)

    @classmethod
    def new(cls, settings: Settings) -> "Mission":
        finds = Finds(settings.confirm_sightings, settings.confirm_score)
        return cls(finds, AlignmentState(frame_name(settings.fixed_frame)), RobotPath(), Keyframes(), Tally())

    @property
    def frame_id(self) -> str:
        """Returns the frame of the finds."""
        return self.alignment.state.frame_id

    def observe(self, window: Window, detections: Sequence[Detection], poses: PoseSelector, settings: Settings) -> None:
        """Takes in a window that has poses, and its detections in the odometry's frame."""
        map_from_odom = self.alignment.update(window, poses, settings)
        self.keyframes.add(window.newest.stamp_s, window.newest.sensor_position, window.points)
        in_map = [replace(detection, box=transform_box(detection.box, map_from_odom)) for detection in detections]
        self.finds.observe(in_map, Observation.of(window, map_from_odom, settings))
