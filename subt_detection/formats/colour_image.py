"""This module turns colour and thermal images, raw or compressed, into pictures. It takes rclpy's or rosbags'."""

from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.pointcloud2 import row_step
from subt_detection.geometry.arrays import Array
from subt_detection.limits import CLOUD_POINTS, check_limit

# Each encoding's type of sample, its samples per pixel, and those of them that give red, green and blue, or grey.
_LAYOUTS = {
    "rgb8": ("u1", 3, [0, 1, 2]),
    "rgba8": ("u1", 4, [0, 1, 2]),
    "bgra8": ("u1", 4, [2, 1, 0]),
    "32FC1": ("f4", 1, [0]),
    **dict.fromkeys(["bgr8", "8UC3"], ("u1", 3, [2, 1, 0])),
    **dict.fromkeys(["mono8", "8UC1"], ("u1", 1, [0])),
    **dict.fromkeys(["bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"], ("u1", 1, [0])),
    **dict.fromkeys(["mono16", "16UC1"], ("u2", 1, [0])),
    **dict.fromkeys(["yuv422", "uyvy"], ("u1", 2, [1])),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], ("u1", 2, [0])),
}


def decode_colour_image(image: Any) -> Image.Image:
    """Returns an Image or a CompressedImage in RGB. Samples of over 8 bits, as a thermal camera's, are stretched."""
    pixels = _decompress(image) if hasattr(image, "format") else _raw_pixels(image)
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.float32)
        finite = pixels[np.isfinite(pixels)]
        low, high = np.percentile(finite, [0.5, 99.95]) if len(finite) else (0, 1)  # A warm body may be small.
        pixels = (255 * np.nan_to_num((pixels - low) / (high - low + 1e-6)).clip(0, 1)).astype(np.uint8)
    return Image.fromarray(pixels).convert("RGB")


def _raw_pixels(image: Any) -> Array:
    """Returns the pixels (height, width, 3), or (height, width) if they are taken as grey."""
    if image.encoding not in _LAYOUTS:
        raise InputError(f"its encoding is '{image.encoding}', not one of {', '.join(_LAYOUTS)}")
    if not image.width * image.height:
        raise InputError("the image is empty")
    check_limit(image.width * image.height, CLOUD_POINTS, "the image", "pixels")
    sample, samples, wanted = _LAYOUTS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + sample)
    strides = row_step(image, samples * dtype.itemsize, image.step), samples * dtype.itemsize, dtype.itemsize
    pixels: Array = np.ndarray((image.height, image.width, samples), dtype, image.data, 0, strides)
    return pixels[..., wanted if len(wanted) > 1 else wanted[0]]


def _decompress(image: Any) -> Array:
    with (
        as_damage(f"the image, compressed as '{image.format}', is no whole JPEG or PNG"),
        Image.open(BytesIO(bytes(image.data)), formats=["JPEG", "PNG"]) as file,
    ):
        check_limit(file.width * file.height, CLOUD_POINTS, "the image", "pixels")
        return np.asarray(file if file.mode.startswith("I") else file.convert("RGB"))
