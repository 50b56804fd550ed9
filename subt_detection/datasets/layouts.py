"""This module reads folders of labelled clouds, in the layout of OpenPCDet, labelCloud, or DeBortoli et al."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subt_detection.datasets import labelcloud
from subt_detection.datasets.corrections import propagate_corrections
from subt_detection.datasets.extract_record import RECORD_FILE, ExtractRecord
from subt_detection.datasets.labels import Labels, checked_label, read_class_list, read_labels
from subt_detection.errors import InputError
from subt_detection.formats.cloud_files import cloud_files

CLASS_LIST = "classes.txt"
_VOTENET_CLOUD = "_vert.npy"
_VOTENET_CLASSES = ("backpack", "drill", "fire_extinguisher", "survivor")


@dataclass(frozen=True)
class Entry:
    """An Entry is a cloud's file with its labels."""

    cloud: Path
    labels: Labels

    @property
    def place(self) -> Path:
        """Returns the cloud's folder. The clouds of one folder are taken to be of one bag or place."""
        return self.cloud.parent


def read_data_folder(folder: Path, classes: Sequence[str]) -> list[Entry]:
    """Returns the entries of a folder, whose labels must be of those classes or of ones that it declares itself."""
    if (folder / CLASS_LIST).is_file():
        classes = [*classes, *read_class_list(folder / CLASS_LIST)]
    if clouds := cloud_files(folder / "points"):
        files = [folder / "labels" / cloud.relative_to(folder / "points").with_suffix(".txt") for cloud in clouds]
        labels = [read_labels(path, classes) for path in _check_label_files(files)]
    elif clouds := cloud_files(folder / "pointclouds"):
        labels = _read_labelcloud(folder, clouds, [*classes, *labelcloud.read_classes(folder)])
    elif clouds := _votenet_clouds(folder):
        files = [cloud.with_name(cloud.name.removesuffix(_VOTENET_CLOUD) + "_bbox.npy") for cloud in clouds]
        labels = [_read_votenet(path) for path in _check_label_files(files)]
    else:
        raise InputError(
            f"{folder} is no data set: it has no cloud file under points/ or pointclouds/, and no NAME{_VOTENET_CLOUD}"
        )
    return [Entry(*pair) for pair in zip(clouds, labels, strict=True)]


def read_unlabelled_folder(folder: Path) -> list[Entry]:
    """Returns the entries of any folder of cloud files. Labels that it may have are not read."""
    if not (clouds := _votenet_clouds(folder) or cloud_files(folder)):
        raise InputError(f"{folder} has no cloud file; 'extract' makes them of a bag")
    return [Entry(cloud, Labels.of([])) for cloud in clouds]


def _check_label_files(files: list[Path]) -> list[Path]:
    for path, clouds in Counter(files).items():
        if not path.is_file():
            raise InputError(f"{path} is missing; a cloud with no artifact needs a label file with no box")
        if clouds > 1:
            raise InputError(f"{path} would label {clouds} clouds of the same name")
    return files


def _read_labelcloud(folder: Path, clouds: list[Path], classes: Sequence[str]) -> list[Labels]:
    files = _check_label_files([folder / "labels" / f"{cloud.stem}.json" for cloud in clouds])
    labels = dict(zip((path.stem for path in files), labelcloud.read_label_files(folder, files, classes), strict=True))
    if (record := folder / RECORD_FILE).exists():
        labels = propagate_corrections(ExtractRecord.read(record), labels)
    return list(labels.values())


def _votenet_clouds(folder: Path) -> list[Path]:
    return sorted(folder.rglob(f"[!.]*{_VOTENET_CLOUD}"))


def _read_votenet(path: Path) -> Labels:
    """Returns the labels in rows of centre, full size, perhaps a clockwise heading, and the class's number."""
    try:
        table = np.load(path).astype(float)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read as .npy: {error}") from error
    if table.size and (table.ndim != 2 or table.shape[1] not in (7, 8)):
        raise InputError(f"{path}: expected rows of 7 or 8 numbers, not the shape {table.shape}")
    rows = []
    for number, row in enumerate(table if table.size else [], start=1):
        if row[-1] not in range(len(_VOTENET_CLASSES)):
            raise InputError(f"{path}:{number}: the class is {row[-1]:g}, not 0 to 3 ({', '.join(_VOTENET_CLASSES)})")
        box = np.append(row[:6], -row[6] if len(row) == 8 else 0)
        rows.append(checked_label(box, _VOTENET_CLASSES[int(row[-1])], _VOTENET_CLASSES, f"{path}:{number}"))
    return Labels.of(rows)
