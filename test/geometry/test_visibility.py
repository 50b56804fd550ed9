import numpy as np
import pytest

from subt_detection.geometry.visibility import visibility
from test.samples import box

HEIGHT_M = 0.6


def scan(wall_m):
    """A VLP-16's, of a floor and a round wall."""
    up, around = np.meshgrid(np.radians(np.arange(-15, 16, 2)), np.radians(np.arange(0, 360, 0.4)))
    rays = np.column_stack([np.cos(around).ravel(), np.sin(around).ravel(), np.tan(up).ravel()])
    return rays * np.minimum(wall_m, np.where(rays[:, 2:] < 0, -HEIGHT_M / rays[:, 2:], np.inf))


@pytest.mark.parametrize(
    ("x", "wall_m", "share"),
    [(4, 20, 1), (4, 3.9, 1), (4, 3, 0), (0.6, 20, 0), (1.4, 20, 2 / 3)],
    ids=["gone", "still there", "hidden", "under the beams", "its foot under them"],
)
def test_the_share_of_a_backpack_that_beams_reach(x, wall_m, share):
    backpack = box(x, 0, 0.22 - HEIGHT_M, size=(0.3, 0.3, 0.44))
    assert visibility(scan(wall_m), backpack, np.eye(3)).share == pytest.approx(share, abs=0.12)
