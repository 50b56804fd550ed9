"""This module publishes a bag. Messages go out as the bytes that were recorded, so no type is ever decoded."""

import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from threading import Event

from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rclpy.validate_full_topic_name import validate_full_topic_name
from rosgraph_msgs.msg import Clock

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag, open_bag
from subt_detection.formats.messages import is_own_output
from subt_detection.ros.lifetime import running_ros
from subt_detection.ros.messages import message_class
from subt_detection.ros.sensor_input import SENSOR_TYPES

_NOT_REPLAYED = ("/clock", "/rosout", "/rosout_agg", "/parameter_events")
_CLOCK_PERIOD_NS = 25_000_000
_DISCOVERY_S = 1.0  # DDS needs a moment to connect the subscribers of every topic.
_QUEUE_DEPTH = 100


def play(paths: Sequence[Path], *, rate: float, loop: bool, wait: bool) -> None:
    """Publishes one run, which may be split over several files, until it ends or the process is interrupted."""
    with open_bag(*paths) as bag, running_ros() as stop:
        player = Player(bag, stop)
        try:
            if wait:
                player.wait_for_subscriber()
            stop.wait(_DISCOVERY_S)
            player.play(rate)
            while loop and not stop.wait(_DISCOVERY_S / 10):
                player.play(rate)
            player.flush()
        finally:
            player.destroy_node()


class Player(Node):
    """A Player has a publisher for /clock, and one for each of a bag's topics that ROS 2 can carry here."""

    def __init__(self, bag: Bag, stop: Event) -> None:
        super().__init__("subt_detection_player")
        self._bag = bag
        self._stop = stop
        self._clock_output = self.create_publisher(Clock, "/clock", 1)
        self._outputs: dict[str, Publisher] = {}
        for topic, type_name in bag.topics.items():
            if topic in _NOT_REPLAYED or is_own_output(topic):
                continue
            try:
                validate_full_topic_name(topic)
                self._outputs[topic] = self.create_publisher(message_class(type_name), topic, self._qos(topic))
            except InvalidTopicNameException:
                self.get_logger().warning(f"Not playing {topic}: ROS 2 forbids that name")
            except InputError as error:
                self.get_logger().warning(f"Not playing {topic}: {error}")
        if not self._outputs:
            raise InputError(f"{bag.path} has nothing that can be played here; its topics: {', '.join(bag.topics)}")

    def wait_for_subscriber(self) -> None:
        """Returns once something subscribes to one of the topics of clouds or images."""
        topics = [topic for topic in self._outputs if self._bag.topics[topic] in SENSOR_TYPES]
        if not topics:
            raise InputError(f"{self._bag.path} has no clouds or images to play, only {', '.join(self._outputs)}")
        self.get_logger().info(f"Waiting for a subscriber to {' or '.join(topics)}")
        while not any(self._outputs[topic].get_subscription_count() for topic in topics):
            if self._stop.wait(0.1):
                return

    def play(self, rate: float) -> None:
        """Publishes each message once, at `rate` times the speed of the recording."""
        records = self._bag.records(list(self._outputs))
        if (first := next(records, None)) is None:
            raise InputError(f"{self._bag.path} holds no message")
        start_s = time.monotonic()
        tick_ns = first.time_ns

        def sleep_until(time_ns: int) -> bool:
            """Returns whether that time of the bag was reached without an interrupt."""
            return not self._stop.wait(start_s + (time_ns - first.time_ns) / 1e9 / rate - time.monotonic())

        for record in chain([first], records):
            while tick_ns <= record.time_ns and sleep_until(tick_ns):
                self._clock_output.publish(Clock(clock=Time(nanoseconds=tick_ns).to_msg()))
                tick_ns += _CLOCK_PERIOD_NS
            if not sleep_until(record.time_ns):
                return
            try:
                self._outputs[record.topic].publish(record.serialised())
            except InputError as error:
                self.get_logger().warning(f"Skipped: {error}", throttle_duration_sec=10)

    def flush(self) -> None:
        """Waits for the subscribers, which lose what they have not yet taken when a publisher goes."""
        for output in self._outputs.values():
            output.wait_for_all_acked(Duration(seconds=1))
        self._stop.wait(_DISCOVERY_S)

    def _qos(self, topic: str) -> QoSProfile:
        """Returns a reliable profile, which suits subscribers of either kind; latched, if the recorded topic was."""
        is_tf_static = topic.endswith("/tf_static")
        if not is_tf_static and topic not in self._bag.latched:
            return QoSProfile(depth=_QUEUE_DEPTH)
        # A late subscriber wants the last map, but every static transform. A sensor's stream still needs its queue.
        depth = _QUEUE_DEPTH if is_tf_static or self._bag.topics[topic] in SENSOR_TYPES else 1
        return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
