"""A subscription that suits whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from subt_detection.formats.messages import is_own_output


class MatchedInput:
    """Reliable where every publisher is, since best effort loses large clouds; else best effort, which hears all."""

    def __init__(
        self, node: Node, kind: type, topic: str, take: Callable[[Any], None], depth: int, *, raw: bool = False
    ) -> None:
        def subscribe(reliability: ReliabilityPolicy) -> Subscription:
            return node.create_subscription(
                kind, topic, take, QoSProfile(depth=depth, reliability=reliability), raw=raw
            )

        self._node, self._subscribe = node, subscribe
        self._type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._subscription = subscribe(ReliabilityPolicy.RELIABLE)
        self.topic: str = self._subscription.topic_name  # in full

    @property
    def reliability(self) -> ReliabilityPolicy:
        return self._subscription.qos_profile.reliability

    @property
    def is_offered(self) -> bool:
        return bool(self._offers())

    def match(self) -> None:
        offers, best_effort = self._offers(), ReliabilityPolicy.BEST_EFFORT
        wanted = best_effort if best_effort in offers else ReliabilityPolicy.RELIABLE
        if offers and wanted != self.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(wanted)

    def why_silent(self) -> str:
        if self.is_offered:
            return "its publisher is silent"
        others = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if self._type_name in kinds and self._node.count_publishers(name) and not is_own_output(name)
            if name != self.topic
        ]
        return f"nothing publishes it as {self._type_name}, which is offered on {', '.join(others) or 'no topic'}"

    def _offers(self) -> set[ReliabilityPolicy]:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        return {one.qos_profile.reliability for one in publishers if one.topic_type == self._type_name}
