"""This module decodes RVL, the run-length code for depth images (Wilson, 2017) that compressedDepth offers."""

import numpy as np

from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array, kernel
from subt_detection.limits import CLOUD_POINTS, check_limit


def decode_rvl(data: bytes) -> Array:
    """Returns the pixels (height, width) of a width, a height and the code, all in 32-bit words."""
    words = np.frombuffer(data, "<u4", len(data) // 4)
    if len(words) > 2:
        width, height = int(words[0]), int(words[1])
        check_limit(width * height, CLOUD_POINTS, "the image", "pixels")
        pixels = np.zeros((height, width), np.uint16)
        if pixels.size and _fill(pixels.reshape(-1), words[2:]):
            return pixels
    raise InputError("the depth image's RVL code is damaged")


@kernel
def _fill(pixels: Array, words: Array) -> bool:
    """Fills in the pixels, and returns whether the code covered them exactly.

    The code is of numbers, each in nibbles of three bits and a flag for more. They give, again and again, a count of
    zeros, a count of other pixels, and each of those as its zigzag-coded difference from the last.
    """
    filled, pixel, number, shift = 0, 0, 0, 0
    pending = -1  # the differences still to come; -1 before a count of zeros, and 0 before a count of differences
    for index in range(8 * len(words)):
        nibble = int(words[index >> 3]) >> (28 - 4 * (index & 7))
        number, shift = number | (nibble & 7) << shift, shift + 3
        if nibble & 8:
            if shift > 30:
                return False
            continue
        if pending < 0:
            filled, pending = filled + number, 0
        elif pending == 0:
            pending = number if number else -1
        else:
            pixel += (number >> 1) ^ -(number & 1)
            pixels[filled] = pixel
            filled, pending = filled + 1, pending - 1 if pending > 1 else -1
        if filled >= len(pixels):
            return filled == len(pixels)
        number, shift = 0, 0
    return False
