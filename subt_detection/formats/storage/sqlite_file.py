"""This module reads ROS 2's sqlite3 files."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from subt_detection.formats.storage.base import Stored, offers_transient_local


class SqliteFile:
    ros1 = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.start_ns = self.end_ns = 0
        self.cut_short = False
        try:
            span = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
            self.start_ns, self.end_ns = (int(time_ns or 0) for time_ns in next(self._rows(span)))
        except sqlite3.DatabaseError:
            self.cut_short = True
            with suppress(sqlite3.DatabaseError):
                for (time_ns,) in self._rows("SELECT timestamp FROM messages ORDER BY id"):
                    self.start_ns, self.end_ns = self.start_ns or int(time_ns), int(time_ns)
        rows = list(self._rows("SELECT id, name, type FROM topics"))
        self._names = {int(number): str(name) for number, name, _ in rows}
        self.topics = {str(name): str(kind) for _, name, kind in rows}
        self.latched: set[str] = set()
        with suppress(sqlite3.OperationalError):  # Bags from before Foxy have no such column.
            offers = self._rows("SELECT name, offered_qos_profiles FROM topics")
            self.latched = {str(name) for name, profiles in offers if offers_transient_local(str(profiles))}

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        wanted = ", ".join(str(number) for number, name in self._names.items() if name in topics)
        if not wanted:
            return
        order = "id" if self.cut_short else "timestamp"  # The index of times may be among what was lost.
        query = f"SELECT timestamp, topic_id, data FROM messages WHERE topic_id IN ({wanted}) ORDER BY {order}"
        number = None
        for time_ns, number, raw in self._rows(query):
            yield int(time_ns), self._names[number], raw
        if number is None:  # `ros2 bag record -a` leaves many empty topics, and each would cost a pass over the file.
            filled = self._rows("SELECT DISTINCT topic_id FROM messages")
            self._names = {one: self._names[one] for (one,) in filled if one in self._names}

    def _rows(self, query: str) -> Iterator[Any]:
        # A recorder that died leaves its last messages in a log, which an immutable database would ignore.
        access = "mode=ro" if Path(f"{self._path}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{self._path.resolve().as_uri()}?{access}", uri=True)) as database:
            if self.cut_short:
                database.execute("PRAGMA writable_schema = ON")  # It makes SQLite accept a file that is too short.
            yield from database.execute(query)
