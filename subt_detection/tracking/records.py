"""This module gives results and detections as the JSON of `detections.jsonl`."""

from typing import Any

from subt_detection.detectors.detection import Detection
from subt_detection.tracking.result import Result


def result_record(source: str, result: Result) -> dict[str, Any]:
    return {
        "source": source,
        "stamp": result.sweep.stamp_s if result.topic else None,
        "frame_id": result.frame_id,
        "points": len(result.sweep.points) + result.sweep.thinned_out,
        "status": result.status,
        **({"problem": result.problem} if result.problem else {}),
        "detections": [detection_record(detection) for detection in result.detections],
    }


def detection_record(detection: Detection) -> dict[str, Any]:
    return {
        "label": detection.label,
        "score": round(detection.score, 5),
        "center": detection.centre.round(3).tolist(),
        "size": detection.box[3:6].round(3).tolist(),
        "orientation": [round(value, 6) for value in detection.orientation],
    }
