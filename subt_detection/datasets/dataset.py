"""This module serves clouds with their labels, as a model of given classes sees them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from zlib import crc32

import numpy as np

from subt_detection.datasets.labels import DONT_CARE
from subt_detection.datasets.layouts import Entry, read_data_folder
from subt_detection.datasets.sample import GroundTruth, Sample
from subt_detection.detectors.detection import LABELS, kind_of
from subt_detection.formats.cloud_files import read_scan

_HELD_OUT_SHARE, _HELD_OUT_CLOUDS = 0.15, 100  # Either is enough.


class DataSet:
    """A DataSet reads a cloud when it is asked for it. The cloud is level, with the sensor at its origin.

    For a model without the class, a casualty is a survivor, and any other object is background.
    """

    def __init__(self, entries: Iterable[Entry], classes: Sequence[str]) -> None:
        self.entries, self.classes = list(entries), tuple(classes)

    @classmethod
    def read(cls, folders: Iterable[Path], classes: Sequence[str]) -> "DataSet":
        """Returns the data set of the folders. Every label is read and checked at once."""
        known = list(dict.fromkeys([*LABELS, *classes]))
        return cls((entry for folder in folders for entry in read_data_folder(folder, known)), classes)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Sample:
        entry = self.entries[index]
        scan = read_scan(entry.cloud)
        pose = scan.sensor_pose("lidar")  # This only shifts: the labels' frame is level.
        boxes = entry.labels.boxes - [*pose[:3, 3], 0, 0, 0, 0]
        sample = Sample.labelled(scan.seen_from(pose), boxes, entry.labels.names)
        truth = GroundTruth(sample.truth.boxes, np.array(self._class_names(entry), str), sample.truth.counted)
        return Sample(sample.points, truth[np.isin(truth.labels, [*self.classes, DONT_CARE])])

    @property
    def own_classes(self) -> list[str]:
        """Returns those of its labels that this package does not know by itself."""
        return sorted({name for entry in self.entries for name in entry.labels.names} - {*LABELS, DONT_CARE})

    @property
    def places(self) -> list[Path]:
        """Returns its bags, scenes or other folders of clouds."""
        return list(dict.fromkeys(entry.place for entry in self.entries))

    @cached_property
    def showing(self) -> dict[str, list[int]]:
        """Returns, for each class that has a label, the indices of the clouds with one."""
        class_names = [self._class_names(entry) for entry in self.entries]
        clouds = {name: [index for index, names in enumerate(class_names) if name in names] for name in self.classes}
        return {name: indices for name, indices in clouds.items() if indices}

    def has_targets(self) -> bool:
        """Returns whether any artifact has enough points to be counted."""
        return any(self[index].truth.counted.any() for clouds in self.showing.values() for index in clouds)

    def split(self, last_share: float) -> tuple[range, range]:
        """Returns the indices of the first clouds and of the last, parted between places where there are several."""
        first = round(len(self) * (1 - last_share))
        starts = [i for i in range(1, len(self)) if self.entries[i].place != self.entries[i - 1].place]
        first = min(starts, key=lambda start: abs(start - first), default=first)
        return range(first), range(first, len(self))

    def with_places_held_out(self) -> tuple["DataSet", "DataSet"]:
        """Returns the clouds to train on, and those to validate on, which may be none.

        Neighbouring windows show the same things, so only whole places are held out: those with labels, as long as
        training keeps at least half of every class.
        """
        boxes: dict[Path, Counter[str]] = {place: Counter() for place in self.places}
        for entry in self.entries:
            boxes[entry.place].update(name for name in self._class_names(entry) if name in self.classes)
        sizes, total = Counter(entry.place for entry in self.entries), sum(boxes.values(), Counter[str]())
        held: list[Path] = []
        for place in sorted(boxes, key=lambda place: crc32(bytes(Path(place.name)))):
            if sum(sizes[one] for one in held) >= min(_HELD_OUT_SHARE * len(self), _HELD_OUT_CLOUDS):
                break
            taken = sum((boxes[one] for one in held), boxes[place])
            if boxes[place] and all(2 * count <= total[name] for name, count in taken.items()):
                held.append(place)
        return (
            DataSet((entry for entry in self.entries if entry.place not in held), self.classes),
            DataSet((entry for entry in self.entries if entry.place in held), self.classes),
        )

    def _class_names(self, entry: Entry) -> list[str]:
        return [name if name in self.classes else kind_of(name) for name in entry.labels.names]
