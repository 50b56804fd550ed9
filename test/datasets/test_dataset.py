from pathlib import Path

import pytest

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.labels import Labels
from subt_detection.datasets.layouts import Entry
from subt_detection.detectors.detection import ARTIFACTS
from test.samples import box


def held_out(**places):
    """Each place has ten windows, all with the given labels."""
    entries = [
        Entry(Path(place, f"{number}.npy"), Labels.of([(box(), name) for name in names]))
        for place, names in places.items()
        for number in range(10)
    ]
    training, validation = DataSet(entries, [*ARTIFACTS, "helmet"]).with_places_held_out()
    assert len(training) + len(validation) == len(entries)
    assert not set(training.places) & set(validation.places)
    return [place.name for place in validation.places]


def test_whole_places_are_held_out():
    assert len(held_out(**{f"bag{number}": ["backpack"] for number in range(20)})) == 3


@pytest.mark.parametrize("others", [{}, {"negatives": []}])
def test_the_only_bag_with_artifacts_is_trained_on(others):
    assert not held_out(mine=["backpack", "survivor"], **others)


def test_the_only_bag_with_a_class_is_trained_on():
    assert held_out(a=["backpack", "helmet"], b=["backpack"]) == ["b"]
    assert held_out(b=["backpack", "helmet"], a=["backpack"]) == ["a"]
