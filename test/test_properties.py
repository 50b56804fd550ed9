"""What must hold for any input, on seeded examples."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from subt_detection.detectors.detection import LABELS, Detection
from subt_detection.errors import InputError
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.geometry.boxes import transform_box
from subt_detection.geometry.overlap import containment, iou
from subt_detection.geometry.pose_buffer import PoseBuffer, PoseError, Transform
from subt_detection.geometry.poses import interpolated, pose_matrices, quaternion
from subt_detection.tracking.find import Thresholds
from subt_detection.tracking.finds import Finds
from test.samples import cloud
from test.tracking.test_finds import observation

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
boxes = st.tuples(*[st.floats(-1, 1)] * 3, *[st.floats(0.1, 2)] * 3, st.floats(-7, 7)).map(np.array)
detections = st.builds(
    Detection, st.sampled_from(LABELS), st.floats(0.01, 1), boxes.map(lambda box: box * [3, 3, 0, 1, 1, 1, 1])
)
windows = st.lists(
    st.tuples(st.lists(detections, max_size=3), st.integers(0, 3), st.sampled_from([0.0, 1.0])), max_size=25
)


def random_pose(rng, level=False):
    turn = Rotation.from_rotvec(rng.normal(size=3) * [not level, not level, 1])
    return pose_matrices(np.array([[*rng.normal(0, 100, 3), *turn.as_quat()]]))[0]


@given(
    seeds,
    st.permutations(["x", "y", "z", "ring", "rgb"]),
    st.sampled_from(["<f4", ">f4", "<f8", ">f8"]),
    st.integers(0, 9),
)
def test_any_layout_decodes_to_the_valid_points_in_order(rng, names, kind, row_padding):
    points = rng.normal(0, 9, (*rng.integers(1, 6, 2), 3)).astype(np.float32)
    valid = rng.random(points.shape[:2]) < 0.7
    points[~valid] = rng.choice([0, np.nan, np.inf])
    ends = np.cumsum(8 + rng.integers(0, 5, 5))
    layout = np.dtype(
        {"names": names, "formats": [kind] * 5, "offsets": (ends - 8).tolist(), "itemsize": int(ends[-1])}
    )
    message = cloud(points, layout=layout)
    data = np.pad(message.data.reshape(len(points), -1), [(0, 0), (0, row_padding)], constant_values=255).ravel()
    sweep = decode_cloud(replace(message, data=data, row_step=message.row_step + row_padding))
    np.testing.assert_array_equal(sweep.points, points[valid])


@given(seeds, st.dictionaries(st.sampled_from(["width", "height", "point_step", "row_step"]), st.integers(0, 40)))
def test_any_header_gives_finite_points_or_a_clear_error(rng, changes):
    message = cloud(np.ones((2, 4, 3)), layout=[(name, "<f4") for name in ("x", "y", "z", "time")])
    fields = [replace(one, datatype=int(rng.integers(1, 10))) if rng.random() < 0.2 else one for one in message.fields]
    with suppress(InputError):
        sweep = decode_cloud(replace(message, data=rng.integers(0, 256, 128, np.uint8), fields=fields, **changes))
        assert np.isfinite(sweep.points).all()
        assert sweep.offsets_s is None or (abs(sweep.offsets_s) <= 1).all()


@given(seeds, st.lists(st.integers(0, 4), min_size=3, max_size=3), st.floats(0, 0.9))
def test_lookups_compose_whatever_the_tree_and_the_order_of_its_transforms(rng, frames, time_s):
    parents = {child: rng.integers(child) for child in range(1, 5)}
    transforms = [
        Transform.of(str(parents[one]), str(one), t, random_pose(rng)) for one in parents for t in (0, 0.4, 0.9)
    ]
    ordered, shuffled = PoseBuffer(), PoseBuffer()
    for index, other in enumerate(rng.permutation(len(transforms))):
        ordered.add(transforms[index])
        shuffled.add(transforms[other])
    (a, b, c), at = map(str, frames), np.array([time_s])
    np.testing.assert_allclose(
        ordered.lookup(a, b, at) @ ordered.lookup(b, c, at), shuffled.lookup(a, c, at), atol=1e-8
    )


@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 2, st.none() | st.floats(0, 50), st.tuples(*[st.floats()] * 7))))
def test_any_transforms_give_a_rigid_pose_or_a_pose_error(transforms):
    poses = PoseBuffer()
    for parent, child, stamp_s, row in transforms:
        poses.add(Transform(parent, child, stamp_s, row[:3], row[3:]))
    with suppress(PoseError):
        (pose,) = poses.lookup("a", "b", np.array([25.0]), hold=True)
        assert np.isfinite(pose).all()
        np.testing.assert_allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-9)


@given(seeds, st.floats(-1, 2), st.sampled_from([0, 1e-9, 1e-3, 9]))
def test_poses_and_quaternions_are_those_of_scipy(rng, time_s, spread):
    rows = rng.normal(size=7) + spread * rng.normal(size=(2, 7))
    rows[1, 3:] *= rng.choice([-2, 1])  # the same rotation
    (pose,), share = interpolated(np.array([0.0, 1.0]), rows, np.array([time_s])), min(max(time_s, 0), 1)
    np.testing.assert_allclose(
        pose[:3, :3], Slerp([0, 1], Rotation.from_quat(rows[:, 3:]))(share).as_matrix(), atol=1e-7
    )
    np.testing.assert_allclose(pose[:3, 3], rows[0, :3] + share * (rows[1, :3] - rows[0, :3]), atol=1e-12)
    np.testing.assert_allclose(Rotation.from_quat(quaternion(pose[:3, :3])).as_matrix(), pose[:3, :3], atol=1e-12)


@given(boxes, boxes, seeds)
def test_iou_is_symmetric_bounded_and_the_same_in_any_frame(first, second, rng):
    pair, pose = np.array([first, second]), random_pose(rng, level=True)
    overlaps, elsewhere = iou(pair, pair), np.array([transform_box(box, pose) for box in pair])
    np.testing.assert_allclose(overlaps, [[1, overlaps[1, 0]], [overlaps[0, 1], 1]], atol=1e-9)
    assert 0 <= overlaps[0, 1] <= containment(pair, pair)[0, 1] + 1e-9 <= 1 + 2e-9
    np.testing.assert_allclose(iou(elsewhere, elsewhere), overlaps, atol=1e-9)


@given(windows)
def test_no_reported_find_is_forgotten_and_none_is_surer_than_its_detections(run):
    finds, reported, best = Finds(Thresholds(2, 0.3)), set(), 0.0
    for number, (found, eye_x, share) in enumerate(run):
        finds.observe(found, observation(0.3 * number, position=(eye_x, 4, 0), share=share))
        best, ranked = max([best, *(one.score for one in found)]), finds.ranked()
        assert reported <= (reported := {find.id for find in ranked if find.reported})
        for find in ranked:
            assert 0 < find.score <= best + 1e-9
            assert find.sightings <= number // 2 + 1  # Each window shares sweeps with the next.
            assert find.first_seen_s <= find.last_seen_s
            assert not (find.confirmed and find.demoted)


@given(windows, seeds)
def test_a_rigid_correction_moves_every_find_and_merges_none(run, rng):
    finds, pose = Finds(Thresholds(2, 0.3)), random_pose(rng, level=True)
    for number, (found, eye_x, share) in enumerate(run):
        finds.observe(found, observation(0.3 * number, position=(eye_x, 4, 0), share=share))
    before = {find.id: transform_box(find.box, pose)[:3] for find in finds.ranked()}
    for _ in range(2):  # The second time, there is nothing to do.
        finds.realign(lambda stamps_s: np.tile(pose, (len(stamps_s), 1, 1)))
        assert {find.id for find in finds.ranked()} == set(before)
        assert all(np.allclose(find.centre, before[find.id], atol=1e-6) for find in finds.ranked())
