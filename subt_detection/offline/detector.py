"""This module is the package's Python interface: an array of points in, detections out."""

import warnings
from dataclasses import dataclass
from os import PathLike, fspath

import numpy as np
from numpy.typing import ArrayLike

from subt_detection.errors import InputError
from subt_detection.formats.cloud_files import xyz_rows
from subt_detection.formats.scan import Scan
from subt_detection.offline.files import search_scan
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import SENSORS, Sensor, settings_from
from subt_detection.tracking.records import detection_record


@dataclass(frozen=True)
class DetectedObject:
    """A DetectedObject is one detection, as in `detections.jsonl`: in metres, in the cloud's own coordinates."""

    label: str
    score: float
    center: list[float]
    size: list[float]
    orientation: list[float]  # a quaternion x, y, z, w


class Detector:
    """A Detector searches single clouds, as `subt-detection detect` searches files. It serves one thread at a time."""

    def __init__(self, model: str | PathLike[str] | None = None, sensor: Sensor = "lidar") -> None:
        """Loads a shipped model by its name, an exported one by its path, or else the sensor's default."""
        if sensor not in SENSORS:
            raise InputError(f"sensor must be {' or '.join(SENSORS)}, not {sensor!r}")
        settings = settings_from({f"{sensor}_model": fspath(model)} if model else {})
        self._sensor = sensor
        self._pipeline = Pipeline(settings, load_detectors(settings, [sensor]))

    def detect(self, points: ArrayLike) -> list[DetectedObject]:
        """Returns the detections in rows that start with x, y, z, with the sensor at the origin. NaN is no return.

        A problem with the cloud, such as its unit or a lack of ground, is issued as a warning.
        """
        result = search_scan(Scan(xyz_rows(np.asarray(points))), self._pipeline, self._sensor, "the cloud")
        if result.problem:
            warnings.warn(result.problem, stacklevel=2)
        return [DetectedObject(**detection_record(detection)) for detection in result.detections]
