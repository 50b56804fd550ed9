"""This module reads CameraInfo, and gives the ray of each pixel of a camera's images."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array

_TRANSPORTS = ("compressedDepth", "compressed", "zstd", "theora", "ffmpeg")  # image_transport's subtopics
_MAX_ASPECT_ERROR = 0.03  # RealSense's decimation pads each side to a multiple of four pixels.
_UNDISTORT_ITERATIONS = 20


@dataclass(frozen=True)
class Intrinsics:
    """Intrinsics describe a pinhole camera at the size of its images."""

    width: int
    height: int
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6; none for rectified images


def base_topic(image_topic: str) -> str:
    """Returns the topic of the raw images, given that topic or one of its compressed forms."""
    parent, _, name = image_topic.rpartition("/")
    return parent if parent and name in _TRANSPORTS else image_topic


def camera_info_topic(image_topic: str) -> str:
    """Returns the CameraInfo topic of an image topic, which by image_transport's rule is the raw topic's sibling."""
    parent, slash, _ = base_topic(image_topic).rpartition("/")
    return f"{parent}{slash}camera_info"


def decode_intrinsics(info: Any, width: int, height: int, *, rectified: bool) -> Intrinsics:
    """Returns the intrinsics for images of that size, which may be a binned or scaled region of the calibrated one."""
    camera, projection = np.reshape(info.k, (3, 3)), np.reshape(info.p, (3, 4))
    distorted = not rectified and info.distortion_model != "equidistant" and np.any(info.d) and camera[0, 0] > 0
    matrix = camera if distorted or not projection[0, 0] > 0 else projection
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise InputError("the camera is not calibrated: its CameraInfo has no focal length in K or P")

    corner, region = np.zeros(2), np.array([info.width or width, info.height or height])
    if info.roi.width and info.roi.height and (width, height) != (info.width, info.height):
        corner, region = np.array([info.roi.x_offset, info.roi.y_offset]), np.array([info.roi.width, info.roi.height])
    scale = np.array([width, height]) / region
    aspect = scale[0] * max(info.binning_x, 1) / (scale[1] * max(info.binning_y, 1))
    if abs(aspect - 1) > _MAX_ASPECT_ERROR:
        raise InputError(
            f"the image is {width} x {height}, and its CameraInfo is for {region[0]} x {region[1]}, "
            "which is another shape: is that another camera's?"
        )
    fx, fy = matrix.diagonal()[:2] * scale
    cx, cy = (matrix[:2, 2] - corner + 0.5) * scale - 0.5  # Pixel centres lie half a pixel from the image's edge.
    return Intrinsics(width, height, (fx, fy), (cx, cy), (*info.d, *[0.0] * 8)[:8] if distorted else ())


@lru_cache(maxsize=8)
def pixel_rays(intrinsics: Intrinsics) -> Array:
    """Returns each pixel's point at a depth of 1 m, in optical axes, as float32 (height * width, 3), row by row."""
    (fx, fy), (cx, cy) = intrinsics.focal_px, intrinsics.centre_px
    x, y = np.meshgrid(np.arange(intrinsics.width, dtype="f4"), np.arange(intrinsics.height, dtype="f4"))
    x, y = (x - np.float32(cx)) / np.float32(fx), (y - np.float32(cy)) / np.float32(fy)
    if intrinsics.distortion:
        x, y = _undistort(x, y, intrinsics.distortion)
    return np.stack([x, y, np.ones_like(x)], axis=-1).reshape(-1, 3)


def _undistort(seen_x: Array, seen_y: Array, distortion: tuple[float, ...]) -> tuple[Array, Array]:
    """Returns the normalised coordinates that the lens bends onto the seen ones, or NaN where it bends none there."""
    k1, k2, p1, p2, k3, k4, k5, k6 = map(np.float32, distortion)
    x, y = seen_x, seen_y
    with np.errstate(all="ignore"):
        for _ in range(_UNDISTORT_ITERATIONS):
            r2, last_x, last_y = x * x + y * y, x, y
            gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x = (seen_x - 2 * p1 * last_x * last_y - p2 * (r2 + 2 * last_x * last_x)) / gain
            y = (seen_y - 2 * p2 * last_x * last_y - p1 * (r2 + 2 * last_y * last_y)) / gain
        settled = np.hypot(x - last_x, y - last_y) < 0.01
    return np.where(settled, x, np.float32("nan")), np.where(settled, y, np.float32("nan"))
