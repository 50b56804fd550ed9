"""This module implements the two fixed measures of the gap that the paper compares its critic with."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from subt_detection.geometry.sampling import ball_query, farthest_points
from subt_detection.training.networks.layers import rows_at
from subt_detection.training.sim_to_real.alignment import Alignment
from subt_detection.training.sim_to_real.feature_batch import FeatureBatch

_RIDGE = 0.01  # A batch may have fewer rows than features.
# At the default alpha, these make each distance's gradient about a third of the detection loss's.
_GEODESIC_WEIGHT, _MMD_WEIGHT = 1000.0, 50.0
_NODES, _NODE_RADIUS_M, _NODE_NEIGHBOURS = 64, 0.3, 16
_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # in mean squared distances


class Geodesic(Alignment):
    """Geodesic is the distance between the logarithms of the two covariance matrices (Morerio et al., 2018)."""

    def forward(self, batch: FeatureBatch, alpha: float) -> tuple[Tensor, Tensor]:
        ridge = _RIDGE * torch.eye(batch.features.shape[1], device=batch.features.device)
        simulated, real = (matrix_log(own.T.cov(correction=0) + ridge) for own in batch.by_domain())
        gap = (simulated - real).square().mean()
        return alpha * _GEODESIC_WEIGHT * gap, gap.detach()


class LocalMmd(Alignment):
    """LocalMmd is PointDAN's maximum mean discrepancy between nodes that pool low-level features (Qin et al., 2019).

    Its learned node offsets and attention are left out: they would change the network that is exported.
    """

    def forward(self, batch: FeatureBatch, alpha: float) -> tuple[Tensor, Tensor]:
        nodes = np.concatenate(
            [own.start + farthest_points(batch.positions[own], _NODES, 0.0)[0] for own in batch.rows()]
        )
        groups = batch.tensor(ball_query(batch.positions, nodes, _NODE_RADIUS_M, _NODE_NEIGHBOURS))
        gap = squared_mmd(*batch.at(nodes, rows_at(batch.features, groups).amax(1)).by_domain())
        return alpha * _MMD_WEIGHT * gap, gap.detach()


def squared_mmd(first: Tensor, second: Tensor) -> Tensor:
    """Returns the squared maximum mean discrepancy of two sets of rows, under a sum of Gaussian kernels."""
    rows = torch.cat([first, second])
    lengths = rows.square().sum(1)
    squares = lengths[:, None] + lengths - 2 * rows @ rows.T
    squares = squares / squares.detach().mean().clamp(min=1e-9)
    signed_shares = torch.cat(
        [rows.new_full([len(first)], 1 / len(first)), rows.new_full([len(second)], -1 / len(second))]
    )
    return torch.stack([signed_shares @ (-squares / width).exp() @ signed_shares for width in _BANDWIDTHS]).sum()


def matrix_log(matrix: Tensor) -> Tensor:
    """Returns the logarithm of a symmetric, positive definite matrix."""
    result: Tensor = _MatrixLog.apply(matrix)
    return result


class _MatrixLog(torch.autograd.Function):
    """This function has its own gradient, as `eigh`'s is not finite at the equal eigenvalues that the ridge makes."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor) -> Tensor:
        values, vectors = torch.linalg.eigh(matrix.double())
        ctx.save_for_backward(values, vectors)
        return ((vectors * values.log()) @ vectors.T).to(matrix.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        values, vectors = ctx.saved_tensors
        steps = values[:, None] - values
        slopes = torch.where(steps.abs() > 1e-6 * values, (values.log()[:, None] - values.log()) / steps, 1 / values)
        return (vectors @ (slopes * (vectors.T @ gradient.double() @ vectors)) @ vectors.T).to(gradient.dtype)
