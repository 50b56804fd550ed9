"""This module runs files and bags through the pipeline into a folder of results, for `detect` and `demo`."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from subt_detection.errors import InputError, until_failure
from subt_detection.formats.atomic import replacing
from subt_detection.formats.bag_files import RESULTS_BAG
from subt_detection.formats.bags import Bag, is_bag, open_bag
from subt_detection.formats.cloud_files import read_scan
from subt_detection.offline.files import search_scan
from subt_detection.offline.replay import search_bag
from subt_detection.offline.results_bag import recorded
from subt_detection.offline.results_folder import LINES_FILE, inputs_digest, move_other_results_aside, write_receipt
from subt_detection.offline.topics import SENSOR_NAMES, TopicChoice, choose_topics
from subt_detection.pipeline import Pipeline
from subt_detection.report.loose import LooseDetections
from subt_detection.report.page import PAGE_FILE, page
from subt_detection.report.runs import Run
from subt_detection.report.text import summarise
from subt_detection.settings import Sensor
from subt_detection.tracking.finds_file import FINDS_FILE, finds_record, write_finds
from subt_detection.tracking.records import result_record
from subt_detection.tracking.result import Result
from subt_detection.tracking.scene_file import SCENE_FILE, SavedScene

_MANY_FILES = 200  # They get a progress bar.

_log = logging.getLogger(__name__)


def detect(
    inputs: Sequence[Path], out: Path, pipeline: Pipeline, sensor: Sensor, topics: Mapping[Sensor, Sequence[str]]
) -> None:
    """Writes the results of all that can be read; then raises InputError if anything could not be.

    `sensor` took the files, and any clouds in a bag that do not show their kind. The results in `out` change together
    at the end, or not at all.
    """
    bags = [path for path in inputs if is_bag(path)]
    sources = [*bags[:1], *(path for path in inputs if path not in bags)]  # All the bags are one run.
    statuses: Counter[str] = Counter()
    failures: list[str] = []
    files_by_problem: dict[str, list[str]] = {}
    detections, loose, mission = 0, LooseDetections(), pipeline.mission
    mission.run_id = inputs_digest(inputs)  # So a report's verdicts hold when the input is searched again.
    with ExitStack() as drafts:
        with drafts.enter_context(replacing(out / LINES_FILE)).open("w") as lines:
            for path in tqdm(sources, unit="file", mininterval=1, disable=len(sources) < _MANY_FILES):
                if path in bags:
                    results = until_failure(bag_results(bags, pipeline, sensor, topics), failures)
                    results = recorded(results, pipeline, drafts.enter_context(replacing(out / RESULTS_BAG)))
                else:
                    results = until_failure(_file_result(path, pipeline, sensor), failures)
                for result in results:
                    lines.write(json.dumps(result_record(str(path), result)) + "\n")
                    statuses[result.status] += 1
                    detections += len(result.detections)
                    if not result.posed:
                        loose.add(result.topic or str(path), result)
                    if result.problem and path not in bags:
                        files_by_problem.setdefault(result.problem, []).append(str(path))
        if failures and not statuses:  # An earlier run's results are worth more than an empty file.
            raise InputError("\n".join(failures))
        record, scene = finds_record(mission), SavedScene.of(mission)
        record["problems"] = [
            *(line for failure in failures for line in failure.splitlines()),
            *(f"{', '.join(files)}: {problem}" for problem, files in files_by_problem.items()),
            *record["problems"],
        ]
        title = (bags or inputs)[0].resolve().name + f" and {len(inputs) - 1} more" * (len(inputs) > 1)
        text = page([Run.of(title, record)], [scene], loose)
        drafts.enter_context(replacing(out / PAGE_FILE)).write_text(text, encoding="utf-8")
        if bags:
            write_finds(drafts.enter_context(replacing(out / FINDS_FILE)), record)
            scene.write(drafts.enter_context(replacing(out / SCENE_FILE)))
        move_other_results_aside(out, inputs)
    write_receipt(out, inputs)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    print(f"Wrote {detections} detections to {out / LINES_FILE} (clouds: {counts}), and {out / PAGE_FILE}")
    if bags:
        print(summarise(mission.frame_id, mission.finds.ranked()))
        print(f"Searched {int(record['searched_m2'])} square metres of floor for people who lie")
    if failures:
        raise InputError("\n".join(failures))


def bag_results(
    paths: Sequence[Path], pipeline: Pipeline, sensor: Sensor, asked: Mapping[Sensor, Sequence[str]]
) -> Iterator[Result]:
    """Yields the results of the run that those files or folders make up, as `search_bag` does."""
    with open_bag(*paths) as bag:
        yield from logged_search(bag, choose_topics(bag, pipeline.settings, asked, sensor), pipeline)


def logged_search(bag: Bag, choice: TopicChoice, pipeline: Pipeline) -> Iterator[Result]:
    """Yields the results of `search_bag`, and logs its topics, its source of poses and each new problem."""

    def log_problems() -> None:
        for problem in pipeline.mission.tally.take_news():
            _log.warning("%s", problem)

    for topic, sensor in choice.sensors.items():
        _log.info("Reading %s from %s", SENSOR_NAMES[sensor], topic)
    pose_source = ""
    try:
        for result in search_bag(bag, choice, pipeline):
            log_problems()
            if result.pose_source not in ("", pose_source):
                _log.info("Poses in '%s' come from %s", result.frame_id, pose_source := result.pose_source)
            yield result
    finally:
        log_problems()


def _file_result(path: Path, pipeline: Pipeline, sensor: Sensor) -> Iterator[Result]:
    result = search_scan(read_scan(path), pipeline, sensor, str(path))
    if result.sensor != sensor:
        _log.info("%s is taken as a %s's, as its header says", path, SENSOR_NAMES[result.sensor])
    if result.problem:
        _log.warning("%s: %s", path, result.problem)
    yield result
