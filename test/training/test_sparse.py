"""Sparse convolutions against torch's dense ones, on a grid with zeros where no voxel is."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from subt_detection.geometry.voxels import pyramid, voxelise
from subt_detection.training.networks.sparse import SubmanifoldConv, Up, gathered

SIDE = 20
KEYS, MEANS = voxelise(np.random.default_rng(0).uniform(0, SIDE, (3000, 3)), 1.0)  # more than one chunk of rows
TABLES = pyramid(KEYS, 2)
CELLS = torch.from_numpy(MEANS).long()
COARSE_CELLS = torch.unique(CELLS // 2, dim=0)


def densified(features, cells, side):
    grid = features.new_zeros(side, side, side, features.shape[1]).index_put(tuple(cells.T), features)
    return grid.permute(3, 0, 1, 2)[None]


def at(grid, cells):
    return grid[0].permute(1, 2, 3, 0)[tuple(cells.T)]


@pytest.fixture
def features():
    return torch.randn(len(CELLS), 3, generator=torch.Generator().manual_seed(0)).requires_grad_()


def test_submanifold_values_and_gradients(features):
    conv = SubmanifoldConv(3, 5)
    weight = conv.linear.weight
    ours = conv(features, torch.from_numpy(TABLES.neighbours[0]))
    kernel = weight.reshape(5, 3, 3, 3, 3).permute(0, 4, 1, 2, 3)
    dense = at(functional.conv3d(densified(features, CELLS, SIDE), kernel, padding=1), CELLS)
    torch.testing.assert_close(ours, dense)
    pull = torch.randn_like(ours)
    gradients = [torch.autograd.grad(output, [features, weight], pull) for output in (ours, dense)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_stride_two(features):
    weight = torch.randn(5, 8 * 3)
    ours = gathered(features, torch.from_numpy(TABLES.children[0])) @ weight.T
    kernel = weight.reshape(5, 2, 2, 2, 3).permute(0, 4, 1, 2, 3)
    dense = functional.conv3d(densified(features, CELLS, SIDE), kernel, stride=2)
    torch.testing.assert_close(ours, at(dense, COARSE_CELLS))


def test_transposed():
    up, coarse, seen = Up(4, 3, 1, convolves=True), torch.randn(len(COARSE_CELLS), 4), []
    up.norm.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    up(coarse, torch.zeros(len(CELLS), 3), torch.from_numpy(TABLES.slots[0]), torch.from_numpy(TABLES.neighbours[0]))
    kernel = up.split.weight.reshape(2, 2, 2, 3, 4).permute(4, 3, 0, 1, 2)
    dense = functional.conv_transpose3d(densified(coarse, COARSE_CELLS, SIDE // 2), kernel, stride=2)
    torch.testing.assert_close(seen[0], at(dense, CELLS))
