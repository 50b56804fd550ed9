"""A bag, run through the pipeline as fast as it goes."""

import math
from collections.abc import Iterable, Iterator, Mapping

from subt_detection.errors import InputError
from subt_detection.formats.bags import Bag, Record
from subt_detection.formats.messages import ODOMETRY_TYPE, PATH_TYPE, decode_odometry, decode_path, decode_transforms
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.offline.topics import pose_topics
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Sensor
from subt_detection.tracking.result import Result


def replay(bag: Bag, topics: Mapping[str, Sensor], pipeline: Pipeline) -> Iterator[Result]:
    return replay_records(bag.records([*topics, *pose_topics(bag, pipeline.settings)]), topics, pipeline)


def replay_records(records: Iterable[Record], topics: Mapping[str, Sensor], pipeline: Pipeline) -> Iterator[Result]:
    """The time of recording is the clock, so a sweep waits for late TF as it would have live.

    What is damaged is passed over; an InputError is raised once all the rest is done.
    """
    faults: list[InputError] = []
    for record in _up_to_damage(records, faults):
        try:
            _feed(record, topics, pipeline)
            yield from pipeline.results(record.time_ns / 1e9)
        except InputError as error:
            faults[:] = faults or [error]
    yield from pipeline.results(math.inf)
    if faults:
        raise faults[-1]


def _feed(record: Record, topics: Mapping[str, Sensor], pipeline: Pipeline) -> None:
    if record.topic in topics:
        now_s = record.time_ns / 1e9
        pipeline.add_cloud(record.topic, topics[record.topic], lambda: decode_cloud(record.message()), now_s)
    elif record.type_name == PATH_TYPE:
        pipeline.add_path(lambda: decode_path(record.message()))
    elif record.type_name == ODOMETRY_TYPE:
        pipeline.poses.add_odometry(record.topic, decode_odometry(record.message()))
    else:
        for transform in decode_transforms(record.message(), static=record.topic.endswith("_static")):
            pipeline.poses.add(transform)


def _up_to_damage(records: Iterable[Record], faults: list[InputError]) -> Iterator[Record]:
    try:
        yield from records
    except InputError as error:
        faults.append(error)
