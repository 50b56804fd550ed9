"""This module writes `report.html`: one file that needs no network, whose script uses its JSON only ever as text."""

import json
import logging
import math
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from string import Template

import numpy as np
from PIL import Image

from subt_detection.detectors.detection import kind_of
from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.atomic import replacing
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import levelling_of
from subt_detection.geometry.points import even_sample
from subt_detection.palette import hex_colour
from subt_detection.report.loose import LooseDetection, LooseDetections
from subt_detection.report.runs import Run, SavedFind, objects_of, read_runs
from subt_detection.report.top_down_map import TopDownMap, top_down_map
from subt_detection.tracking.finds_file import Record
from subt_detection.tracking.scene_file import SCENE_FILE, SavedScene

PAGE_FILE = "report.html"
_SCRIPTS = ("exports.js", "verdicts.js", "gestures.js", "pins.js", "map.js", "viewer.js", "summary.js", "page.js")
_CANDIDATE_POINTS = 800  # There can be hundreds of them.
_LOOSE_IN_FULL = 100  # The later ones have as few points as a candidate.

_log = logging.getLogger(__name__)


def page(runs: Sequence[Run], scenes: Sequence[SavedScene], loose: LooseDetections | None = None) -> str:
    """Returns the page of some runs in one frame, with any detections of the first that have no place on a map."""
    loose = loose or LooseDetections()
    frame_id = max(run.record["frame_id"] for run in runs)
    entries = [_object_entry(finds, scenes) | {"frame_id": frame_id} for finds in objects_of(runs)]
    if len(runs) > 1:
        entries = [entry | {"id": number} for number, entry in enumerate(entries, 1)]
    entries += [_loose_entry(one, rank) for rank, one in enumerate(loose.listed)]
    maps = [one for scene in scenes if (one := top_down_map(scene.keyframes, scene.path, scene.coverage))]
    maps += [one.without_unsearched_floor() for one in maps[:-1]]  # Later ones are drawn on top.
    content = {
        "frame_id": frame_id,
        "runs": [_run_record(run, scene) for run, scene in zip(runs, scenes, strict=True)],
        "entries": entries,
        "unlisted": [
            {"label": label, "count": len(scores), "best": max(scores)}
            for label, scores in loose.unlisted_scores.items()
        ],
        "maps": [_map_record(one) for one in maps],
        "legend": {name: colour for one in maps for name, colour in one.legend.items()},
        "verdicts": {},  # A page that saves itself puts them here.
    }
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def write_saved_page(finds_files: Sequence[Path], out: Path) -> None:
    """Writes the page of some `finds.json` files and the scene beside each."""
    runs = read_runs(finds_files)
    scenes = [_scene_of(run, file.with_name(SCENE_FILE)) for run, file in zip(runs, finds_files, strict=True)]
    with as_input_error(f"{' or '.join(map(str, finds_files))} cannot be read as a list of finds"):
        text = page(runs, scenes)
    with replacing(out) as draft:
        draft.write_text(text, encoding="utf-8")


def _scene_of(run: Run, path: Path) -> SavedScene:
    """Returns the scene in the file. If that is damaged, the scene is empty, and the run's problems say so."""
    try:
        return SavedScene.read(path)
    except InputError as error:
        _log.warning(problem := f"{error}; the finds are shown without their points or a map")
        run.record.setdefault("problems", []).append(problem)
        return SavedScene()


def _run_record(run: Run, scene: SavedScene) -> Record:
    return {
        "name": run.name,
        "id": run.id,
        "clouds": run.record.get("clouds", {}),
        "problems": run.record.get("problems", []),
        "searched_m2": run.record.get("searched_m2"),
        "path": [segment[:, :2].round(2).tolist() for segment in scene.path.segments()],
    }


def _object_entry(finds: Sequence[SavedFind], scenes: Sequence[SavedScene]) -> Record:
    """Returns the entry of one object: the first of its finds, with the sightings of all."""
    best = finds[0]
    points = scenes[best.run_index].find_points.get(best.record["id"], np.empty((0, 3)))
    if not (best.confirmed or best.record.get("demoted")):
        points = even_sample(points, _CANDIDATE_POINTS)
    levelling = levelling_of(best.rotation[:, 2])  # The viewer draws boxes upright.
    along_x, along_y, _ = levelling @ best.rotation[:, 0]
    pictures = (scenes[find.run_index].find_pictures.get(find.record["id"]) for find in finds)
    return _entry(best.record, points @ levelling.T, math.atan2(along_y, along_x)) | {
        "picture": next((_data_url("jpeg", picture) for picture in pictures if picture), None),
        "sightings": sum(find.record["sightings"] for find in finds),
        "first_seen": min(find.record["first_seen"] for find in finds),
        "last_seen": max(find.record["last_seen"] for find in finds),
        "finds": [_judged_record(find.record, find.run_index) for find in finds],
    }


def _loose_entry(detection: LooseDetection, rank: int) -> Record:
    record = detection.record
    points = detection.points if rank < _LOOSE_IN_FULL else even_sample(detection.points, _CANDIDATE_POINTS)
    cloud = [record["source"], record["first_seen"]]
    return _entry(record, points, detection.yaw) | {"finds": [_judged_record(record, 0) | {"cloud": cloud}]}


def _entry(record: Record, points: Array, yaw: float) -> Record:
    return record | {
        "yaw": yaw,
        "colour": hex_colour(record["label"]),
        "points_mm": b64encode((1000 * points).clip(-32000, 32000).astype("<i2").tobytes()).decode(),
    }


def _judged_record(record: Record, run_index: int) -> Record:
    """Returns what a verdict is tied to, and the verdict that was given during the mission."""
    return {
        "run": run_index,
        "id": record.get("id"),
        "label": record["label"],
        "kind": kind_of(record["label"]),
        "center": record["center"],
        "mission_verdict": record.get("verdict"),
    }


def _map_record(floor: TopDownMap) -> Record:
    Image.fromarray(floor.image).save(png := BytesIO(), "PNG")
    return {"url": _data_url("png", png.getvalue()), "corner": floor.corner_m.tolist(), "size": floor.size_m.tolist()}


def _data_url(image_format: str, image: bytes) -> str:
    return f"data:image/{image_format};base64,{b64encode(image).decode()}"


def _asset(name: str) -> str:
    return (files("subt_detection") / "report/assets" / name).read_text(encoding="utf-8")
