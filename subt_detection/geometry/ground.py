"""The ground is the widest upward-facing plane with little beneath it, which rules out tables and mattresses."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from subt_detection.geometry.arrays import Array, kernel
from subt_detection.geometry.normals import least_axes
from subt_detection.geometry.points import even_sample

_PATCH_M = 0.2
_REACH_PATCHES = 40
_MOST_POINTS = 25_000
_MIN_PATCH_POINTS = 4
_GUESSES = 32
_SENSOR_HEIGHT_M = (0.1, 3.5)
_MIN_SUPPORT_PATCHES = 4.0
_BAND_M = 0.015  # A wider one lets a plane tilt across the floor and a mattress.
_ROUGH_BAND_M = 0.12
_AGREEING = np.cos(np.radians(25))
_SQUARE = np.sin(np.radians(7)) ** 2
# Where up may be, as an axis and the cosine of the most that it strays. Without gravity, a camera may be pitched from
# 23 degrees up to 67 down; any farther down, and a floor looks like a wall seen from below.
_UP_BY_GRAVITY = np.array([0, 0, 1.0]), np.cos(np.radians(25))
_UP_OF_A_CAMERA = np.array([-np.sin(np.radians(22)), 0, np.cos(np.radians(22))]), np.cos(np.radians(45))


class NoGroundError(Exception):
    """A NoGroundError says that no ground is in view."""


@dataclass(frozen=True)
class Ground:
    """A Ground is the floor's plane, as a sensor at the origin sees it."""

    levelling: Array  # (3, 3): into axes with z along the ground's normal, and x towards the middle of the cloud
    sensor_height_m: float


@dataclass(frozen=True)
class _Planes:
    centres: Array  # (K, 3)
    normals: Array  # (K, 3), towards the sensor

    def __getitem__(self, which: Array | list[int]) -> "_Planes":
        return _Planes(self.centres[which], self.normals[which])

    @classmethod
    def fitted(cls, moments: Array) -> "_Planes":
        """Returns the plane fitted to each mean (K, 4, 4) of the products of 1, x, y and z."""
        centres = moments[:, 0, 1:].copy()
        normals = least_axes(moments[:, 1:, 1:] - centres[:, :, None] * centres[:, None])
        return cls(centres, np.where(np.einsum("ij,ij->i", centres, normals)[:, None] > 0, -normals, normals))

    @property
    def sensor_heights_m(self) -> Array:
        return np.asarray(-np.einsum("ij,ij->i", self.centres, self.normals))

    def could_be_ground(self, level: bool) -> Array:
        (up, least_cosine), heights_m = _UP_BY_GRAVITY if level else _UP_OF_A_CAMERA, self.sensor_heights_m
        return (
            (self.normals @ up > least_cosine) & (heights_m > _SENSOR_HEIGHT_M[0]) & (heights_m < _SENSOR_HEIGHT_M[1])
        )


class _Patches:
    """_Patches are a cloud as small planes, which give normals with no image. Arrays are (planes, patches)."""

    def __init__(self, points: Array) -> None:
        sums = _patch_moments(even_sample(points, _MOST_POINTS))
        sums = sums[sums[:, 0, 0] >= _MIN_PATCH_POINTS]
        self._moments = sums / sums[:, :1, :1]
        self.planes = _Planes.fitted(self._moments)
        self.ranges_m = np.linalg.norm(self.planes.centres, axis=1)
        # Flying pixels make sparse patches; and the rover stands on the near ground, not on the far.
        self.weights = np.minimum(sums[:, 0, 0] / 8, 1) / (1 + (self.ranges_m / 6) ** 2)

    def heights_m(self, planes: _Planes) -> Array:
        return np.asarray(np.inner(planes.normals, self.planes.centres) + planes.sensor_heights_m[:, None])

    def support(self, planes: _Planes, band_m: Array | float) -> Array:
        heights_m = self.heights_m(planes)
        cosines, bands_m = np.inner(planes.normals, self.planes.normals), np.broadcast_to(band_m, heights_m.shape)
        return _support(heights_m, cosines, bands_m, self.weights)

    def squareness(self, planes: _Planes) -> Array:
        """Returns how much of what is seen is parallel or perpendicular to each plane, as tables and walls are."""
        squared_cosines = np.inner(planes.normals, self.planes.normals) ** 2
        return np.asarray(np.maximum(1 - np.minimum(squared_cosines, 1 - squared_cosines) / _SQUARE, 0) @ self.weights)

    def refitted(self, planes: _Planes, band_m: Array | float) -> _Planes:
        shares = self.support(planes, band_m) + 1e-12
        return _Planes.fitted(np.tensordot(shares / shares.sum(axis=1, keepdims=True), self._moments, 1))


