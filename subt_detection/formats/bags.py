"""This module reads ROS 1 and ROS 2 bags without ROS. Every message comes out as ROS 2 would serialise it."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from subt_detection.errors import InputError, as_damage
from subt_detection.formats.bag_files import bag_files, check_one_run, is_whole_run, storage_suffix
from subt_detection.formats.messages import TF_TYPE
from subt_detection.formats.storage.base import Storage, Stored, in_time_order
from subt_detection.formats.storage.mcap_file import McapFile
from subt_detection.formats.storage.ros1_file import Ros1File
from subt_detection.formats.storage.sqlite_file import SqliteFile

_STORAGES: dict[str, Callable[[Path], Storage]] = {".bag": Ros1File, ".mcap": McapFile, ".db3": SqliteFile}
_REPAIR = "If its recording was cut short, try 'mcap recover', 'ros2 bag reindex' or 'rosbag reindex'."


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def is_bag(path: Path) -> bool:
    return bool(bag_files(path))


@dataclass(frozen=True)
class Record:
    """A Record is one message of a bag, not yet decoded."""

    topic: str
    type_name: str
    time_ns: int  # when it was recorded
    raw: bytes
    from_ros1: bool

    def payload(self) -> bytes:
        """Returns the message as its own ROS serialised it, undoing rosbag2's compression by message."""
        if self.from_ros1 or not self.raw.startswith(zstandard.FRAME_HEADER):  # CDR starts with 0.
            return self.raw
        with as_damage(f"a message on {self.topic} is damaged"):
            return zstandard.ZstdDecompressor().decompressobj().decompress(self.raw)

    def serialised(self) -> bytes:
        """Returns the message as ROS 2 would serialise it."""
        if not self.from_ros1:
            return self.payload()
        with as_damage(f"a message on {self.topic} is no {self.type_name} of ROS 2"):
            return bytes(typestore().ros1_to_cdr(self.raw, self.type_name))

    def message(self) -> Any:
        serialised = self.serialised()
        with as_damage(f"a message on {self.topic} is damaged"):
            return typestore().deserialize_cdr(serialised, self.type_name)


class Bag:
    """A Bag is one run, in one file or in several."""

    def __init__(self, path: Path, parts: dict[Path, Storage], faults: list[str]) -> None:
        self.path = path  # as it was given; of several files, the first
        self._parts = parts
        self._first_records: dict[str, Record | None] = {}
        self._faults = faults + [f"{file} is cut short" for file, part in parts.items() if part.cut_short]
        self.topics = {_absolute(name): _type(kind) for part in parts.values() for name, kind in part.topics.items()}
        self.latched = {_absolute(name) for part in parts.values() for name in part.latched}  # or transient local
        filled = [part for part in parts.values() if part.end_ns]
        self.start_ns = min((part.start_ns for part in filled), default=0)
        self.duration_s = max(((part.end_ns - self.start_ns) / 1e9 for part in filled), default=0)

    def records(self, topics: Collection[str], seconds: float = math.inf) -> Iterator[Record]:
        """Yields what can be read of its first seconds, in order. Then, if the bag is damaged, it raises InputError."""
        yield from self.readable_records(topics, seconds)
        self.check_whole()

    def readable_records(self, topics: Collection[str], seconds: float = math.inf) -> Iterator[Record]:
        """Yields the same records, and leaves it to `check_whole` to tell of damage."""
        ros1 = any(part.ros1 for part in self._parts.values())
        parts = [(part.start_ns, self._read(file, part, topics)) for file, part in self._parts.items()]
        for time_ns, topic, raw in in_time_order(parts):
            if time_ns - self.start_ns > seconds * 1e9:
                return
            yield Record(topic, self.topics[topic], time_ns, raw, ros1)

    def first_record(self, topic: str) -> Record | None:
        if topic not in self._first_records:
            self._first_records[topic] = next(self.readable_records([topic]), None)
        return self._first_records[topic]

    def check_whole(self) -> None:
        """Raises InputError if any damage has been met so far."""
        if self._faults:
            raise InputError(f"{'; '.join(dict.fromkeys(self._faults))}. {_REPAIR}")

    def _read(self, file: Path, part: Storage, topics: Collection[str]) -> Iterator[Stored]:
        if names := {name for name in part.topics if _absolute(name) in topics}:
            try:
                with as_damage(f"{file} cannot be read to its end"):
                    yield from ((time_ns, _absolute(name), raw) for time_ns, name, raw in part.messages(names))
            except InputError as error:
                if not part.cut_short:
                    self._faults.append(str(error))


@contextmanager
def open_bag(*paths: Path) -> Iterator[Bag]:
    """Opens one run: a `.bag`, `.mcap` or `.db3` file, the files of a split run in any order, or their folder."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not is_bag(path):
            raise InputError(f"{path} is no bag: expected a {', '.join(_STORAGES)} file, or a folder of them")
    parts, faults = {}, []
    with ExitStack() as stack:
        for file in dict.fromkeys(file for path in paths for file in bag_files(path)):
            try:
                source, parts[source] = _open_part(file, stack)
            except InputError as error:
                faults.append(str(error))
        if len(paths) > 1 or not is_whole_run(paths[0]):
            check_one_run(parts)
        first = min(parts, key=lambda file: parts[file].start_ns) if parts and len(paths) > 1 else paths[0]
        bag = Bag(first, parts, faults)
        if not bag.topics:
            bag.check_whole()
        yield bag


def _open_part(plain: Path, stack: ExitStack) -> tuple[Path, Storage]:
    """Returns whichever holds more of a file and its `.zstd` form, opened.

    Both are left, and one of them in part, if rosbag2 stops while it compresses a file or unpacks it for playing.
    """
    opened: dict[Path, Storage] = {}
    errors = []
    for file in [one for one in (plain, plain.with_name(f"{plain.name}.zstd")) if one.exists()] or [plain]:
        try:
            with as_damage(f"{file} cannot be opened as a bag"):
                opened[file] = _STORAGES[storage_suffix(file)](_decompressed(file, stack))
            if not opened[file].cut_short:
                return file, opened[file]
        except InputError as error:
            errors.append(error)
    if not opened:
        raise errors[0]
    return max(opened.items(), key=lambda item: item[1].end_ns)


def _decompressed(file: Path, stack: ExitStack) -> Path:
    if file.suffix != ".zstd":
        return file
    plain = Path(stack.enter_context(TemporaryDirectory()), file.stem)
    with file.open("rb") as source, plain.open("wb") as target:
        zstandard.ZstdDecompressor().copy_stream(source, target)
    return plain


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _type(name: str) -> str:
    """Returns a type's name as ROS 2 spells it."""
    return TF_TYPE if name == "tf/tfMessage" else name.replace("/", "/msg/") if name.count("/") == 1 else name
