"""This module makes depth images and their CameraInfo, as drivers and image_transport publish them."""

import struct
from io import BytesIO
from itertools import groupby

import numpy as np
from PIL import Image

from subt_detection.formats.bags import typestore
from subt_detection.formats.messages import CAMERA_INFO_TYPE, COMPRESSED_IMAGE_TYPE, IMAGE_TYPE


def camera_info(header, width, height, focal_px, centre_px=None, binning=0, roi=(0, 0, 0, 0), distortion=(0.0,) * 5):
    """Returns a CameraInfo. `roi` is x, y, height and width."""
    cx, cy = centre_px or ((width - 1) / 2, (height - 1) / 2)
    camera = np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]], float)
    matrices = camera.ravel(), np.eye(3).ravel(), np.pad(camera, [(0, 0), (0, 1)]).ravel()
    region = typestore().types["sensor_msgs/msg/RegionOfInterest"](*roi, False)
    lens = "plumb_bob", np.array(distortion, float)
    return typestore().types[CAMERA_INFO_TYPE](header, height, width, *lens, *matrices, binning, binning, region)


def raw_image(header, pixels, encoding, padding=0):
    rows = np.pad(np.ascontiguousarray(pixels).view("u1").reshape(len(pixels), -1), [(0, 0), (0, padding)])
    big_endian = int(pixels.dtype.byteorder == ">")
    return typestore().types[IMAGE_TYPE](header, *pixels.shape[:2], encoding, big_endian, rows.shape[1], rows.ravel())


def compressed_image(header, form, data):
    return typestore().types[COMPRESSED_IMAGE_TYPE](header, form, np.frombuffer(data, "u1"))


def depth_image(header, depths_m, form="16UC1"):
    """Returns an Image if `form` is an encoding, and else a CompressedImage of that format. NaN is no return."""
    gain, offset = 10100.0, -1009.0  # compressedDepth's defaults: a quantisation of 100, and at most 10 m
    if form == "32FC1":
        return raw_image(header, depths_m.astype("f4"), form)
    pixels = np.nan_to_num(gain / depths_m + offset if "32FC1" in form else depths_m * 1000).round().astype("u2")
    if ";" not in form:
        return raw_image(header, pixels, form)
    head = struct.pack("<iff", 0, gain, offset) if "compressedDepth" in form else b""
    return compressed_image(header, form, head + (rvl(pixels) if "rvl" in form else png(pixels)))


def png(pixels):
    file = BytesIO()
    Image.fromarray(pixels).save(file, "png", compress_level=1)
    return file.getvalue()


def rvl(pixels):
    values, nibbles, last = pixels.ravel().tolist(), [], 0
    numbers = [0] if values[0] else []
    for measured, run in ((key, list(run)) for key, run in groupby(values, bool)):
        numbers.append(len(run))
        for value in run if measured else ():
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    for number in numbers if values[-1] else [*numbers, 0]:
        digits = [int(digit) for digit in reversed(f"{number:o}")]
        nibbles += [digit + 8 for digit in digits[:-1]] + digits[-1:]
    text = "".join(f"{nibble:x}" for nibble in nibbles) + "0" * (-len(nibbles) % 8)
    return struct.pack("<II", *pixels.shape[::-1]) + np.frombuffer(bytes.fromhex(text), ">u4").astype("<u4").tobytes()
