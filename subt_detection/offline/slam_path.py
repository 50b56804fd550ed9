"""This module finds SLAM's corrected path in a bag, and follows it where that makes one find of two."""

import logging
import re
from collections.abc import Iterable
from copy import deepcopy

import numpy as np

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag, Record
from subt_detection.formats.messages import PATH_TYPE, decode_path
from subt_detection.geometry.poses import Trajectory
from subt_detection.pipeline import Pipeline
from subt_detection.tracking.robot_path import RobotPath

_OTHER_PATHS = re.compile(r"plan|goal|predict|reference|waypoint|desired|target")
_MIN_POSES = 3
_MAX_STEP_ERROR = 0.25  # as a share of the step

_log = logging.getLogger(__name__)


def candidate_path_topics(bag: Bag) -> list[str]:
    """Returns the Path topics that are not named like a planner's."""
    return [topic for topic, kind in bag.topics.items() if kind == PATH_TYPE and not _OTHER_PATHS.search(topic.lower())]


def merge_doubles(last_paths: Iterable[Record], pipeline: Pipeline) -> None:
    """Follows the path that merges the most confirmed finds, if any does, once the run is over."""
    mission, best = pipeline.mission, None
    before = fewest = len(mission.finds.confirmed())
    for record in last_paths if before > 1 else ():
        try:
            path = decode_path(record.message())
        except InputError:
            continue
        if _retraces(path, mission.path):
            trial = deepcopy(mission)
            trial.alignment.follow(path, pipeline.poses, pipeline.settings)
            if len(trial.finds.confirmed()) < fewest:
                best, fewest = (record.topic, path), len(trial.finds.confirmed())
    if best:
        mission.alignment.follow(best[1], pipeline.poses, pipeline.settings)
        _log.info("Following SLAM's corrected path on %s, which makes %d finds of %d", best[0], fewest, before)


def _retraces(path: Trajectory, robot_path: RobotPath) -> bool:
    """Returns whether the path tells where this robot has been: most of its steps are as long as the odometry's.

    A planner's poses have one stamp, or stamps to come. Another robot's steps are of other lengths.
    """
    known = robot_path.known_part(path)
    stride = len(known.stamps_s) // 100 + 1  # Longer steps are measured better.
    if len(stamps_s := known.stamps_s[::stride]) < _MIN_POSES:
        return False
    by_path_m, by_odometry_m = (
        np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)
        for poses in (known.poses[::stride], robot_path.poses(stamps_s))
    )
    longer_m = np.maximum(by_path_m, by_odometry_m)
    agrees = abs(by_path_m - by_odometry_m) < _MAX_STEP_ERROR * longer_m
    moving = longer_m > 0.05
    return bool(agrees[moving].sum() > moving.sum() / 2)
