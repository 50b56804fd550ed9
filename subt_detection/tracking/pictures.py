"""This module gives each find one small picture, cut from the image that shows it largest and most whole."""

from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from itertools import product

import numpy as np
from PIL import Image

from subt_detection.errors import InputError
from subt_detection.frontend.image_buffer import ImageBuffer, PosedImage
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.poses import transform_points
from subt_detection.tracking.find import Find, Picture
from subt_detection.tracking.mission import Mission

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_SIDE_PX = 256
_JPEG_BYTES, _JPEG_QUALITIES = 7000, (75, 55, 40, 25, 12)
_MARGIN = 0.3  # of the find's size in the image, on each side: for context, and for what the lens bends
_LEAST_SHARE = 0.3  # of a find, in the image
_BETTER = 1.2  # A picture is replaced only by one of so many times its quality, so few images are cut.
_NEAREST_M = 0.1


def take_pictures(mission: Mission, cameras: Mapping[str, ImageBuffer], stamp_s: float, poses: PoseSelector) -> None:
    """Gives a better picture, where a camera has one, to each find that the window of that stamp has detected."""
    for topic, camera in cameras.items():
        finds = [find for find in mission.finds.ranked() if find.last_seen_s == stamp_s and not find.rejected]
        try:
            if finds and (image := camera.at(stamp_s, poses)):
                camera_from_map = np.linalg.inv(mission.alignment.state.map_from_odom @ image.pose)
                for find in finds:
                    mission.finds.update(replace(find, picture=_best_picture(find, image, camera_from_map)))
        except InputError as error:
            mission.tally.note(f"{topic}: a find has no picture from this camera: {error}")


def to_jpeg(image: Image.Image) -> bytes:
    """Returns the image at the best quality that is small enough for a radio."""
    for quality in _JPEG_QUALITIES:
        image.save(file := BytesIO(), "JPEG", quality=quality, optimize=True)
        if file.tell() <= _JPEG_BYTES:
            break
    return file.getvalue()


def _best_picture(find: Find, image: PosedImage, camera_from_map: Array) -> Picture | None:
    """Returns the find's own picture, unless the image gives a clearly better one."""
    corners = transform_points((_CORNERS * find.box[3:6]) @ find.rotation.T + find.centre, camera_from_map)
    if corners[:, 2].min() < _NEAREST_M:
        return find.picture
    directions = corners[:, :2] / corners[:, 2:]
    most_quality = float(np.sqrt(np.ptp(directions, axis=0).prod()))  # its size in radians, were it all in the image
    to_beat = _BETTER * find.picture.quality if find.picture else 0.0
    if most_quality <= to_beat:
        return find.picture
    intrinsics = image.intrinsics
    pixels, size = directions * intrinsics.focal_px + intrinsics.centre_px, (intrinsics.width, intrinsics.height)
    bounds = np.array([pixels.min(axis=0), pixels.max(axis=0)])
    share = float(np.ptp(bounds.clip(0, size), axis=0).prod() / max(np.ptp(bounds, axis=0).prod(), 1))
    quality = most_quality * share**2
    if share < _LEAST_SHARE or quality <= to_beat:
        return find.picture
    margin_px = _MARGIN * np.ptp(bounds, axis=0).max() + 1 if image.info is not None else max(size)
    left, top, right, bottom = np.clip([bounds[0] - margin_px, bounds[1] + margin_px], 0, size).astype(int).ravel()
    crop = image.pixels.crop((left, top, right, bottom))
    crop.thumbnail((_SIDE_PX, _SIDE_PX))
    return Picture(to_jpeg(crop), quality)
