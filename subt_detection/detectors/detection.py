"""This module defines a detection and its labels."""

from dataclasses import dataclass, field, replace

import numpy as np

from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import rotate_z, transform_box
from subt_detection.geometry.poses import quaternion

SURVIVOR, CASUALTY = "survivor", "casualty"
ARTIFACTS = ("backpack", "fire_extinguisher", SURVIVOR)
LABELS = (*ARTIFACTS, CASUALTY)


def kind_of(label: str) -> str:
    """Returns the label's class of object. A casualty is a survivor who lies."""
    return SURVIVOR if label == CASUALTY else label


@dataclass(frozen=True)
class Detection:
    """A Detection is a scored box, upright in level axes. `tilt` rotates those into the axes of its cloud."""

    label: str
    score: float
    box: Array  # (7,), as in `geometry.boxes`
    tilt: Array = field(default_factory=lambda: np.eye(3), kw_only=True)

    @property
    def centre(self) -> Array:
        return self.tilt @ self.box[:3]

    def upright(self) -> "Detection":
        """Returns it with no tilt. That suits a level cloud, where the tilt is a yaw and at most the ground's slope."""
        return replace(self, box=transform_box(self.box, np.pad(self.tilt, (0, 1))), tilt=np.eye(3))

    @property
    def orientation(self) -> list[float]:
        """Returns the box's orientation in its cloud, as a quaternion x, y, z, w."""
        return quaternion(self.tilt @ rotate_z(np.eye(3), self.box[6]).T)
