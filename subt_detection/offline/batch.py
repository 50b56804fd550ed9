"""Running files and bags through the pipeline into a folder of results, for `detect` and `demo`."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.formats.bags import Bag, Record, is_bag, open_bag
from subt_detection.formats.cloud_files import read_cloud
from subt_detection.offline.replay import replay_records
from subt_detection.offline.topics import SENSOR_NAMES, pose_topics, sensor_topics
from subt_detection.pipeline import Pipeline
from subt_detection.report.loose import LooseDetections
from subt_detection.report.page import PAGE_FILE, page
from subt_detection.report.text import summarise
from subt_detection.settings import Sensor
from subt_detection.tracking.finds_file import FINDS_FILE, finds_record, write_finds
from subt_detection.tracking.records import result_record
from subt_detection.tracking.result import Result
from subt_detection.tracking.scene_file import SCENE_FILE, SavedScene

_LINES_FILE = "detections.jsonl"
_LONG_BAG_S, _MANY_FILES = 20, 200  # These get a progress bar.

_log = logging.getLogger(__name__)


def detect(
    inputs: Sequence[Path], out: Path, pipeline: Pipeline, sensor: Sensor, topics: Mapping[Sensor, Sequence[str]]
) -> Iterator[Result]:
    """Write the results of all that can be read, and yield them; then raise InputError if anything could not be.

    `sensor` took the files, and any clouds in a bag that do not show their kind. The files of an earlier run in `out`
    are replaced together at the end, or not at all.
    """
    bags, mission = [path for path in inputs if is_bag(path)], pipeline.mission
    if len(bags) > 1:
        raise InputError(
            "a bag is one run with one list of finds: give each its own call, or give a split bag's folder"
        )
    statuses: Counter[str] = Counter()
    failures, detections, loose = [], 0, LooseDetections()
    with ExitStack() as drafts:
        with drafts.enter_context(replacing(out / _LINES_FILE)).open("w") as lines:
            for path in tqdm(inputs, unit="file", mininterval=1, disable=len(inputs) < _MANY_FILES):
                run = (
                    bag_results(path, pipeline, sensor, topics)
                    if path in bags
                    else _file_result(path, pipeline, sensor)
                )
                try:
                    for result in run:
                        lines.write(json.dumps(result_record(str(path), result)) + "\n")
                        statuses[result.status] += 1
                        detections += len(result.detections)
                        if not result.posed:
                            loose.add(result.topic or str(path), result)
                        yield result
                except (InputError, OSError) as error:
                    if isinstance(error, OSError) and error.filename is None:  # not the input's fault: a full disk
                        raise
                    failures.append(str(error))
        if failures and not statuses:  # An earlier run's results are worth more than an empty file.
            raise InputError("\n".join(failures))
        record, scene = finds_record(mission), SavedScene.of(mission)
        record["problems"] = failures + record["problems"]
        title = (bags or inputs)[0].resolve().name + f" and {len(inputs) - 1} more" * (len(inputs) > 1)
        drafts.enter_context(replacing(out / PAGE_FILE)).write_text(page(title, record, scene, loose), encoding="utf-8")
        if bags:
            write_finds(drafts.enter_context(replacing(out / FINDS_FILE)), record)
            scene.write(drafts.enter_context(replacing(out / SCENE_FILE)))
    for name in () if bags else (FINDS_FILE, SCENE_FILE):
        (out / name).unlink(missing_ok=True)
    tally = ", ".join(f"{count} {status}" for status, count in statuses.items())
    print(f"Wrote {detections} detections to {out / _LINES_FILE} (clouds: {tally}), and {out / PAGE_FILE}")
    if bags:
        print(summarise(mission.frame_id, mission.finds.ranked()))
    if failures:
        raise InputError("\n".join(failures))


def _file_result(path: Path, pipeline: Pipeline, sensor: Sensor) -> Iterator[Result]:
    points = read_cloud(path)
    try:
        result = pipeline.detect_cloud(points, sensor, str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if result.problem:
        _log.warning("%s: %s", path, result.problem)
    yield result


def bag_results(
    path: Path, pipeline: Pipeline, sensor: Sensor, asked: Mapping[Sensor, Sequence[str]]
) -> Iterator[Result]:
    """Those of all clouds that can be used; then InputError, if any could not be."""
    with open_bag(path) as bag:
        topics, tally = sensor_topics(bag, pipeline.settings, asked, sensor), pipeline.mission.tally
        for topic, kind in topics.items():
            _log.info("Reading %s from %s", SENSOR_NAMES[kind], topic)
        tally.expect(topics)
        records = _with_progress(bag, bag.records([*topics, *pose_topics(bag, pipeline.settings)]))
        pose_source, first_error, errors, usable = "", "", 0, 0
        for result in replay_records(records, topics, pipeline):
            for problem in tally.take_news():
                _log.warning("%s", problem)
            if result.pose_source not in ("", pose_source):
                _log.info("Poses in '%s' come from %s", result.frame_id, pose_source := result.pose_source)
            if result.is_error:
                first_error, errors = first_error or f"{result.topic}: {result.problem}", errors + 1
            else:
                usable += 1
                yield result
    if errors:
        raise InputError(f"{path}: {errors} of its clouds could not be used; the first on {first_error}")
    if not usable:
        raise InputError(f"{path} holds no cloud on {', '.join(topics)}")


def _with_progress(bag: Bag, records: Iterable[Record]) -> Iterator[Record]:
    form = "{percentage:3.0f}% |{bar}| {n} of {total} s of the bag, {remaining} left"
    with tqdm(total=int(bag.duration_s), bar_format=form, mininterval=1, disable=bag.duration_s < _LONG_BAG_S) as bar:
        for record in records:
            if (done_s := min((record.time_ns - bag.start_ns) // 10**9, bar.total)) > bar.n:
                bar.update(done_s - bar.n)
            yield record
