"""MCAP files, of ROS 2 or ROS 1 messages."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from mcap.reader import NonSeekingReader, SeekingReader

from subt_detection.formats.storage.base import Stored


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, summary = path, None
        with path.open("rb") as file:
            reader = SeekingReader(file)
            self.ros1 = reader.get_header().profile == "ros1"
            with suppress(Exception):  # Without its footer, a file fails in any way.
                summary = reader.get_summary()
        self.topics: dict[str, str] = {}
        self.start_ns = self.end_ns = 0
        self.cut_short = False
        self._indexed = bool(summary and summary.chunk_indexes)
        if summary and self._indexed:
            typed = (channel for channel in summary.channels.values() if channel.schema_id)
            self.topics = {channel.topic: summary.schemas[channel.schema_id].name for channel in typed}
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

    def _scan(self) -> None:
        with self._path.open("rb") as file:
            try:
                for schema, channel, message in NonSeekingReader(file).iter_messages(log_time_order=False):
                    if not self.topics:
                        self.start_ns = message.log_time
                    self.topics[channel.topic], self.end_ns = schema.name if schema else "", message.log_time
            except Exception:
                self.cut_short = True
