"""This module drapes cloth over things that lie on the floor."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from subt_detection.simulation.mesh import Mesh, grid_mesh
from subt_detection.simulation.rays import RayCaster

_CELL_M = 0.035
_HEM_CELLS = 6


def drape(rng: Generator, mesh: Mesh, *, bridge_m: float, fall: float, bare_m: tuple[float, float] = (0, 0)) -> Mesh:
    """Returns a cloth that spans gaps up to `bridge_m` wide, and drops to the floor at the slope `fall`.

    `bare_m` is how much it leaves uncovered at the mesh's -x and +x ends.
    """
    low, high, hem_m = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0), _HEM_CELLS * _CELL_M
    x, y = np.mgrid[low[0] - hem_m : high[0] + hem_m : _CELL_M, low[1] - hem_m : high[1] + hem_m : _CELL_M]
    above = np.stack([x, y, np.full_like(x, high[2] + 1)], axis=-1)
    solid_m = np.maximum(high[2] + 1 - RayCaster([mesh]).cast(above, np.array([0, 0, -1])).ranges_m, 0)

    taut_m = ndimage.grey_closing(solid_m, max(round(bridge_m / _CELL_M), 1), mode="constant")
    sagging_m = solid_m + rng.uniform(0.6, 1) * (taut_m - solid_m)
    reach_m = _CELL_M * np.hypot(*np.mgrid[-4:5, -4:5])
    hanging_m = ndimage.grey_dilation(sagging_m, structure=-fall * reach_m)
    cloth_m = np.maximum(ndimage.gaussian_filter(hanging_m, rng.uniform(0.4, 1.2)), solid_m)

    whole = grid_mesh(np.stack([x, y, cloth_m + rng.uniform(0.004, 0.02) * np.minimum(cloth_m / 0.05, 1)], axis=-1))
    corners = whole.vertices[whole.faces]
    covers = (corners[:, 0, 0] > low[0] + (bare_m[0] or -hem_m)) & (corners[:, 0, 0] < high[0] - (bare_m[1] or -hem_m))
    used, faces = np.unique(whole.faces[covers & (corners[..., 2].max(axis=1) > 0.015)], return_inverse=True)
    return Mesh(whole.vertices[used], faces.reshape(-1, 3)).crumple(rng, rng.uniform(0, 0.012), 0.25)