def find_ground(points: Array, *, level: bool) -> Ground:
    """Returns the ground in points (N, 3) from the sensor. z is up if they are `level`, and else the sensor's up."""
    patches = _Patches(points)
    band_m = _BAND_M * np.maximum(patches.ranges_m / 3, 1)
    planes = _guesses(patches, band_m, level)
    rough = patches.support(planes, _ROUGH_BAND_M).sum(axis=1)
    beneath = (patches.heights_m(planes) < -0.05 - 0.015 * patches.ranges_m) @ patches.weights
    usable = planes.could_be_ground(level) & (rough > np.maximum(beneath, _MIN_SUPPORT_PATCHES))
    if not usable.any():
        raise NoGroundError
    # Width counts ever less, so a wide mattress cannot outweigh the strip of floor beneath it.
    width = np.sqrt(patches.support(planes, band_m).sum(axis=1) + rough / 8)
    scores = width + patches.squareness(planes) / 25 - beneath / 2
    best = planes[[int(np.argmax(np.where(usable, scores, -np.inf)))]]
    for _ in range(2):  # On an uneven floor that was one facet: widen the band to the floor's own roughness.
        nearby_m = abs(patches.heights_m(best))[patches.support(best, _ROUGH_BAND_M) > 0]
        best = patches.refitted(best, np.maximum(band_m, 10 * np.quantile(nearby_m, 0.1)))

    up = best.normals[0]
    left = np.cross(up, patches.weights @ patches.planes.centres)
    left /= np.linalg.norm(left)
    return Ground(np.array([np.cross(left, up), left, up]), float(best.sensor_heights_m[0]))


def _guesses(patches: _Patches, band_m: Array, level: bool) -> _Planes:
    """Returns planes grown from patches, taken evenly through the heights so that a small floor gets its share."""
    seeds = patches.planes[patches.planes.could_be_ground(level)]
    if not len(seeds.centres):
        raise NoGroundError
    seeds = seeds[np.argsort(seeds.sensor_heights_m)[np.linspace(0, len(seeds.centres) - 1, _GUESSES).astype(int)]]
    # One patch's normal is rough, so the first band widens away from it, and ends soon.
    away_m = cdist(seeds.centres, patches.planes.centres)
    planes = patches.refitted(seeds, np.where(away_m < 1, _BAND_M + 0.04 * away_m, 1e-9))
    return patches.refitted(patches.refitted(planes, 2 * band_m), band_m)


@kernel
def _support(heights_m: Array, cosines: Array, bands_m: Array, weights: Array) -> Array:
    support = np.zeros(heights_m.shape)
    for plane in range(len(support)):
        for patch in range(len(weights)):
            height_m, reach_m = heights_m[plane, patch], 2 * bands_m[plane, patch]
            if abs(height_m) < reach_m and cosines[plane, patch] > _AGREEING:
                support[plane, patch] = weights[patch] * (1 - (height_m / reach_m) ** 2)
    return support


@kernel
def _patch_moments(points: Array) -> Array:
    """Returns the sums (P, 4, 4) of the products of 1, x, y and z over each cube that holds points."""
    side = 2 * _REACH_PATCHES
    patch_of = np.full((side, side, side), -1, np.int16)
    sums, count, row = np.empty((len(points), 4, 4)), 0, np.ones(4)
    for i in range(len(points)):
        row[1], row[2], row[3] = points[i, 0], points[i, 1], points[i, 2]
        x, y, z = row[1] / _PATCH_M + side / 2, row[2] / _PATCH_M + side / 2, row[3] / _PATCH_M + side / 2
        if min(x, y, z) < 0 or max(x, y, z) >= side:
            continue
        patch = patch_of[int(x), int(y), int(z)]
        if patch < 0:
            patch = patch_of[int(x), int(y), int(z)] = count
            sums[patch] = 0
            count += 1
        for j in range(4):
            for k in range(4):
                sums[patch, j, k] += row[j] * row[k]
    return sums[:count]
