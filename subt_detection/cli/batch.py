"""Running files and bags through the pipeline into a folder of results, for `detect` and `demo`."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.formats.bags import is_bag, open_bag
from subt_detection.formats.cloud_files import read_cloud
from subt_detection.pipeline.pipeline import Pipeline, Result
from subt_detection.pipeline.replay import replay
from subt_detection.pipeline.settings import Sensor
from subt_detection.pipeline.topics import SENSOR_NAMES, sensor_topics
from subt_detection.report.records import finds_record, result_record
from subt_detection.report.text import summarise

_log = logging.getLogger(__name__)


def detect(
    inputs: Sequence[Path], out: Path, pipeline: Pipeline, sensor: Sensor, topics: Mapping[Sensor, Sequence[str]]
) -> Iterator[Result]:
    """Write the results of all that can be read, and yield them; then raise InputError if anything could not be.

    `sensor` took the files, and any clouds in a bag that do not show their kind.
    """
    bags = [path for path in inputs if is_bag(path)]
    if len(bags) > 1:
        raise InputError(
            "a bag is one run with one list of finds: give each its own call, or give a split bag's folder"
        )
    statuses: Counter[str] = Counter()
    failures, detections = [], 0
    with replacing(out / "detections.jsonl") as draft, draft.open("w") as lines:
        for path in inputs:
            try:
                in_bag = path in bags
                for result in (
                    bag_results(path, pipeline, sensor, topics) if in_bag else _file_results(path, pipeline, sensor)
                ):
                    print(json.dumps(result_record(str(path), result)), file=lines)
                    statuses[result.status] += 1
                    detections += len(result.detections)
                    yield result
            except (InputError, OSError) as error:
                failures.append(str(error))
        if failures and not statuses:  # An earlier run's results are worth more than an empty file.
            raise InputError("\n".join(failures))
    tally = ", ".join(f"{count} {status}" for status, count in statuses.items()) or "none"
    print(f"Wrote {detections} detections to {out / 'detections.jsonl'} (clouds: {tally})")
    if bags:
        with replacing(out / "finds.json") as draft:
            draft.write_text(json.dumps(finds_record(pipeline.finds_frame, pipeline.finds.ranked()), indent=1) + "\n")
        print(summarise(pipeline.finds_frame, pipeline.finds.ranked()))
    if failures:
        raise InputError("\n".join(failures))


def _file_results(path: Path, pipeline: Pipeline, sensor: Sensor) -> Iterator[Result]:
    result = pipeline.detect_cloud(read_cloud(path), sensor)
    if result.problem:
        _log.warning("%s: %s", path, result.problem)
    yield result


def bag_results(
    path: Path, pipeline: Pipeline, sensor: Sensor, asked: Mapping[Sensor, Sequence[str]]
) -> Iterator[Result]:
    with open_bag(path) as bag:
        topics, warned = sensor_topics(bag, pipeline.settings, asked, sensor), set()
        for topic, kind in topics.items():
            _log.info("Reading %s from %s", SENSOR_NAMES[kind], topic)
        for result in replay(bag, topics, pipeline):
            if result.problem and (result.topic, result.status) not in warned:
                warned.add((result.topic, result.status))
                _log.warning("%s: %s", result.topic, result.problem)
            yield result
