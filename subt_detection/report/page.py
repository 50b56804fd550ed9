"""`report.html` is one file that needs no network. What it shows is JSON, which its script only ever uses as text."""

import json
import logging
import math
from base64 import b64encode
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.atomic import replacing
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import levelling_of
from subt_detection.geometry.points import thinned
from subt_detection.palette import hex_colour
from subt_detection.report.loose import LooseDetections
from subt_detection.report.top_down_map import TopDownMap, top_down_map
from subt_detection.tracking.finds_file import read_finds
from subt_detection.tracking.scene_file import SCENE_FILE, SavedScene

PAGE_FILE = "report.html"
_SCRIPTS = ("exports.js", "gestures.js", "map.js", "viewer.js", "page.js")
_CANDIDATE_POINTS = 800  # There can be hundreds of them.

_log = logging.getLogger(__name__)


def page(title: str, record: dict[str, Any], scene: SavedScene, loose: LooseDetections | None = None) -> str:
    """Returns the page of a record of `finds.json`, with any detections that have no place on its map."""
    entries = []
    for find in record["finds"]:
        points, rotation = scene.find_points.get(find["id"], np.empty((0, 3))), Rotation.from_quat(find["orientation"])
        levelling = levelling_of(rotation.as_matrix()[:, 2])  # The viewer draws boxes upright.
        along_x, along_y, _ = levelling @ rotation.as_matrix()[:, 0]
        points = points if find["confirmed"] or find.get("demoted") else thinned(points, _CANDIDATE_POINTS)
        entries.append(
            _entry(find | {"frame_id": record["frame_id"]}, points @ levelling.T, math.atan2(along_y, along_x))
        )
    entries += [_entry(one.record, one.points, one.yaw) for one in (loose.best if loose else [])]
    content = {
        "title": title,
        "frame_id": record["frame_id"],
        "entries": entries,
        "unlisted": loose.count - len(loose.best) if loose else 0,
        "clouds": record.get("clouds", {}),
        "problems": record.get("problems", []),
        "path": [segment[:, :2].round(2).tolist() for segment in scene.path.segments()],
        "map": _map_record(floor) if (floor := top_down_map(scene.keyframes, scene.path)) else None,
    }
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def write_saved_page(finds: Path, out: Path | None = None) -> Path:
    """Writes the page of a `finds.json` and the scene beside it, by default there too, and returns its path."""
    record, scene = read_finds(finds), SavedScene()
    try:
        scene = SavedScene.read(finds.with_name(SCENE_FILE))
    except InputError as error:
        _log.warning(problem := f"{error}; the finds are shown without their points or a map")
        record["problems"] = [*record.get("problems", []), problem]
    with as_input_error(f"{finds} cannot be read as a list of finds"):
        text = page("/".join(finds.resolve().parent.parts[-2:]), record, scene)
    with replacing(out := out or finds.with_name(PAGE_FILE)) as draft:
        draft.write_text(text, encoding="utf-8")
    return out


def _entry(record: dict[str, Any], points: Array, yaw: float) -> dict[str, Any]:
    numbers = {name: np.reshape(record[name], 3).astype(float).tolist() for name in ("center", "size")}
    return {
        **record,
        **numbers,
        "score": float(record["score"]),
        "yaw": yaw,
        "colour": hex_colour(record["label"]),
        "points_mm": b64encode((1000 * points).clip(-32000, 32000).astype("<i2").tobytes()).decode(),
    }


def _map_record(floor: TopDownMap) -> dict[str, Any]:
    Image.fromarray(floor.image).save(png := BytesIO(), "PNG")
    url = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    return {"url": url, "corner": floor.corner_m.tolist(), "size": floor.size_m.tolist()}


def _asset(name: str) -> str:
    return (files("subt_detection") / "report/assets" / name).read_text(encoding="utf-8")
