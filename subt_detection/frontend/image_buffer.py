"""This module keeps the last images of a colour or thermal camera, undecoded, and finds one with its pose."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from subt_detection.errors import InputError
from subt_detection.formats.camera_info import Intrinsics, decode_intrinsics
from subt_detection.formats.colour_image import decode_colour_image
from subt_detection.formats.messages import stamp_ns
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.geometry.pose_buffer import NoLinkError, PoseError, duration_text
from subt_detection.settings import frame_name

_KEPT_IMAGES, _SPACING_S = 10, 0.15  # They span the time that a window may wait for its poses and the model.
_SAME_TIME_S = 1.0
_OTHER_CLOCK_S = 10.0
_USUAL_FOCAL_LENGTH = 0.87  # in image widths, for a view of 60 degrees
_UPRIGHT = 0.7


@dataclass(frozen=True)
class PosedImage:
    """A PosedImage is an image message with its camera's pose. It is decoded only if its pixels are asked for."""

    message: Any
    pose: Array  # (4, 4), of the optical axes in the odometry's frame
    info: Any  # the CameraInfo, or None if the camera has none with a calibration

    @cached_property
    def pixels(self) -> Image.Image:
        return decode_colour_image(self.message)

    @cached_property
    def intrinsics(self) -> Intrinsics:
        """Returns the pinhole model of the camera; without a calibration, of a usual one."""
        if hasattr(self.message, "width"):
            width, height = self.message.width, self.message.height
        else:
            width, height = self.pixels.size
        if self.info is not None and width * height:
            return decode_intrinsics(self.info, width, height, rectified=False)
        return Intrinsics(width, height, (_USUAL_FOCAL_LENGTH * width,) * 2, (width / 2, height / 2))


class ImageBuffer:
    """An ImageBuffer holds one camera's last images. Another thread may add to it."""

    def __init__(self) -> None:
        self._images: deque[tuple[float, Any]] = deque(maxlen=_KEPT_IMAGES)
        self._info: Any = None

    def add(self, image: Any) -> None:
        stamp_s = stamp_ns(image.header) / 1e9
        if not self._images or abs(stamp_s - self._images[-1][0]) >= _SPACING_S:
            self._images.append((stamp_s, image))

    def add_info(self, info: Any) -> None:
        self._info = info if info.k[0] > 0 else None

    def at(self, stamp_s: float, poses: PoseSelector) -> PosedImage | None:
        """Returns the image nearest in time whose pose is known. Raises InputError if none ever will be."""
        images = sorted(self._images.copy(), key=lambda one: abs(one[0] - stamp_s))
        if images and (gap_s := abs(images[0][0] - stamp_s)) > _OTHER_CLOCK_S:
            raise InputError(f"its last images are {duration_text(gap_s)} from the clouds' stamps")
        for image_s, image in images:
            if abs(image_s - stamp_s) < _SAME_TIME_S:
                with suppress(PoseError):
                    return PosedImage(
                        image, _optical_pose(frame_name(image.header.frame_id), image_s, poses), self._info
                    )
        return None


def _optical_pose(frame_id: str, stamp_s: float, poses: PoseSelector) -> Array:
    try:
        pose: Array = poses.lookup(frame_id, np.array([stamp_s]))[0]
    except NoLinkError as error:
        raise InputError(str(error)) from error
    if "optical" not in frame_id and pose[2, 2] > _UPRIGHT:  # Some drivers name a frame with x forward and z up.
        pose[:3, :3] = pose[:3, :3] @ OPTICAL_TO_BODY
    return pose
