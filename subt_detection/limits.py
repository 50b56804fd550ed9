"""This module states the largest input that is taken. Below it, time and memory grow in step with the points."""

from subt_detection.errors import InputError

CLOUD_POINTS = 10_000_000  # A 1080p camera gives 2.1 million, and a 128-beam LiDAR 0.26.
WINDOW_VOXELS = 1_000_000
MODEL_BYTES = 500_000_000


def check_limit(count: int, limit: int, what: str, things: str) -> None:
    """Raises InputError if `what` has more `things` than the limit."""
    if count > limit:
        raise InputError(f"{what} has {count:,} {things}, and the limit is {limit:,}")
