"""This module puts finds into words, for the terminal and the log."""

from collections.abc import Sequence

from subt_detection.tracking.find import Find


def describe(find: Find) -> str:
    x, y, z = find.centre
    return f"#{find.id} {find.label} at ({x:.2f}, {y:.2f}, {z:.2f}), score {find.score:.2f}, {find.sightings} sightings"


def summarise(frame_id: str, finds: Sequence[Find]) -> str:
    confirmed = [f"  {describe(find)}" for find in finds if find.confirmed]
    demoted = [f"  demoted, as later views did not show it: {describe(find)}" for find in finds if find.demoted]
    counts = f"Finds in '{frame_id}': {len(confirmed)} confirmed, {len(finds) - len(confirmed)} not"
    return "\n".join([counts, *confirmed, *demoted])
