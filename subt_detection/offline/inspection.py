"""This module tells in words what a bag or cloud file holds, and what would stop or spoil detection in it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from subt_detection.errors import InputError, until_failure
from subt_detection.formats.bag_files import run_name
from subt_detection.formats.bag_sweeps import IMAGE_TYPES, SweepDecoder
from subt_detection.formats.bags import Bag, Record, is_bag, open_bag
from subt_detection.formats.cloud_files import read_scan
from subt_detection.formats.messages import CLOUD_TYPE, TF_TYPE, decode_transforms
from subt_detection.formats.pointcloud2 import DATATYPES, Sweep, time_field
from subt_detection.frontend.pose_sources import LIDAR_ODOMETRY_FRAME
from subt_detection.frontend.setup_checks import is_upside_down, wrong_unit
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import OPTICAL_TO_BODY, to_body_axes
from subt_detection.geometry.points import even_sample
from subt_detection.geometry.pose_buffer import PoseError, duration_text
from subt_detection.offline.files import search_scan
from subt_detection.offline.replay import search_bag
from subt_detection.offline.topics import SENSOR_NAMES, choose_topics
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Sensor


@dataclass
class Inspection:
    """An Inspection holds what was learnt of one input."""

    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    searchable: bool = False
    read_s: float | None = None  # if only the start of a bag was read

    def text(self) -> str:
        scope = "" if self.read_s is None else f" in the first {self.read_s:g} s"
        if not self.problems:
            verdict = f"No problem shows{scope}." if scope else "Nothing would stop detection."
        else:
            verdict = f"Detection would {'run' if self.searchable else 'stop'}{scope}{', but' * self.searchable}:"
        unread = ["The rest was not read, and may have faults of its own: --seconds inf reads it all."] if scope else []
        return "\n".join([*self.lines, verdict, *(f"  {problem}" for problem in self.problems), *unread])


def group_runs(paths: Sequence[Path]) -> list[list[Path]]:
    """Returns the inputs one by one, but for the files of a split run, which stay together."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.parent, run_name(path) if path.is_file() and is_bag(path) else path].append(path)
    return [run for group in by_name.values() for run in ([group] if _is_one_run(group) else [[one] for one in group])]


def inspect_file(path: Path, pipeline: Pipeline, sensor: Sensor) -> Inspection:
    scan = read_scan(path)
    result = search_scan(scan, pipeline, sensor, str(path))
    pose = scan.sensor_pose(result.sensor)
    points = scan.seen_from(pose)
    facts = list(_geometry(points))
    if scan.viewpoint[:3, 3].any():
        place = ", ".join(f"{value:g}" for value in pose[:3, 3])
        facts.append(
            f"sensor at    {place}, by {'its viewpoint' if pose[:3, 3].any() else 'its points, not its viewpoint'}"
        )
    lines = [
        f"{path}: {len(scan.points):,} points of {scan.points.dtype.name}, {len(points):,} of them valid",
        *(f"  {fact}" for fact in facts),
        f"Taken as a {SENSOR_NAMES[result.sensor]}'s, by {'its header' if scan.sensor else '--sensor'}.",
    ]
    return Inspection(lines, [result.problem] if result.problem else [], result.status == "ok")


def inspect_bag(bag: Bag, pipeline: Pipeline, sensor: Sensor, seconds: float) -> Inspection:
    """Returns what the bag's first seconds hold, and every problem that `detect` meets in them."""
    sensors: dict[str, Sensor] = {}
    failures: list[str] = []
    pose_source, tally = "nowhere", pipeline.mission.tally
    try:
        choice = choose_topics(bag, pipeline.settings, {}, sensor)
        sensors = choice.sensors
        for result in until_failure(search_bag(bag, choice, pipeline, seconds), failures):
            pose_source = result.pose_source or pose_source
    except InputError as error:
        failures.append(str(error))
    census, read_s = _Census(bag.readable_records(bag.topics, seconds)), seconds if seconds < bag.duration_s else None

    part = f"; these figures are of the first {seconds:g}" if read_s else ""
    lines = [f"{bag.path}: {bag.duration_s:.1f} s{part}", *_topic_table(bag, census.times_ns, sensors)]
    for topic, kind in bag.topics.items():
        if (topic in sensors or kind == CLOUD_TYPE) and (record := bag.first_record(topic)):
            lines += ["", f"{topic}, by its first cloud", *(f"  {line}" for line in _cloud(bag, record, pipeline))]
    links = [f"  {parent} -> {child}: {kind}" for (parent, child), kind in sorted(census.links.items())]
    lines += ["", "TF" if links else "There is no TF.", *links, f"Poses come from {pose_source}.", ""]
    silent = [f"{topic}: no cloud in the first {seconds:g} s" for topic in sensors if topic not in census.times_ns]
    problems = [*(line for failure in failures for line in failure.splitlines()), *tally.problems, *silent]
    return Inspection(lines, problems, any(counts["ok"] for counts in tally.statuses.values()), read_s)


def _is_one_run(paths: list[Path]) -> bool:
    with suppress(InputError):
        if len(paths) > 1:
            with open_bag(*paths):
                return True
    return False


