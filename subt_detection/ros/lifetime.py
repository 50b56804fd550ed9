"""This module starts and stops rclpy."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import rclpy
from rclpy.signals import SignalHandlerOptions


@contextmanager
def running_ros() -> Iterator[Event]:
    """Yields an event that Ctrl-C or SIGTERM sets.

    rclpy's own handlers would shut the context down under a thread that is still publishing.
    """
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield stop
    finally:
        rclpy.shutdown()
