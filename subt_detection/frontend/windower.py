"""This module gathers each topic's sweeps into windows, at the stride that the settings give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.frontend.sweep_buffer import SweepBuffer
from subt_detection.frontend.window import Window
from subt_detection.settings import Sensor, Settings


@dataclass
class _Stream:
    """A _Stream is one topic's progress towards its next window."""

    sensor: Sensor
    buffer: SweepBuffer
    stride_sweeps: int = 1
    new_sweeps: int = 0  # since its last window


class Windower:
    """A Windower takes de-skewed sweeps, and gives windows. All LiDARs share one; each camera has its own."""

    def __init__(self, settings: Settings) -> None:
        self._streams: dict[str, _Stream] = {}
        self._lidar_buffer = SweepBuffer(settings.window_sweeps)
        self._jumped = False

    def add(self, topic: str, sensor: Sensor, sweep: DeskewedSweep, settings: Settings) -> None:
        if topic not in self._streams:
            self._streams[topic] = _Stream(sensor, self._lidar_buffer if sensor == "lidar" else SweepBuffer(1))
        stream = self._streams[topic]
        self._jumped |= stream.buffer.add(topic, sweep)
        stream.stride_sweeps = settings.of(sensor).stride_sweeps if sweep.poses else 1
        stream.new_sweeps = stream.new_sweeps + 1 if stream.buffer.sets_pace(topic) else 0

    def due(self, settings: Settings, *, flush: bool) -> Iterator[Window]:
        """Yields the window of each topic that has a stride of new sweeps; with `flush`, of each that has any."""
        for topic, stream in self._streams.items():
            if stream.new_sweeps < (1 if flush else stream.stride_sweeps):
                continue
            skipped = max(stream.new_sweeps // stream.stride_sweeps - 1, 0)
            stream.new_sweeps = 0
            if by_topic := stream.buffer.sweeps(topic):  # It is empty if another LiDAR has just seen a jump.
                sweeps = [sweep for own in reversed(by_topic.values()) for sweep in own]
                window = Window.of(topic, stream.sensor, sweeps, settings)
                jumped, self._jumped = self._jumped, False
                yield replace(window, merged=tuple(by_topic)[1:], skipped=skipped, jumped=jumped)
