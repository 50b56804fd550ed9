import numpy as np
import pytest

from subt_detection.geometry.pose_buffer import NoLinkError, PoseBuffer, PoseError
from test.samples import link


@pytest.fixture
def poses():
    buffer = PoseBuffer()
    buffer.add(link("base", "lidar", at=(1, 0, 0.5)))
    buffer.add(link("base", "camera", at=(0, 2, 0)))
    buffer.add(link("odom", "base", 10.5, at=(2, 0, 0), yaw=np.pi / 2))
    buffer.add(link("odom", "base", 10.0))  # out of order
    return buffer


def position(poses, target, source, time_s, **options):
    return poses.lookup(target, source, np.array([time_s]), **options)[0, :3, 3]


def test_a_chain_is_interpolated(poses):
    np.testing.assert_allclose(position(poses, "odom", "lidar", 10.25), [1 + 0.5**0.5, 0.5**0.5, 0.5])


def test_siblings_need_no_link_above_their_parent(poses):
    np.testing.assert_allclose(position(poses, "camera", "lidar", 999), [1, -2, 0.5])


@pytest.mark.parametrize(("time_s", "message"), [(10.75, "ends 0.250 s before"), (9.0, "starts 1.000 s after")])
def test_the_latest_transform_never_stands_in(poses, time_s, message):
    with pytest.raises(PoseError, match=f"'odom' to 'base' {message}"):
        position(poses, "odom", "lidar", time_s)


def test_holding_takes_the_nearest(poses):
    np.testing.assert_allclose(position(poses, "odom", "base", 99, hold=True), [2, 0, 0])


def test_a_missing_link_is_named(poses):
    with pytest.raises(NoLinkError, match=r"'lidar' to 'map'.*ends at 'odom'"):
        position(poses, "map", "lidar", 10)
    with pytest.raises(NoLinkError, match="static_transforms can supply the link from 'base' to 'sonar'"):
        position(poses, "odom", "sonar", 10)


def test_of_two_parents_the_mount_is_kept_and_both_are_named(poses):
    assert not poses.second_parent("lidar", 10.25)
    poses.add(link("odom", "lidar", 10.1, at=(9, 9, 9)))  # as LIO-SAM sends it
    np.testing.assert_allclose(position(poses, "odom", "lidar", 10), [1, 0, 0.5])
    assert poses.second_parent("lidar", 10.25) == "TF gives 'lidar' two parents, 'base' and 'odom'; 'base' is used"


def test_a_frame_that_is_given_a_new_parent_follows_it(poses):
    poses.add(link("world", "base", 20.0, at=(7, 0, 0)))
    np.testing.assert_allclose(position(poses, "world", "lidar", 20), [8, 0, 0.5])
    assert not poses.second_parent("lidar", 20)


def test_a_rewind_drops_the_motion_and_keeps_the_mounts(poses):
    for stamp_s in (1.0, 1.1, 1.2):
        poses.add(link("odom", "base", stamp_s, at=(7, 0, 0)))
    np.testing.assert_allclose(position(poses, "odom", "lidar", 1), [8, 0, 0.5])
    with pytest.raises(PoseError):
        position(poses, "odom", "lidar", 10.25)


def test_transforms_that_come_late_one_by_one_wipe_no_history(poses):
    for step in range(5):
        poses.add(link("odom", "base", 8.0 + step / 10, at=(7, 0, 0)))
        poses.add(link("odom", "base", 10.6 + step / 10, at=(2, 0, 0)))
    np.testing.assert_allclose(position(poses, "odom", "base", 10.25), [1, 0, 0])


@pytest.mark.parametrize(
    ("xs_m", "jump"),
    [((8, 9, 0), (11, 12)), ((-2, -1, 0), None), ((8, 9, 3), None), ((0, 1, 2), (None, 10))],
    ids=["a restart", "driving through it", "a jump elsewhere", "starting there"],
)
def test_a_jump_to_the_origin_is_noted(xs_m, jump):
    poses = PoseBuffer()
    for stamp_s, x in enumerate(xs_m, start=10):
        poses.add(link("odom", "base", stamp_s, at=(x, 0, 0)))
        poses.add(link("base", "imu", stamp_s))
    assert poses.origin_jump("odom", "imu") == jump


def test_no_pose_is_made_up_on_the_way_to_the_origin(poses):
    poses.add(link("odom", "base", 12.0))
    with pytest.raises(PoseError, match="began again at its origin"):
        position(poses, "odom", "base", 11.5)


def test_history_is_bounded(poses):
    poses.add(link("odom", "base", 100.0))
    with pytest.raises(PoseError, match="starts"):
        position(poses, "odom", "base", 10.25)


def test_broken_transforms_and_cycles_do_no_harm(poses):
    poses.add(link("odom", "base", 10.25, at=(np.nan, 0, 0)))
    poses.add(link("lidar", "odom"))
    np.testing.assert_allclose(position(poses, "base", "lidar", 10.25), [1, 0, 0.5])
