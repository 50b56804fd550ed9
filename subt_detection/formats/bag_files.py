"""This module tells which files make up a bag, and whether several files are of one run."""

import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from subt_detection.errors import InputError
from subt_detection.formats.storage.base import Storage
from subt_detection.geometry.pose_buffer import duration_text
from subt_detection.schema import read_yaml

RESULTS_BAG = "results.mcap"  # `detect` writes it, perhaps into the folder of its input.
_ROS1_SUFFIXES, _ROS2_SUFFIXES = (".bag",), (".mcap", ".db3")
_MAX_GAP_S, _MAX_OVERLAP_S = 5.0, 1.0  # from the end of one part of a split run to the start of the next


def storage_suffix(path: Path) -> str:
    """Returns the suffix before `.zstd`, which ROS 2 adds to a compressed file, and ROS 1's `.active`."""
    return Path(path.name.lower().removesuffix(".zstd").removesuffix(".active")).suffix


def bag_files(path: Path) -> list[Path]:
    """Returns the files of a bag, named without `.zstd`, or none if the path is no bag."""
    if not path.is_dir():
        return [_plain(path)] if storage_suffix(path) in _ROS1_SUFFIXES + _ROS2_SUFFIXES else []
    files = sorted({_plain(file) for file in path.glob("[!.]*") if file.is_file()})
    if sum(storage_suffix(file) in _ROS1_SUFFIXES + _ROS2_SUFFIXES for file in files) > 1:
        files = [file for file in files if file.name != RESULTS_BAG]
    if ros2 := [file for file in files if storage_suffix(file) in _ROS2_SUFFIXES]:
        listed = _listed_files(path)  # A power loss leaves this list absent, empty or in part.
        runs = {run_name(file) for file in listed}
        return sorted({*listed, *(file for file in ros2 if not listed or run_name(file) in runs)})
    # `rosbag reindex` and `rosbag compress` keep the original beside their result.
    return [file for file in files if storage_suffix(file) in _ROS1_SUFFIXES and ".orig." not in file.name]


def is_whole_run(path: Path) -> bool:
    """Returns whether rosbag2 wrote this folder, so that its files are of one run even if some are lost."""
    files = bag_files(path)
    named_alike = len({run_name(file) for file in files}) == 1 and storage_suffix(files[0]) in _ROS2_SUFFIXES
    return named_alike or bool(path.is_dir() and _listed_files(path))


def check_one_run(parts: Mapping[Path, Storage]) -> None:
    """Raises InputError unless each part goes on where the one before it ends."""
    files = sorted((file for file in parts if parts[file].end_ns), key=lambda file: parts[file].start_ns)
    topics: set[str] = set()
    for before, after in pairwise(files):
        earlier, later = parts[before], parts[after]
        topics.update(earlier.topics)
        gap_s = (later.start_ns - earlier.end_ns) / 1e9
        # A new recording would have heard the static transforms again, so a gap without them is a lost part.
        lost_part = run_name(before) == run_name(after) and "/tf_static" in topics.difference(later.topics)
        if -gap_s > min(_MAX_OVERLAP_S, (earlier.end_ns - earlier.start_ns) / 2e9):
            reason = "they overlap in time"
        elif gap_s > _MAX_GAP_S and not lost_part:
            reason = f"they are {duration_text(gap_s)} apart"
        elif earlier.ros1 != later.ros1 or topics.isdisjoint(later.topics):
            reason = "they hold different topics"
        else:
            continue
        raise InputError(
            f"{before} and {after} are not parts of one run, as {reason}. "
            "A run has one list of finds, so give each its own call"
        )


def _plain(file: Path) -> Path:
    return file.with_suffix("") if file.suffix == ".zstd" else file


def run_name(file: Path) -> str:
    """Returns a part's name without its number, or the date that `rosbag record` gives each part."""
    return re.sub(r"(_?\d{4}(-\d\d){5})?_\d+(?=\.)", "", file.name.removesuffix(".active"))


def _listed_files(folder: Path) -> list[Path]:
    try:
        listed = read_yaml(folder / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
        return [_plain(folder / Path(name).name) for name in listed]
    except (InputError, FileNotFoundError, KeyError, TypeError):
        return []
