"""Ray casting, by Open3D."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import open3d

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.mesh import Mesh


@dataclass(frozen=True)
class Hits:
    ranges_m: Array  # infinite for a miss
    meshes: Array  # the index of the mesh that was hit; -1 for a miss
    normals: Array


class RayCaster:
    def __init__(self, meshes: Sequence[Mesh]) -> None:
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        for mesh in meshes:
            self._scene.add_triangles(mesh.vertices.astype(np.float32), mesh.faces.astype(np.uint32))

    def cast(self, origins: Array, directions: Array) -> Hits:
        """Origins and unit directions (..., 3) broadcast against each other."""
        rays = np.concatenate(np.broadcast_arrays(origins, directions), axis=-1, dtype=np.float32)
        found = self._scene.cast_rays(rays, nthreads=1)
        meshes = found["geometry_ids"].numpy().astype(np.int32)
        return Hits(found["t_hit"].numpy(), meshes, found["primitive_normals"].numpy())

    def floor_heights(self, places: Array) -> Array:
        """The z of the first surface below z = 0.9 at each x, y (N, 2); minus infinity where there is none."""
        origins = np.column_stack([places, np.full(len(places), 0.9)])
        return 0.9 - self.cast(origins, np.array([0, 0, -1])).ranges_m
