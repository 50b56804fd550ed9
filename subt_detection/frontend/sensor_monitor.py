"""This module watches one topic's sweeps, and says what is wrong with its sensor."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.frontend.checks.sight import SightChecks
from subt_detection.frontend.checks.spells import LEAST_SPELL_S, BlindSpell, Fault, Moment, Odometer
from subt_detection.frontend.checks.timing import SILENCE_S, ClockCheck, RateCheck
from subt_detection.frontend.deskew import DeskewedSweep
from subt_detection.frontend.pose_selector import PoseSelector
from subt_detection.frontend.setup_checks import setup_warning
from subt_detection.frontend.sweep_queue import QueuedSweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.pose_buffer import PoseError
from subt_detection.settings import Sensor

SAW_NOTHING = "no_points", "no_ground"  # statuses of results
_MISLEADING = "dust", "repeat", "alignment", "clock"  # kinds of fault
_FROZEN_SWEEPS = 3
_SWEEPS_PER_CHECK = 10  # of the set-up
_CHECK_PERIOD_S = 0.18  # of the view: every other sweep at 10 Hz
_WARNING_S = 0.3  # Results carry a fault once it has lasted this long, and until it has been gone for as long.
_OVER_S = 4.0  # By then, even the checks that look back the farthest can no longer continue a spell.
_MOVED_M = 0.5
_NO_POSES = "its sweeps were dropped for lack of poses"

FindsFrame = Callable[[], tuple[str, Array]]  # It returns the name of the finds' frame, and `map_from_odom`.


class SensorMonitor:
    """A SensorMonitor holds the current warnings about one sensor, and follows its blind spells.

    Times named `now_s` are of the pipeline's steady clock. Spells are timed by the poses' clock.
    """

    def __init__(
        self,
        topic: str,
        sensor: Sensor,
        poses: PoseSelector,
        finds_frame: FindsFrame,
        report: Callable[[BlindSpell], None],
        started_s: float,
    ) -> None:
        """Starts a monitor of a run that began at `started_s`. `report` is given a spell at each change."""
        self.topic = topic
        self.sensor = sensor
        self._poses = poses
        self._finds_frame = finds_frame
        self._report = report
        self._started_s = started_s
        self._stamps_ns: deque[int] = deque(maxlen=_FROZEN_SWEEPS)
        self._deskewed_sweeps = 0
        self._no_poses = ""
        self._setup_warnings: tuple[str, ...] = ()
        self._sight, self._rate, self._clock = SightChecks(sensor), RateCheck(), ClockCheck()
        self._odometer = Odometer()
        self._sensor_frame = ""
        self._checked_s = -math.inf  # the stamp of the last sweep whose view was checked
        self._silence_due_s = -math.inf
        self._is_gap_excused = False
        self._ever_searched = False
        self._spells: dict[str, BlindSpell] = {}  # the last of each kind
        self._newest: dict[str, Fault] = {}  # of each of those

    def heard(self, sweep: Sweep, now_s: float) -> None:
        """Takes each sweep as it arrives."""
        self._sensor_frame = self._sensor_frame or sweep.frame_id
        first_s, last_s = sweep.span_s
        is_first = self._rate.heard_s is None
        if silence := self._spells.pop("silence", None):  # Only the stamps tell whether clouds are really missing.
            silence.is_reported = False
            self._report(silence)
        gap = self._rate.gap_before(sweep.stamp_s, last_s - first_s, now_s)
        is_off = self._clock.fault(last_s, self._poses.source.newest_stamp_s(self._sensor_frame), now_s)
        if is_first:
            self._note_late_start(sweep.stamp_s, now_s - self._started_s)
        if gap and not self._is_gap_excused:
            self._note(gap._replace(since_s=gap.since_s + self._clock.lag_s), sweep.stamp_s)
        if is_off:
            self._note(is_off, sweep.stamp_s)
        self._is_gap_excused = False

    def passed_over(self) -> None:
        """Notes that a cloud came, but will never be given to `heard`."""
        self._is_gap_excused = True

    def expect_no_more(self) -> None:
        """Notes that the sensor is now heard on another topic, so that this one's silence is no fault."""
        self._rate = RateCheck()
        self._end("silence")

    def observe(self, queued: QueuedSweep, deskewed: DeskewedSweep | None) -> None:
        """Takes each sweep whose wait is over, with its de-skewed form unless it was dropped."""
        if queued.dropped != "malformed":
            self._stamps_ns.append(queued.sweep.stamp_ns)
        if queued.dropped == "no_pose" and not self._clock.lag_s:
            self._note_lasting("no_pose", _NO_POSES, queued.sweep.stamp_s)
        if deskewed is None:
            return
        self._no_poses = queued.problem
        self._sensor_frame = queued.poses.sensor_frame if queued.poses else self._sensor_frame
        if not 0 <= deskewed.stamp_s - self._checked_s < _CHECK_PERIOD_S:
            self._check_sight(deskewed)
        # What is left of a covered view says nothing of the sensor's axes.
        if self._deskewed_sweeps % _SWEEPS_PER_CHECK == 0 and not self._sight.is_darkening:
            parents = self._poses.tf.second_parent(self._sensor_frame, deskewed.stamp_s) if queued.poses else ""
            self._setup_warnings = setup_warning(deskewed, self.sensor), parents
        self._deskewed_sweeps += 1

    def answered(self, status: str, problem: str, stamp_s: float) -> None:
        """Takes each of the topic's results. To see nothing is no fault of a sensor that faces a near wall."""
        self._ever_searched |= status == "ok"
        if status in SAW_NOTHING:
            is_explained = self._sight.faces_wall or bool(self.blind_warnings())
            self._note_lasting("nothing", problem, stamp_s, counts=not is_explained)

    def tick(self, now_s: float) -> None:
        """Notes a silence that has become too long."""
        heard_s = self._rate.heard_s
        if heard_s is not None and now_s >= self._silence_due_s and now_s - heard_s > _CHECK_PERIOD_S * 2:
            self._silence_due_s = now_s + _CHECK_PERIOD_S
            # The robot may not drive straight meanwhile.
            self._moment(self._rate.stamp_s + now_s - heard_s, remember=False)
            if now_s - heard_s >= max(SILENCE_S, self._rate.least_gap_s):
                self._note_silence(now_s - heard_s)

    def finish(self, now_s: float) -> None:
        """Ends the run, after which no cloud can come late, and a short spell may be all that there is to say."""
        silent_s = now_s - (now_s if self._rate.heard_s is None else self._rate.heard_s)
        if silent_s >= max(LEAST_SPELL_S, self._rate.least_gap_s):
            last = self._odometer.at(self._rate.stamp_s + self._clock.lag_s)
            driven_m = self._moment(self._rate.stamp_s + silent_s, remember=False).driven_m - last.driven_m
            if driven_m > _MOVED_M or silent_s > SILENCE_S:
                self._note_silence(silent_s)
        if (spell := self._spells.get("nothing")) and not self._ever_searched and not self.blind_warnings():
            spell.is_reported = True
        for kind in list(self._spells):
            self._end(kind)

    def warnings(self) -> list[str]:
        """Returns what is wrong with the sensor's set-up."""
        is_frozen = len(self._stamps_ns) == _FROZEN_SWEEPS and len(set(self._stamps_ns)) == 1
        clock = f"the sensor's clock is frozen at {self._stamps_ns[0] / 1e9:.3f} s" if is_frozen else ""
        return [text for text in (clock, self._no_poses, *self._setup_warnings) if text]

    def blind_warnings(self) -> list[str]:
        """Returns what keeps the sensor from seeing now, but for what a result's status says."""
        now_s = self._checked_s + self._clock.lag_s
        return [
            self._newest[kind].text
            for kind, spell in self._spells.items()
            if kind not in ("nothing", "no_pose", "silence")
            and spell.blind_s >= (LEAST_SPELL_S if kind == "interruption" else _WARNING_S)
            and spell.start.stamp_s - _WARNING_S <= now_s <= spell.end.stamp_s + _WARNING_S
        ]

    def _check_sight(self, deskewed: DeskewedSweep) -> None:
        self._checked_s = deskewed.stamp_s
        now = self._moment(deskewed.stamp_s)
        for fault in self._sight.faults(deskewed):
            self._note(fault._replace(since_s=fault.since_s + self._clock.lag_s), deskewed.stamp_s)
        for kind, spell in list(self._spells.items()):
            if abs(now.stamp_s - spell.end.stamp_s) > _OVER_S and kind != "silence":
                self._end(kind)

    def is_sound(self) -> bool:
        """Returns whether the newest returns show how far the beams got, and where. A beam with none claims nothing."""
        now_s = self._checked_s + self._clock.lag_s
        return not any(
            kind in _MISLEADING and spell.start.stamp_s - _WARNING_S <= now_s <= spell.end.stamp_s + _WARNING_S
            for kind, spell in self._spells.items()
        )

    def _note(self, fault: Fault, stamp_s: float, *, counts: bool = True) -> None:
        """Adds a fault, from its start up to a cloud's stamp, to the spell that it continues or to a new one."""
        end = self._moment(stamp_s, remember=fault.kind != "silence")
        start = self._odometer.at(fault.since_s)._replace(stamp_s=min(fault.since_s, end.stamp_s))
        spell = self._spells.get(fault.kind)
        if not spell or not spell.continues(start, end):
            self._end(fault.kind)
            spell = self._spells[fault.kind] = BlindSpell(self.topic, fault, start, start)
        spell.extend(fault, start if counts else end, end)
        self._newest[fault.kind] = fault
        if spell.is_reported:
            self._report(spell)

    def _end(self, kind: str) -> None:
        if (spell := self._spells.pop(kind, None)) and spell.is_reported:
            spell.is_over = True
            self._report(spell)

    def _note_lasting(self, kind: str, text: str, stamp_s: float, *, counts: bool = True) -> None:
        """Notes a fault of one result, which is taken to have lasted since the one before."""
        since_s, spell = stamp_s + self._clock.lag_s, self._spells.get(kind)
        if spell and 0 < since_s - spell.end.stamp_s < self._rate.least_gap_s + _WARNING_S:
            since_s = spell.end.stamp_s
        self._note(Fault(kind, text, since_s), stamp_s, counts=counts)

    def _note_silence(self, silent_s: float) -> None:
        fault = Fault("silence", "dead or cut off: no more clouds came", self._rate.stamp_s + self._clock.lag_s)
        self._note(fault, self._rate.stamp_s + silent_s)

    def _note_late_start(self, stamp_s: float, waited_s: float) -> None:
        start = self._moment(stamp_s - (waited_s if waited_s >= SILENCE_S else 0))
        if self._moment(stamp_s).driven_m - start.driven_m > _MOVED_M:
            self._note(Fault("interruption", "started late: no cloud came", start.stamp_s), stamp_s)

    def _moment(self, stamp_s: float, *, remember: bool = True) -> Moment:
        """Returns the moment of one of the sensor's stamps, by the nearest pose."""
        stamp_s += self._clock.lag_s
        position = None
        with suppress(PoseError):
            position = self._poses.lookup(self._sensor_frame, np.array([stamp_s]), hold=True)[0, :3, 3]
        moment = self._odometer.moment(stamp_s, position, *self._finds_frame())
        if remember:
            self._odometer.remember(moment)
        return moment
