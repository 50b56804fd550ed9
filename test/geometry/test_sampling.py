import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from subt_detection.detectors.point_input import down_sample
from subt_detection.geometry.cubes import CUBE_M, cubes
from subt_detection.geometry.sampling import ball_query, farthest_points
from subt_detection.geometry.voxels import voxel_keys, voxelise

POINTS = np.random.default_rng(0).uniform(-2, 2, (700, 3))


@pytest.mark.parametrize("points", [POINTS, POINTS[np.argsort(POINTS[:, 0])], POINTS[:3]])
def test_each_sample_is_the_farthest_from_those_before(points):
    chosen, gaps_m = farthest_points(points, 100, 0.0)
    assert len(chosen) == min(100, len(points))
    for number in range(1, len(chosen)):
        distances_m = cdist(points, points[chosen[:number]]).min(axis=1)
        assert (chosen[number], gaps_m[number]) == (distances_m.argmax(), pytest.approx(distances_m.max()))


def test_sampling_ends_at_the_gap_with_every_point_covered():
    sample = POINTS[farthest_points(POINTS, 700, 0.8)[0]]
    assert cdist(POINTS, sample).min(axis=1).max() < 0.8 <= pdist(sample).min()


def test_copies_of_a_point_are_sampled_once_each():
    assert sorted(farthest_points(np.ones((70, 3)), 99, 0.0)[0]) == list(range(70))


@pytest.mark.parametrize("radius_m", [0.01, 0.5, 2.0])
def test_a_ball_gives_as_many_of_its_points_as_fit(radius_m):
    centres = np.arange(0, 700, 9)
    for centre, group in zip(centres, ball_query(POINTS, centres, radius_m, 16), strict=True):
        within = set(np.flatnonzero(np.linalg.norm(POINTS - POINTS[centre], axis=1) <= radius_m))
        assert set(group) <= within
        assert len(set(group)) == min(len(within), 16)


def test_a_points_key_is_that_of_its_voxel():
    points = POINTS.astype(np.float32)
    np.testing.assert_array_equal(np.unique(voxel_keys(points, 0.25)), voxelise(points, 0.25)[0])


def test_a_cloud_is_down_sampled_to_80000_points():
    assert len(down_sample(np.random.default_rng(0).uniform(-8, 8, (200_000, 3)), 0.035)) == 80_000


@pytest.mark.parametrize("extent_m", [(16, 16, 4.5), (4, 9, 12), (1, 1, 1)])
def test_one_cube_answers_for_each_place_and_holds_all_within_a_metre_of_it(extent_m):
    points = np.random.default_rng(0).uniform(0, extent_m, (4000, 3))
    parts = list(cubes(points))
    assert all(np.ptp(cube.points, axis=0).max() <= CUBE_M for cube in parts)
    for centre in points[:200]:
        (cube,) = (cube for cube in parts if cube.in_core(centre[None], 0)[0])
        assert (abs(cube.points - centre).max(axis=1) < 1).sum() == (abs(points - centre).max(axis=1) < 1).sum()
