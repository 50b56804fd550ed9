"""This module tells whether a live sensor is being served, and if not, why. Times named `now_s` are steady."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from statistics import median
from threading import Lock

from subt_detection.frontend.checks.timing import SILENCE_S
from subt_detection.geometry.pose_buffer import duration_text
from subt_detection.tracking.result import Result

_CAUSES = ("lost", "overload", "malformed", "no_pose", "no_points", "no_ground", "failed")
_RECENT_S = 5.0
_CLOCK_GAP_S = 5.0
# Of the recent clouds. Windows overlap, and a camera's frames much more, so passing over some hides nothing.
_LOST_SHARE, _OVERLOAD_SHARE = 0.1, 0.5


class Level(IntEnum):
    """A Level is a status's severity, as in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class HealthStatus:
    """A HealthStatus is one status of /diagnostics."""

    level: Level
    message: str
    values: dict[str, str]
    is_pending: bool = False  # It is too early to tell.
    is_blind_spell: bool = False  # The pipeline lists it among the problems itself.


class SensorHealth:
    """A SensorHealth follows one sensor's rate, latency and losses. One thread tells it of clouds, one of results."""

    def __init__(self, now_s: float, stride_sweeps: int) -> None:
        self._stride_sweeps, self._lock = stride_sweeps, Lock()
        self._heard_s = self._answered_s = now_s
        self._received, self._drops = 0, Counter(dict.fromkeys(_CAUSES, 0))
        self._age_s, self._pose_source = 0.0, "none"
        # Each entry starts with its time.
        self._clouds: deque[tuple[float, float]] = deque(maxlen=1000)  # the stamp
        self._latencies: deque[tuple[float, float]] = deque(maxlen=1000)
        self._losses: deque[tuple[float, str, int]] = deque(maxlen=1000)  # the cause, and how many clouds
        self._problems: dict[str, tuple[float, str]] = {}  # the last of each status

    def heard(self, stamp_s: float, ros_now_s: float, now_s: float) -> None:
        """Takes a cloud as it arrives. A step in the stamps of several periods counts as lost clouds."""
        with self._lock:
            if now_s - self._heard_s > SILENCE_S:
                self._answered_s = now_s
            self._clouds.append((now_s, stamp_s))
            self._received, self._heard_s, self._age_s = self._received + 1, now_s, ros_now_s - stamp_s
            *steps_s, step_s = [b[1] - a[1] for a, b in pairwise(list(self._clouds)[-12:])] or [0]
            if len(steps_s) >= 5 and 0 < 1.7 * (period_s := median(steps_s)) < step_s < SILENCE_S:
                self._drop("lost", round(step_s / period_s) - 1, now_s)

    def not_due_yet(self, now_s: float) -> None:
        """Counts the silence of a sensor that was never heard from now, and not from the node's start."""
        with self._lock:
            if not self._received:
                self._heard_s = self._answered_s = now_s

    def overflowed(self, now_s: float) -> None:
        """Counts a cloud that fell out of the queue."""
        with self._lock:
            self._drop("overload", 1, now_s)

    def answered(self, result: Result, ros_now_s: float, now_s: float) -> None:
        with self._lock:
            self._answered_s = now_s
            self._drop("overload", result.skipped * self._stride_sweeps, now_s)
            if result.status == "ok":
                self._latencies.append((now_s, ros_now_s - result.sweep.stamp_s))
                self._pose_source = result.pose_source or "none"
            else:
                self._drop(result.status, 1, now_s)
            if result.problem:
                self._problems[result.status] = now_s, result.problem

    def status(self, now_s: float, why_silent: Callable[[], str], bag_stopped_s: float | None = None) -> HealthStatus:
        """Returns the sensor's state. One that fell silent with the bag, at `bag_stopped_s`, has not failed."""
        with self._lock:
            arrivals_s = [time_s for time_s, _ in self._clouds if now_s - time_s < _RECENT_S]
            latencies_s = [value for time_s, value in self._latencies if now_s - time_s < _RECENT_S]
            span_s = arrivals_s[-1] - arrivals_s[0] if arrivals_s else 0
            values = {
                "input rate (Hz)": f"{(len(arrivals_s) - 1) / span_s if span_s else 0:.1f}",
                "latency (ms)": f"{1000 * median(latencies_s):.0f}" if latencies_s else "",
                "worst latency (ms)": f"{1000 * max(latencies_s):.0f}" if latencies_s else "",
                "clouds received": str(self._received),
                **{f"dropped: {cause}": str(count) for cause, count in self._drops.items()},
                "pose source": self._pose_source,
            }
            if (silent_s := now_s - self._heard_s) > SILENCE_S:
                if self._received and bag_stopped_s is not None and abs(bag_stopped_s - self._heard_s) <= SILENCE_S:
                    if self._latencies:
                        return HealthStatus(Level.OK, "the bag has ended or is paused", values)
                    return HealthStatus(Level.ERROR, "none of the bag's clouds was searched", values)
                message = f"no cloud for {silent_s:.0f} s; {why_silent()}"
                return HealthStatus(Level.ERROR, message, values, is_blind_spell=self._received > 0)
            if not self._received:
                return HealthStatus(Level.WARN, "waiting for the first cloud", values, is_pending=True)
            troubles = self._troubles(now_s, len(arrivals_s))
            if not latencies_s:
                blind = bool(self._recent_problems(now_s)) or now_s - self._answered_s > _RECENT_S
                message = "; ".join(["clouds arrive, but none has been searched", *troubles])
                return HealthStatus(Level.ERROR if blind else Level.WARN, message, values, is_pending=not blind)
            return HealthStatus(Level.WARN if troubles else Level.OK, "; ".join(troubles) or "searching", values)

    def _drop(self, cause: str, count: int, now_s: float) -> None:
        if count:
            self._drops[cause] += count
            self._losses.append((now_s, cause, count))

    def _recent_problems(self, now_s: float) -> list[str]:
        return [problem for time_s, problem in self._problems.values() if now_s - time_s < _RECENT_S]

    def _troubles(self, now_s: float, clouds: int) -> list[str]:
        def recent(wanted: str) -> int:
            return sum(count for time_s, cause, count in self._losses if cause == wanted and now_s - time_s < _RECENT_S)

        troubles = self._recent_problems(now_s)
        if abs(self._age_s) > _CLOCK_GAP_S:
            gap = f"{duration_text(abs(self._age_s))} {'behind' if self._age_s > 0 else 'ahead of'}"
            troubles.append(f"wrong clock: the stamps are {gap} the node's time; check the sensor's, and use_sim_time")
        if (unseen := recent("overload")) > _OVERLOAD_SHARE * clouds:
            troubles.append(f"overload: {unseen} of the last {clouds} clouds came too fast to be searched")
        if (lost := recent("lost")) > _LOST_SHARE * clouds:
            troubles.append(f"by their stamps, {lost} of the last {clouds + lost} clouds were lost on the way")
        return troubles
