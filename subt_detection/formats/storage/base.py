"""What every kind of storage has in common."""

from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from itertools import chain
from typing import Protocol

Stored = tuple[int, str, bytes]  # the time of recording in nanoseconds, the topic, and the serialised message


class Storage(Protocol):
    topics: dict[str, str]  # their types, as the file spells both
    start_ns: int
    end_ns: int
    ros1: bool
    cut_short: bool

    def messages(self, topics: Collection[str]) -> Iterator[Stored]: ...


def in_time_order(parts: Iterable[tuple[int, Iterable[Stored]]]) -> Iterator[Stored]:
    """Merge parts, each in order and given with its start. None is touched before its time, so few are in memory."""
    announced = (chain([(start_ns, "", b"")], part) for start_ns, part in parts)
    return (stored for stored in merge(*announced, key=lambda stored: stored[0]) if stored[1])
