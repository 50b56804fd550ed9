"""What a bag or cloud file holds, and what would stop detection in it, in words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag, Record
from subt_detection.formats.cloud_files import read_cloud
from subt_detection.formats.messages import CLOUD_TYPE, TF_TYPE, decode_transforms
from subt_detection.formats.pointcloud2 import DATATYPES, Sweep, decode_cloud, time_field
from subt_detection.frontend.pose_sources import LIDAR_ODOMETRY_FRAME
from subt_detection.frontend.setup_checks import is_upside_down, wrong_unit
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import OPTICAL_TO_BODY, to_body_axes
from subt_detection.geometry.points import returns, thinned
from subt_detection.geometry.pose_buffer import PoseError, duration_text
from subt_detection.offline.replay import replay_records
from subt_detection.offline.topics import SENSOR_NAMES, pose_topics, sensor_topics
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Sensor


@dataclass
class Survey:
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    searchable: bool = False

    def text(self) -> str:
        verdict = "Detection would run, but:" if self.searchable else "Detection would stop:"
        problems = [verdict, *(f"  {problem}" for problem in self.problems)]
        return "\n".join(self.lines + (problems if self.problems else ["Nothing would stop detection."]))


def survey_file(path: Path, pipeline: Pipeline, sensor: Sensor) -> Survey:
    rows = read_cloud(path)
    result = pipeline.detect_cloud(rows, sensor)
    points = returns(rows)
    lines = [f"{path}: {len(rows):,} points of {rows.dtype.name}, {len(points):,} of them valid"]
    lines += [f"  {line}" for line in _geometry(points)] + [f"Taken as a {SENSOR_NAMES[sensor]}'s, by --sensor."]
    return Survey(lines, [result.problem] if result.problem else [], result.status == "ok")


def survey_bag(bag: Bag, pipeline: Pipeline, sensor: Sensor, seconds: float) -> Survey:
    """Of its first seconds, which are also run through the pipeline."""
    survey, topics, seen = Survey(), {}, _Sample()
    try:
        topics = sensor_topics(bag, pipeline.settings, {}, sensor)
    except InputError as error:
        survey.problems.append(str(error))
    used, tally = {*topics, *pose_topics(bag, pipeline.settings)}, pipeline.mission.tally
    records = takewhile(lambda record: record.time_ns <= bag.start_ns + seconds * 1e9, bag.records(bag.topics))
    pose_source = "nowhere"
    try:
        for result in replay_records((one for one in map(seen.note, records) if one.topic in used), topics, pipeline):
            pose_source = result.pose_source or pose_source
        bag.check_whole()
    except InputError as error:
        survey.problems.append(str(error))
    survey.searchable = any(counts["ok"] for counts in tally.statuses.values())
    survey.problems += [
        f"{topic}: no cloud in the first {seconds:g} s" for topic in topics if topic not in seen.times_ns
    ]
    survey.problems = list(dict.fromkeys(survey.problems + tally.problems))

    part = f"; these figures are of the first {seconds:g}" * (bag.duration_s > seconds)
    survey.lines += [f"{bag.path}: {bag.duration_s:.1f} s{part}", *_topic_table(bag, seen.times_ns, topics)]
    for topic, record in seen.first_clouds.items():
        survey.lines += ["", f"{topic}, by its first cloud", *(f"  {line}" for line in _cloud(record, pipeline))]
    links = [f"  {parent} -> {child}: {kind}" for (parent, child), kind in sorted(seen.links.items())]
    survey.lines += ["", "TF" if links else "There is no TF.", *links, f"Poses come from {pose_source}.", ""]
    return survey


class _Sample:
    def __init__(self) -> None:
        self.times_ns: dict[str, list[int]] = defaultdict(list)
        self.first_clouds: dict[str, Record] = {}
        self.links: dict[tuple[str, str], str] = {}
        self._updates: Counter[tuple[str, str]] = Counter()

    def note(self, record: Record) -> Record:
        self.times_ns[record.topic].append(record.time_ns)
        if record.type_name == CLOUD_TYPE:
            self.first_clouds.setdefault(record.topic, record)
        elif record.type_name == TF_TYPE:
            with suppress(InputError):  # The replay reports it.
                for one in decode_transforms(record.message(), static=record.topic.endswith("_static")):
                    self._updates[link := (one.parent, one.child)] += 1
                    late_s = record.time_ns / 1e9 - (one.stamp_s or 0)
                    moving = f"{self._updates[link]} updates, the last {_lateness(late_s)}"
                    self.links[link] = "static" if one.stamp_s is None else moving
        return record


def _topic_table(bag: Bag, times_ns: Mapping[str, Sequence[int]], sensors: Mapping[str, Sensor]) -> Iterator[str]:
    name_width, type_width = (max(map(len, texts), default=0) for texts in (bag.topics, bag.topics.values()))
    for topic, kind in sorted(bag.topics.items()):
        times = times_ns.get(topic, [])
        rate = f"{(len(times) - 1) / (span_ns / 1e9):.1f} Hz" if times and (span_ns := times[-1] - times[0]) else ""
        role = f"the {SENSOR_NAMES[sensors[topic]]}" if topic in sensors else ""
        yield f"  {topic:{name_width}}  {kind:{type_width}}  {len(times):5} messages  {rate:>9}  {role}".rstrip()


def _cloud(record: Record, pipeline: Pipeline) -> Iterator[str]:
    try:
        sweep = decode_cloud(message := record.message())
    except InputError as error:
        yield f"unreadable   {error}"
        return
    fields = " ".join(f"{one.name}:{DATATYPES.get(one.datatype, '?')}@{one.offset}" for one in message.fields)
    yield f"frame        {sweep.frame_id}"
    yield f"points       {message.height} x {message.width}, of which {len(sweep.points):,} are valid"
    yield f"layout       {fields}; {message.point_step} bytes a point{', big-endian' * bool(message.is_bigendian)}"
    yield f"stamp        {sweep.stamp_s:.3f} s, {_lateness(record.time_ns / 1e9 - sweep.stamp_s)}"
    yield f"point times  {_point_times(message, sweep)}"
    yield from _geometry(sweep.points)
    if pipeline.poses.selected and pipeline.poses.source.world_frame != LIDAR_ODOMETRY_FRAME:
        with suppress(PoseError):
            up = pipeline.poses.lookup(sweep.frame_id, np.array([sweep.stamp_s]), hold=True)[0, 2, :3]
            axis = int(np.argmax(abs(up)))
            tilt_deg = np.degrees(np.arccos(min(abs(up[axis]), 1)))
            yield f"up, by TF    {'-' if up[axis] < 0 else '+'}{'xyz'[axis]}, tilted by {tilt_deg:.0f} degrees"


def _point_times(message: Any, sweep: Sweep) -> str:
    if not (timing := time_field(message)) or not len(sweep.points):
        return "none, so it is taken as instant"
    if sweep.offsets_s is None:
        return f"'{timing.name}' is not near the stamp in any unit, so it is taken as instant"
    return f"'{timing.name}', from {sweep.offsets_s.min():+.3f} to {sweep.offsets_s.max():+.3f} s of the stamp"


def _geometry(points: Array) -> Iterator[str]:
    if len(points := thinned(points, 20_000).astype(float)):
        near, middle = np.percentile(np.linalg.norm(points, axis=1), [1, 50])
        unit = wrong_unit(points)
        yield f"units        {unit or 'metres'}, it seems: ranges start at {near:.2f}, and half are under {middle:.2f}"
        if (points[:, 2] > 0).mean() > 0.99 and to_body_axes(points) is OPTICAL_TO_BODY:
            yield "up           -y, it seems: all points have a positive z, as in a camera's optical axes"
        elif not unit:
            yield f"up           {'-z, it seems: upside down' if is_upside_down(points) else '+z, it seems'}"


def _lateness(late_s: float) -> str:
    return f"recorded {duration_text(abs(late_s))} {'after' if late_s >= 0 else 'before'} its stamp"
