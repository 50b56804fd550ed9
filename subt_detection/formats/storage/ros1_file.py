"""This module reads ROS 1's bag format 2.0. rosbags needs the index, and holds an entry of it for every message."""

import bz2
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import lz4.frame

from subt_detection.errors import InputError
from subt_detection.formats.storage.base import Stored, in_time_order

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_DECOMPRESSORS = {b"none": bytes, b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}

Fields = dict[bytes, bytes]


class Ros1File:
    ros1 = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names: dict[bytes, str] = {}  # of the connections' topics
        self._chunks: list[tuple[int, int, bytes]] = []  # each one's start time, place in the file, and counts
        self.topics: dict[str, str] = {}
        self.latched: set[str] = set()
        self.start_ns = self.end_ns = 0
        self.cut_short = True
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{path} cannot be opened: it is no ROS 1 bag of format 2.0")
            head, _ = next(_records(file))
            if index_at := int.from_bytes(head[b"index_pos"], "little"):
                with suppress(EOFError):
                    file.seek(index_at)
                    self._index(_records(file))
                    self.cut_short = len(self._chunks) != int.from_bytes(head[b"chunk_count"], "little")
            if self.cut_short:
                file.seek(len(_MAGIC))
                with suppress(Exception):
                    self._index(_records(file))

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        def wanted(records: Iterator[tuple[Fields, bytes]]) -> Iterator[Stored]:
            for fields, raw in records:
                if fields[b"op"] == _MESSAGE and (topic := self._names[fields[b"conn"]]) in topics:
                    yield _time_ns(fields[b"time"]), topic, raw

        def has_any(counts: bytes) -> bool:
            """Returns whether a chunk is needed, by its count of messages for each connection."""
            return any(self._names.get(connection) in topics for connection, _ in struct.iter_unpack("<4sI", counts))

        def of_chunk(at: int) -> Iterator[Stored]:
            file.seek(at)
            fields = _fields(_block(file))
            yield from sorted(wanted(_unpacked(fields, _block(file))), key=lambda stored: stored[0])

        with self._path.open("rb") as file:
            if self.cut_short:
                file.seek(len(_MAGIC))
                yield from wanted(_records(file))
            else:
                yield from in_time_order(
                    (start_ns, of_chunk(at)) for start_ns, at, counts in self._chunks if has_any(counts)
                )

    def _index(self, records: Iterator[tuple[Fields, bytes]]) -> None:
        """Takes the topics and the span of time, from the index or from the messages themselves."""
        for fields, content in records:
            if fields[b"op"] == _CONNECTION:
                self._names[fields[b"conn"]] = topic = fields[b"topic"].decode()
                connection = _fields(content)
                self.topics[topic] = connection[b"type"].decode()
                if connection.get(b"latching") == b"1":
                    self.latched.add(topic)
            elif fields[b"op"] == _CHUNK_INFO:
                at = int.from_bytes(fields[b"chunk_pos"], "little")
                self._chunks.append((_time_ns(fields[b"start_time"]), at, content))
            for time_ns in (_time_ns(fields[name]) for name in (b"time", b"start_time", b"end_time") if name in fields):
                self.start_ns, self.end_ns = min(self.start_ns or time_ns, time_ns), max(self.end_ns, time_ns)


def _records(file: BinaryIO) -> Iterator[tuple[Fields, bytes]]:
    """Yields each record's header and content, and in place of a chunk, those that it holds."""
    while file.read(1):
        file.seek(-1, 1)
        fields = _fields(_block(file))
        if fields[b"op"] != _CHUNK:
            yield fields, _block(file)
        elif fields[b"compression"] == b"none":
            file.read(4)  # Its records follow as they are. The length is 0 in one that was never finished.
        else:
            yield from _unpacked(fields, _block(file))


def _unpacked(chunk: Fields, content: bytes) -> Iterator[tuple[Fields, bytes]]:
    return _records(BytesIO(_DECOMPRESSORS[chunk[b"compression"]](content)))


def _fields(header: bytes) -> Fields:
    stream, fields = BytesIO(header), {}
    while stream.tell() < len(header):
        name, _, value = _block(stream).partition(b"=")
        fields[name] = value
    return fields


def _block(file: BinaryIO) -> bytes:
    """Returns the next bytes, which follow their own length."""
    prefix = file.read(4)
    content = file.read(length := int.from_bytes(prefix, "little"))
    if len(prefix) < 4 or len(content) < length:
        raise EOFError("it ends within a record")
    return content


def _time_ns(field: bytes) -> int:
    seconds, nanoseconds = struct.unpack("<II", field)
    return seconds * 10**9 + nanoseconds
