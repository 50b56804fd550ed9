"""This module reads MCAP files, of ROS 2 or ROS 1 messages."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import Channel, Schema

from subt_detection.formats.storage.base import Stored, offers_transient_local


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, summary = path, None
        with path.open("rb") as file:
            reader = SeekingReader(file)
            self.ros1 = reader.get_header().profile == "ros1"
            with suppress(Exception):  # Without its footer, a file fails in any way.
                summary = reader.get_summary()
        self.topics: dict[str, str] = {}
        self.latched: set[str] = set()
        self.start_ns = self.end_ns = 0
        self.cut_short = False
        self._indexed = bool(summary and summary.chunk_indexes)
        if summary and self._indexed:
            for channel in summary.channels.values():
                self._add_topic(channel, summary.schemas.get(channel.schema_id))
            self.start_ns = min(chunk.message_start_time for chunk in summary.chunk_indexes)
            self.end_ns = max(chunk.message_end_time for chunk in summary.chunk_indexes)
        else:
            self._scan()

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        with self._path.open("rb") as file:
            reader = SeekingReader(file) if self._indexed else NonSeekingReader(file)
            # Without an index, sorting would hold the whole file in memory.
            for _, channel, message in reader.iter_messages(topics, log_time_order=self._indexed):
                yield message.log_time, channel.topic, message.data

    def _add_topic(self, channel: Channel, schema: Schema | None) -> None:
        self.topics[channel.topic] = schema.name if schema else ""
        notes = channel.metadata
        if notes.get("latching") in ("1", "true") or offers_transient_local(notes.get("offered_qos_profiles", "")):
            self.latched.add(channel.topic)

    def _scan(self) -> None:
        """Finds the topics and the span of time in a file that has no index."""
        with self._path.open("rb") as file:
            try:
                for schema, channel, message in NonSeekingReader(file).iter_messages(log_time_order=False):
                    if not self.topics:
                        self.start_ns = message.log_time
                    if channel.topic not in self.topics:
                        self._add_topic(channel, schema)
                    self.end_ns = message.log_time
            except Exception:
                self.cut_short = True
