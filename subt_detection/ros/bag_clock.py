"""This module tells when a played bag has ended: under `use_sim_time`, ROS's clock then stands still."""


class BagClock:
    """A BagClock watches ROS's clock. One that never started, as without a `/clock` topic, has not stopped."""

    def __init__(self) -> None:
        self.stopped_s: float | None = None  # on the steady clock; None while ROS's clock runs
        self._ros_now_ns, self._moved_s = 0, 0.0

    def update(self, ros_now_ns: int, now_s: float) -> None:
        """Compares ROS's time with that of the last call."""
        if ros_now_ns != self._ros_now_ns:
            self._ros_now_ns, self._moved_s = ros_now_ns, now_s
            self.stopped_s = None
        elif ros_now_ns:
            self.stopped_s = self._moved_s
