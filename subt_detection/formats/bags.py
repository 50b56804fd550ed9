"""ROS 1 and ROS 2 bags, read without ROS. Every message comes out as ROS 2 would serialise it."""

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

from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.messages import TF_TYPE
from subt_detection.formats.storage.base import Storage, Stored, in_time_order
from subt_detection.formats.storage.mcap_file import McapFile
from subt_detection.formats.storage.ros1_file import Ros1File
from subt_detection.formats.storage.sqlite_file import SqliteFile
from subt_detection.schema import read_yaml

_STORAGES: dict[str, Callable[[Path], Storage]] = {".bag": Ros1File, ".mcap": McapFile, ".db3": SqliteFile}
_REPAIR = "If its recording was cut short, try 'mcap recover', 'ros2 bag reindex' or 'rosbag reindex'."


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def is_bag(path: Path) -> bool:
    return bool(_stored_files(path)) if path.is_dir() else _suffix(path) in _STORAGES


@dataclass(frozen=True)
class Record:
    topic: str
    type_name: str
    time_ns: int  # when it was recorded
    raw: bytes
    from_ros1: bool

    def serialised(self) -> bytes:
        with as_input_error(f"a message on {self.topic} is no {self.type_name} of ROS 2"):
            if self.from_ros1:
                return bytes(typestore().ros1_to_cdr(self.raw, self.type_name))
            if self.raw.startswith(zstandard.FRAME_HEADER):  # rosbag2's compression by message; CDR starts with 0
                return zstandard.ZstdDecompressor().decompressobj().decompress(self.raw)
            return self.raw

    def message(self) -> Any:
        serialised = self.serialised()
        with as_input_error(f"a message on {self.topic} is damaged"):
            return typestore().deserialize_cdr(serialised, self.type_name)


class Bag:
    def __init__(self, path: Path, parts: dict[Path, Storage], faults: list[str]) -> None:
        self.path, self._parts = path, parts
        self._faults = faults + [f"{file} is cut short" for file, part in parts.items() if part.cut_short]
        self.topics = {_absolute(name): _type(kind) for part in parts.values() for name, kind in part.topics.items()}
        filled = [part for part in parts.values() if part.end_ns]
        self.start_ns = min((part.start_ns for part in filled), default=0)
        self.duration_s = max(((part.end_ns - self.start_ns) / 1e9 for part in filled), default=0)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """All that can be read, in the order of recording. Then, if the bag is damaged, InputError."""
        ros1 = any(part.ros1 for part in self._parts.values())
        parts = [(part.start_ns, self._read(file, part, topics)) for file, part in self._parts.items()]
        for time_ns, topic, raw in in_time_order(parts):
            yield Record(topic, self.topics[topic], time_ns, raw, ros1)
        self.check_whole()

    def check_whole(self) -> None:
        if self._faults:
            raise InputError(f"{'; '.join(dict.fromkeys(self._faults))}. {_REPAIR}")

    def _read(self, file: Path, part: Storage, topics: Collection[str]) -> Iterator[Stored]:
        if names := {name for name in part.topics if _absolute(name) in topics}:
            try:
                with as_input_error(f"{file} cannot be read to its end"):
                    yield from ((time_ns, _absolute(name), raw) for time_ns, name, raw in part.messages(names))
            except InputError as error:
                if not part.cut_short:
                    self._faults.append(str(error))


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A `.bag`, `.mcap` or `.db3` file, or the folder of a ROS 2 bag, with or without its `metadata.yaml`."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not is_bag(path):
        raise InputError(f"{path} is no bag: expected a {', '.join(_STORAGES)} file or a ROS 2 bag's folder")
    parts, faults = {}, []
    with ExitStack() as stack:
        for file in _listed_files(path) if path.is_dir() else [path]:
            try:
                with as_input_error(f"{file} cannot be opened"):
                    parts[file] = _STORAGES[_suffix(file)](_decompressed(file, stack))
            except InputError as error:
                faults.append(str(error))
        bag = Bag(path, parts, faults)
        if not bag.topics:
            bag.check_whole()
        yield bag


def _suffix(path: Path) -> str:
    """ROS 2 adds `.zstd` to a file that it compressed, and ROS 1 `.active` to one that it did not finish."""
    return Path(path.name.lower().removesuffix(".zstd").removesuffix(".active")).suffix


def _stored_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.glob("[!.]*") if _suffix(path) in (".mcap", ".db3"))
    # `ros2 bag play` leaves what it decompressed beside the original.
    return [file for file in files if file.with_name(f"{file.name}.zstd") not in files]


def _listed_files(folder: Path) -> list[Path]:
    """The metadata only tells which files belong. A power loss leaves it absent, empty or in part."""
    try:
        listed = read_yaml(folder / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
        return [folder / Path(name).name for name in listed] or _stored_files(folder)
    except (InputError, FileNotFoundError, KeyError, TypeError):
        return _stored_files(folder)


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
    """As ROS 2 spells it."""
    return TF_TYPE if name == "tf/tfMessage" else name.replace("/", "/msg/") if name.count("/") == 1 else name
