"""This module casts rays, by Open3D."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import open3d

from subt_detection.geometry.arrays import Array
from subt_detection.simulation.mesh import Mesh


@dataclass(frozen=True)
class Hits:
    """Hits hold what each ray met first."""

    ranges_m: Array  # infinite for a miss
    meshes: Array  # the index of the mesh that was hit; -1 for a miss
    normals: Array
    darkness: Array  # as in Mesh


class RayCaster:
    """A RayCaster answers questions about the surfaces of some meshes."""

    def __init__(self, meshes: Sequence[Mesh]) -> None:
        self._scene = open3d.t.geometry.RaycastingScene(nthreads=1)
        for mesh in meshes:
            self._scene.add_triangles(mesh.vertices.astype(np.float32), mesh.faces.astype(np.uint32))
        # A miss has the mesh -1 and the face -1, and so takes the zero after the last face.
        self._face_darkness = np.concatenate([*(mesh.vertex_darkness[mesh.faces[:, 0]] for mesh in meshes), [0]])
        self._first_faces = np.cumsum([0, *(len(mesh.faces) for mesh in meshes)])
        self._first_faces[-1] += 1

    def cast(self, origins: Array, directions: Array) -> Hits:
        """Returns the hits of rays whose origins and unit directions (..., 3) broadcast against each other."""
        rays = np.concatenate(np.broadcast_arrays(origins, directions), axis=-1, dtype=np.float32)
        found = self._scene.cast_rays(rays, nthreads=1)
        meshes, faces = (found[name].numpy().astype(np.int32) for name in ("geometry_ids", "primitive_ids"))
        darkness = self._face_darkness[self._first_faces[meshes] + faces]
        return Hits(found["t_hit"].numpy(), meshes, found["primitive_normals"].numpy(), darkness)

    def nearest_meshes(self, points: Array) -> Array:
        """Returns the index of the mesh that is nearest to each point (N, 3)."""
        return np.asarray(self._scene.compute_closest_points(points.astype(np.float32), 1)["geometry_ids"].numpy())

    def floor_heights(self, places: Array) -> Array:
        """Returns the z of the first surface below z = 0.9 at each x, y (N, 2); minus infinity where there is none."""
        origins = np.column_stack([places, np.full(len(places), 0.9)])
        return 0.9 - self.cast(origins, np.array([0, 0, -1])).ranges_m
