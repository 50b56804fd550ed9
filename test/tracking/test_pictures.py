"""These tests show a made-up find to a camera, as a red disc on blue."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from subt_detection.formats.colour_image import decode_colour_image
from subt_detection.frontend.image_buffer import ImageBuffer
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.settings import Settings
from subt_detection.tracking.finds_file import decode_mission, encode_mission
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.pictures import take_pictures, to_jpeg
from subt_detection.tracking.scene_file import SavedScene
from test.depth_images import camera_info, compressed_image, png, raw_image
from test.drives import pose
from test.samples import cloud
from test.tracking.test_finds import bag, observed

RED, BLUE = (255, 0, 0), (0, 0, 255)


def header(frame_id="camera", stamp_s=0.0):
    return cloud(np.empty((0, 3)), frame_id, stamp_s).header


def disc(column, radius_px):
    rows, columns = np.mgrid[:240, :320]
    return np.where((np.hypot(rows - 120, columns - column) < radius_px)[..., None], RED, BLUE).astype("u1")


def show(mission, x, y=0.0, *, frame_id="camera_optical", calibrated=True, late_s=0.0, encoding="rgb8"):
    """Returns the picture of a bag at the origin, after a camera at x and y has looked along x."""
    (find,) = observed([bag()], finds=mission.finds).ranked()
    poses, camera, camera_pose = PoseSelector(Settings()), ImageBuffer(), pose(x, y)
    poses.add(Transform.of("odom", "camera_link", None, camera_pose))
    camera_pose[:3, :3] = OPTICAL_TO_BODY
    poses.add(Transform.of("odom", "camera_optical", None, camera_pose))
    camera.add(raw_image(header(frame_id, find.last_seen_s + late_s), disc(160 - 280 * y / x, -50 / x), encoding))
    if calibrated:
        camera.add_info(camera_info(header(), 320, 240, 280))
    take_pictures(mission, {"/image": camera}, find.last_seen_s, poses)
    return mission.finds.ranked()[0].picture


def pixels(picture):
    return np.asarray(Image.open(BytesIO(picture.jpeg)))


@pytest.fixture
def mission():
    return Mission.new(Settings())


@pytest.mark.parametrize("frame_id", ["camera_optical", "camera_link"])
def test_the_picture_is_cut_round_the_find(mission, frame_id):
    height, width, _ = (picture := pixels(show(mission, -4, 1.2, frame_id=frame_id))).shape
    assert max(height, width) < 80
    np.testing.assert_allclose([picture[height // 2, width // 2], picture[0, 0]], [RED, BLUE], atol=20)


def test_the_best_view_is_kept_and_saved(mission, tmp_path):
    behind, beside, far, near, again_far = (show(mission, *at) for at in [(3,), (-2, 3), (-6,), (-2,), (-5,)])
    assert (behind, beside, again_far) == (None, None, near)
    assert len(pixels(near)) > 2 * len(pixels(far))
    SavedScene.of(mission).write(tmp_path / "scene.npz")
    resumed = decode_mission(encode_mission(mission), SavedScene.read(tmp_path / "scene.npz"), Settings())
    assert resumed.finds.ranked()[0].picture == near


def test_a_camera_without_a_calibration_gives_its_whole_image(mission):
    assert pixels(show(mission, -4, calibrated=False)).shape == (192, 256, 3)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"frame_id": "other"}, "TF does not link"), ({"late_s": 99}, "99.000 s from"), ({"encoding": "nv21"}, "'nv21'")],
)
def test_a_camera_that_gives_no_picture_is_a_problem(mission, fault, cause):
    assert show(mission, -4, **fault) is None
    assert [cause in problem for problem in mission.tally.problems] == [True]


def test_colours_survive_each_form_and_a_thermal_image_is_stretched():
    rgb = disc(160, 30)
    for image in (
        raw_image(header(), rgb[..., ::-1], "bgr8", 5),
        compressed_image(header(), "jpeg", to_jpeg(Image.fromarray(rgb))),
    ):
        np.testing.assert_allclose(np.asarray(decode_colour_image(image))[120, [0, 160]], [BLUE, RED], atol=9)
    centikelvin = np.where(rgb[..., 0], 30900, 28500).astype("u2")
    for image in (
        raw_image(header(), centikelvin.astype(">u2"), "mono16"),
        compressed_image(header(), "png", png(centikelvin)),
    ):
        np.testing.assert_allclose(np.asarray(decode_colour_image(image))[120, [0, 160], 0], [0, 255], atol=1)
