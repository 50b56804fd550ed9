"""This module turns depth images, raw or compressed, into sweeps. It takes the messages of rclpy or of rosbags."""

import struct
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.camera_info import camera_info_topic, decode_intrinsics, pixel_rays
from subt_detection.formats.messages import stamp_ns
from subt_detection.formats.pointcloud2 import Sweep, row_step
from subt_detection.formats.rvl import decode_rvl
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample, returns
from subt_detection.limits import CLOUD_POINTS, check_limit
from subt_detection.settings import frame_name

CAMERA_POINTS = 320 * 240  # More add time, and nothing to cells of 4 cm.
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}  # Integers are millimetres, and floats are metres.
_SATURATED_MM = 65535
_DEPTH_HEADER = struct.Struct("<4xff")  # of compressedDepth: the two constants that quantise a float's inverse


def decode_depth_image(image: Any, info: Any, topic: str) -> Sweep:
    """Returns an even sample of the points of an Image or a CompressedImage, in optical axes.

    `info` is the camera's latest CameraInfo, or None. By ROS's convention, the images are rectified if their `topic`
    says so, and otherwise have the distortion that `info` gives.
    """
    if info is None:
        raise InputError(f"its depth images need a CameraInfo, and none has come on {camera_info_topic(topic)}")
    stamp, frame_id = stamp_ns(image.header), frame_name(image.header.frame_id or info.header.frame_id)
    if not len(image.data):
        return Sweep(np.empty((0, 3), np.float32), None, stamp, frame_id)
    depths = _pixels(image)
    height, width = depths.shape
    rays = pixel_rays(decode_intrinsics(info, width, height, rectified="rect" in topic))
    unit_m, beyond = (1.0, np.inf) if depths.dtype.kind == "f" else (0.001, _SATURATED_MM)
    depths = depths.ravel()
    measured = np.flatnonzero((depths > 0) & (depths < beyond))
    kept = even_sample(measured, CAMERA_POINTS)
    points = rays.take(kept, axis=0) * (depths.take(kept) * np.float32(unit_m))[:, None]
    return Sweep(returns(points), None, stamp, frame_id, thinned_out=len(measured) - len(kept))


def depths_m(image: Any) -> Array:
    """Returns the depths (height, width) of an Image or a CompressedImage, with its own marks for missing returns."""
    pixels = _pixels(image)
    return pixels if pixels.dtype.kind == "f" else pixels / 1000


def image_encoding(image: Any) -> str:
    """Returns the encoding of an Image, or the one that a CompressedImage had before it was compressed."""
    return str(image.format.partition(";")[0].strip() if hasattr(image, "format") else image.encoding)


def _pixels(image: Any) -> Array:
    return _decompress(image) if hasattr(image, "format") else _raw_depths(image)


def _raw_depths(image: Any) -> Array:
    """Returns a view (height, width) of an Image's pixels."""
    dtype = np.dtype((">" if image.is_bigendian else "<") + _pixel_type(image))
    check_limit(image.width * image.height, CLOUD_POINTS, "the image", "pixels")
    step = row_step(image, dtype.itemsize, image.step)
    return np.ndarray((image.height, image.width), dtype, image.data, 0, (step, dtype.itemsize))


def _decompress(image: Any) -> Array:
    """Returns the pixels (height, width) of a CompressedImage: compressedDepth's PNG or RVL, or a plain 16-bit PNG."""
    data = bytes(image.data)
    if "compressedDepth" not in image.format:
        if "png" not in image.format:
            raise InputError(
                f"images compressed as '{image.format}' cannot be read as depth; use the raw topic or compressedDepth"
            )
        return _png_pixels(data)
    in_metres = _pixel_type(image) == "f4"
    payload = data[_DEPTH_HEADER.size :]
    pixels = decode_rvl(payload) if "rvl" in image.format else _png_pixels(payload)
    if not in_metres:
        return pixels
    gain, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        metres_of_code = (gain / (np.arange(1 << 16) - offset)).astype(np.float32)
    metres_of_code[0] = np.nan
    return metres_of_code.take(pixels)


def _png_pixels(data: bytes) -> Array:
    with as_damage("the depth image's PNG is damaged"), Image.open(BytesIO(data), formats=["PNG"]) as png:
        check_limit(png.width * png.height, CLOUD_POINTS, "the image", "pixels")
        if not png.mode.startswith("I"):
            raise InputError("the image is no depth image: its PNG is not of 16-bit grey")
        png.load()
        return np.asarray(png).astype(np.uint16, copy=False)


def _pixel_type(image: Any) -> str:
    encoding = image_encoding(image)
    if encoding not in DEPTH_ENCODINGS:
        raise InputError(f"the image is no depth image: its encoding is '{encoding}', not {', '.join(DEPTH_ENCODINGS)}")
    return DEPTH_ENCODINGS[encoding]
