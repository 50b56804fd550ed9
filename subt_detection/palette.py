"""This module gives each label one colour, in RViz and in pictures. They stay apart for colour-blind eyes."""

BACKGROUND = "#14171c"
_COLOURS = {
    "survivor": (1.0, 0.75, 0.0),
    "casualty": (0.95, 0.55, 1.0),
    "backpack": (0.25, 0.65, 1.0),
    "fire_extinguisher": (1.0, 0.3, 0.35),
}


def colour(label: str) -> tuple[float, float, float]:
    """Returns the label's red, green and blue, each from 0 to 1."""
    return _COLOURS.get(label, (0.3, 0.9, 0.6))


def hex_colour(label: str) -> str:
    """Returns the label's colour as "#rrggbb"."""
    return "#" + bytes(round(255 * part) for part in colour(label)).hex()
