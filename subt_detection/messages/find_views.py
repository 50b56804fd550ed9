"""This module prepares what an operator judges finds by, small enough for a radio: their points and pictures."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import even_sample
from subt_detection.tracking.find import Find, Picture
from subt_detection.tracking.pictures import to_jpeg

_ALL_POINTS, _POINTS_PER_FIND = 3000, 400
_FRESH_FINDS = 3  # The last that were seen and have no verdict: the operator is judging these.
_MARGIN_M = 0.15
_CAPTION_PX, _CAPTION_SCALE = 12, 2  # Pillow's own font is tiny, and before 10.1 has one size.


def find_points(finds: Sequence[Find]) -> Array:
    """Returns a sample (N, 3) of the points in and just round the finds' boxes, in their frame."""
    samples, left = [np.empty((0, 3))], _ALL_POINTS
    for index, find in enumerate(sorted(finds, key=lambda one: (bool(one.verdict), -one.counted[1]))):
        share = _POINTS_PER_FIND if index < _FRESH_FINDS else min(left // (len(finds) - index), _POINTS_PER_FIND)
        is_near = (abs(find.points @ find.rotation) < find.box[3:6] / 2 + _MARGIN_M).all(axis=1)
        samples.append(even_sample(find.points[is_near], max(share, 1)) + find.centre)
        left -= len(samples[-1])
    return np.concatenate(samples)


def captioned_picture(picture: Picture, caption: str) -> bytes:
    """Returns the picture as a JPEG with a line of text above it."""
    with Image.open(BytesIO(picture.jpeg)) as image:
        text_px = int(ImageDraw.Draw(image).textlength(caption)) + 4
        strip = Image.new("RGB", (max(text_px, image.width // _CAPTION_SCALE), _CAPTION_PX))
        ImageDraw.Draw(strip).text((2, 0), caption, fill="white")
        strip = strip.resize((_CAPTION_SCALE * strip.width, _CAPTION_SCALE * strip.height))
        whole = Image.new("RGB", (strip.width, strip.height + image.height))
        whole.paste(strip)
        whole.paste(image, (0, strip.height))
    return to_jpeg(whole)