class _Census:
    """A _Census holds the times of each topic's messages, and a description of each link of TF."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.times_ns: dict[str, list[int]] = defaultdict(list)
        self.links: dict[tuple[str, str], str] = {}
        updates: Counter[tuple[str, str]] = Counter()
        for record in records:
            self.times_ns[record.topic].append(record.time_ns)
            if record.type_name != TF_TYPE:
                continue
            with suppress(InputError):  # The replay reports it.
                for one in decode_transforms(record.message(), static=record.topic.endswith("_static")):
                    updates[link := (one.parent, one.child)] += 1
                    moving = f"{updates[link]} updates, the last {_lateness(record.time_ns / 1e9 - (one.stamp_s or 0))}"
                    self.links[link] = "static" if one.stamp_s is None else moving


def _topic_table(bag: Bag, times_ns: Mapping[str, Sequence[int]], sensors: Mapping[str, Sensor]) -> Iterator[str]:
    name_width, type_width = (max(map(len, texts), default=0) for texts in (bag.topics, bag.topics.values()))
    for topic, kind in sorted(bag.topics.items()):
        times = times_ns.get(topic, [])
        rate = f"{(len(times) - 1) / (span_ns / 1e9):.1f} Hz" if times and (span_ns := times[-1] - times[0]) else ""
        role = f"the {SENSOR_NAMES[sensors[topic]]}" if topic in sensors else ""
        yield f"  {topic:{name_width}}  {kind:{type_width}}  {len(times):5} messages  {rate:>9}  {role}".rstrip()


def _cloud(bag: Bag, record: Record, pipeline: Pipeline) -> Iterator[str]:
    decoder = SweepDecoder()
    if record.type_name in IMAGE_TYPES:
        decoder.add_camera(bag, record.topic)
    try:
        sweep = decoder.decode(record)
    except InputError as error:
        yield f"unreadable   {error}"
        return
    yield f"frame        {sweep.frame_id}"
    yield from _layout(record, sweep, decoder)
    yield f"stamp        {sweep.stamp_s:.3f} s, {_lateness(record.time_ns / 1e9 - sweep.stamp_s)}"
    yield f"point times  {_point_times(record, sweep)}"
    yield from _geometry(sweep.points)
    if pipeline.poses.selected and pipeline.poses.source.world_frame != LIDAR_ODOMETRY_FRAME:
        with suppress(PoseError):
            up = pipeline.poses.lookup(sweep.frame_id, np.array([sweep.stamp_s]), hold=True)[0, 2, :3]
            axis = int(np.argmax(abs(up)))
            tilt_deg = np.degrees(np.arccos(min(abs(up[axis]), 1)))
            yield f"up, by TF    {'-' if up[axis] < 0 else '+'}{'xyz'[axis]}, tilted by {tilt_deg:.0f} degrees"


def _layout(record: Record, sweep: Sweep, decoder: SweepDecoder) -> Iterator[str]:
    valid = len(sweep.points) + sweep.thinned_out
    if record.type_name == CLOUD_TYPE:
        cloud = record.message()
        fields = " ".join(f"{one.name}:{DATATYPES.get(one.datatype, '?')}@{one.offset}" for one in cloud.fields)
        yield f"points       {cloud.height} x {cloud.width}, of which {valid:,} are valid"
        yield f"layout       {fields}; {cloud.point_step} bytes per point{', big-endian' * bool(cloud.is_bigendian)}"
        return
    yield f"points       {valid:,} valid"
    if record.type_name in IMAGE_TYPES:
        image = record.message()
        form = image.format if hasattr(image, "format") else f"{image.height} x {image.width} of {image.encoding}"
        yield f"layout       a depth image, {form}; calibrated by {decoder.info_topics[record.topic]}"


def _point_times(record: Record, sweep: Sweep) -> str:
    timing = time_field(record.message()) if record.type_name == CLOUD_TYPE else None
    if sweep.offsets_s is not None:
        name = f"'{timing.name}', " if timing else ""
        return f"{name}from {sweep.offsets_s.min():+.3f} to {sweep.offsets_s.max():+.3f} s of the stamp"
    if timing and len(sweep.points):
        return f"'{timing.name}' is not near the stamp in any unit, so it is taken as instant"
    return "none, so it is taken as instant"


def _geometry(points: Array) -> Iterator[str]:
    if len(points := even_sample(points, 20_000).astype(float)):
        near, middle = np.percentile(np.linalg.norm(points, axis=1), [1, 50])
        unit = wrong_unit(points)
        yield f"units        {unit or 'metres'}, it seems: ranges start at {near:.2f}, and half are under {middle:.2f}"
        if (points[:, 2] > 0).mean() > 0.99 and to_body_axes(points) is OPTICAL_TO_BODY:
            yield "up           -y, it seems: all points have a positive z, as in a camera's optical axes"
        elif not unit:
            yield f"up           {'-z, it seems: upside down' if is_upside_down(points) else '+z, it seems'}"


def _lateness(late_s: float) -> str:
    return f"recorded {duration_text(abs(late_s))} {'after' if late_s >= 0 else 'before'} its stamp"
