from itertools import product

import numpy as np

from subt_detection.geometry.voxels import pyramid, voxelise, voxelise_with_covariances

POINTS = np.random.default_rng(0).uniform(-1, 1, (600, 3)).astype(np.float32)


def test_voxels_hold_the_means_of_their_points_in_order():
    _, members = np.unique(np.floor(POINTS / 0.25), axis=0, return_inverse=True)
    expected = [POINTS[members.ravel() == i].mean(axis=0) for i in range(members.max() + 1)]
    np.testing.assert_allclose(voxelise(POINTS, 0.25)[1], expected, atol=1e-6)


def test_tables_agree_with_a_dictionary_of_cells():
    keys, means = voxelise(POINTS, 0.125)
    tables, cells = pyramid(keys, 3), np.floor(means / 0.125).astype(int)
    for level in range(2):
        index, coarse = {tuple(cell): i for i, cell in enumerate(cells)}, np.unique(cells // 2, axis=0)

        def table(corners, steps, index=index):
            return [[index.get(tuple(at + step), len(index)) for step in product(steps, repeat=3)] for at in corners]

        assert tables.neighbours[level].tolist() == table(cells, (-1, 0, 1))
        assert tables.children[level].tolist() == table(2 * coarse, (0, 1))
        assert tables.children[level].ravel()[tables.slots[level]].tolist() == list(range(len(cells)))
        cells = coarse


def test_a_voxels_spread_is_the_covariance_of_its_points():
    points = np.random.default_rng(0).uniform([0, 0, 0], [2, 1, 0.5], (400, 3))
    *_, spreads = voxelise_with_covariances(points, 1.0)
    for spread, own in zip(spreads, (points[points[:, 0] < 1], points[points[:, 0] >= 1]), strict=True):
        np.testing.assert_allclose(spread, np.cov(own.T, bias=True)[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]], atol=1e-5)
