"""Results as the JSON of `detections.jsonl` and `finds.json`."""

from typing import Any

from subt_detection.detectors.detection import Detection
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.result import Result

FINDS_FORMAT = 1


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


def finds_record(mission: Mission) -> dict[str, Any]:
    finds = [
        {
            "id": find.id,
            **detection_record(find),
            "sightings": find.sightings,
            "first_seen": find.first_seen_s,
            "last_seen": find.last_seen_s,
            "confirmed": find.confirmed,
            "demoted": find.demoted,
        }
        for find in mission.finds.ranked()
    ]
    return {
        "format": FINDS_FORMAT,
        "frame_id": mission.frame_id,
        "finds": finds,
        "clouds": {topic: dict(counts) for topic, counts in mission.tally.statuses.items()},
        "problems": list(mission.tally.problems),
    }


def detection_record(detection: Detection) -> dict[str, Any]:
    return {
        "label": detection.label,
        "score": round(detection.score, 5),
        "center": detection.centre.round(3).tolist(),
        "size": detection.box[3:6].round(3).tolist(),
        "orientation": [round(value, 6) for value in detection.orientation],
    }
