"""What the node can and cannot see, on /diagnostics and in its log."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from subt_detection.ros.bag_clock import BagClock
from subt_detection.ros.health import Level, Verdict
from subt_detection.ros.matched_input import MatchedInput
from subt_detection.ros.sensor_input import SensorInput
from subt_detection.ros.worker import Worker
from subt_detection.tracking.tally import problem_kind

_REMEMBERED_S = 5.0  # a failure
_GRACE_S = 3.0  # for discovery
_LOG_PERIOD_S = 5.0


class Diagnostics:
    def __init__(
        self, node: Node, worker: Worker, clouds: Mapping[str, SensorInput], others: list[MatchedInput]
    ) -> None:
        """`clouds` are by the topics' names in the settings."""
        self._node, self._worker, self._clouds, self._others = node, worker, clouds, others
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._started_s = time.monotonic()
        self._logged: dict[str, tuple[str, float]] = {}  # by status: the kind of its last message, and the time
        self._bag_clock = BagClock()
        self._why_silent: dict[str, str] = {}  # by topic, as it was before a bag's player left

    def publish(self) -> None:
        now_s = time.monotonic()
        self._bag_clock.update(self._node.get_clock().now().nanoseconds, now_s)
        verdicts = {one.topic: self._of_sensor(topic, now_s) for topic, one in self._clouds.items()}
        verdicts["finds"] = self._of_finds(now_s)
        robot, statuses = self._node.get_fully_qualified_name().lstrip("/"), []
        for name, verdict in verdicts.items():
            values = [KeyValue(key=key, value=value) for key, value in verdict.values.items()]
            status = DiagnosticStatus(
                name=f"{robot}: {name}", hardware_id=robot, message=verdict.message, values=values
            )
            status.level = bytes([verdict.level])
            statuses.append(status)
            self._log_change(name, verdict, now_s)
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=statuses))

    def _of_sensor(self, topic: str, now_s: float) -> Verdict:
        sensor, pipeline, cloud_input = self._worker.sensors[topic], self._worker.pipeline, self._clouds[topic]
        if self._bag_clock.stopped_s is None:
            self._why_silent[topic] = cloud_input.why_silent()
        verdict = self._worker.health[topic].verdict(now_s, lambda: self._why_silent[topic], self._bag_clock.stopped_s)
        verdict.values["model"] = pipeline.settings.of(sensor).model
        verdict.values["inference provider"] = pipeline.detectors[sensor].model.provider
        verdict.values["reliability"] = cloud_input.reliability.name.lower()
        verdict.values["last blind spell"] = pipeline.mission.tally.last_spell(
            self._worker.heard_topics.get(topic, topic)
        )
        if verdict.level == Level.ERROR:  # The report must tell of it too.
            problem = f"{cloud_input.topic}: {verdict.message}"
            self._worker.do(lambda: pipeline.mission.tally.note(problem, is_news=False))
        return verdict

    def _of_finds(self, now_s: float) -> Verdict:
        store, (failed_s, failure) = self._worker.store, self._worker.failure
        errors = [store.problem, failure if now_s - failed_s < _REMEMBERED_S else ""]
        errors.append("" if self._clouds else "no sensor is listened to")
        expected = self._bag_clock.stopped_s is None and now_s - self._started_s > _GRACE_S
        absent = [one for one in self._others if expected and not one.is_offered]
        warnings = [store.warning, *(f"{one.topic}: {one.why_silent()}" for one in absent)]
        level = Level.ERROR if any(errors) else Level.WARN if any(warnings) else Level.OK
        return Verdict(level, "; ".join(filter(None, errors + warnings)) or "saved", {"folder": str(store.folder)})

    def _log_change(self, name: str, verdict: Verdict, now_s: float) -> None:
        kind = problem_kind(verdict.message) if verdict.level else ""
        logged_kind, logged_s = self._logged.get(name, ("", now_s - _LOG_PERIOD_S))
        if kind != logged_kind and now_s - logged_s >= _LOG_PERIOD_S and not verdict.is_pending:
            self._logged[name], log, text = (kind, now_s), self._node.get_logger(), f"{name}: {verdict.message}"
            if verdict.level:  # rclpy ties a severity to the line that logs.
                log.warning(text)
            else:
                log.info(text)
