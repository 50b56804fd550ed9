"""Reading what the node publishes."""

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def centre(pose):
    return [pose.position.x, pose.position.y, pose.position.z]


def sightings(arrays):
    return [
        (one.results[0].hypothesis.class_id, centre(one.bbox.center)) for array in arrays for one in array.detections
    ]


def ids(arrays):
    """In the last of them."""
    return {int(one.id) for array in arrays[-1:] for one in array.detections}


class Statuses:
    def __init__(self, bench):
        self._bench, self._heard = bench, bench.listen(DiagnosticArray, "/diagnostics")

    def wait(self, name, level=None, text="", having=lambda _: True):
        """For the next such status, and return its values."""

        def matches():
            return [
                values
                for array in self._heard
                for status in array.status
                if status.name.endswith(name) and level in (None, status.level) and text in status.message
                if having(values := {one.key: one.value for one in status.values})
            ]

        self._heard.clear()
        self._bench.until(matches)
        return matches()[0]
