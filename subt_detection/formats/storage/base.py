"""This module holds what every kind of storage has in common."""

import re
from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from itertools import chain
from typing import Protocol

Stored = tuple[int, str, bytes]  # the time of recording in nanoseconds, the topic, and the serialised message


class Storage(Protocol):
    """A Storage is one file of a bag."""

    topics: dict[str, str]  # their types, as the file spells both
    latched: set[str]  # the topics whose last message a late subscriber would have got
    start_ns: int
    end_ns: int
    ros1: bool
    cut_short: bool

    def messages(self, topics: Collection[str]) -> Iterator[Stored]: ...


def offers_transient_local(qos_profiles: str) -> bool:
    """Returns whether every publisher in rosbag2's YAML was transient local, which Humble writes as 1."""
    durabilities = re.findall(r"durability: *(\w+)", qos_profiles)
    return bool(durabilities) and set(durabilities) <= {"1", "transient_local"}


def in_time_order(parts: Iterable[tuple[int, Iterable[Stored]]]) -> Iterator[Stored]:
    """Merges parts, each in order and given with its start. None is touched before its time, so few are in memory."""
    announced = (chain([(start_ns, "", b"")], part) for start_ns, part in parts)
    return (stored for stored in merge(*announced, key=lambda stored: stored[0]) if stored[1])
