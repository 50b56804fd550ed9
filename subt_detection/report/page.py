"""`report.html`: one file that needs no network. What it shows is JSON, which its script only ever uses as text."""

import json
import math
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from subt_detection.errors import as_input_error
from subt_detection.formats.atomic import replacing
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.points import thinned
from subt_detection.palette import hex_colour
from subt_detection.report.loose import LooseDetections
from subt_detection.report.plan import plan_picture
from subt_detection.tracking.stored import PAGE_FILE, SCENE_FILE, Scene, read_finds

_SCRIPTS = ("exports.js", "gestures.js", "map.js", "viewer.js", "page.js")
_CANDIDATE_POINTS = 800  # There can be hundreds of them.


def page(title: str, record: dict[str, Any], scene: Scene, loose: LooseDetections | None = None) -> str:
    """`record` is that of `finds.json`."""
    entries = []
    for find in record["finds"]:
        points, (*_, z, w) = scene.points.get(find["id"], np.empty((0, 3))), find["orientation"]
        points = points if find["confirmed"] or find.get("demoted") else thinned(points, _CANDIDATE_POINTS)
        entries.append(_entry(find | {"frame_id": record["frame_id"]}, points, 2 * math.atan2(z, w)))
    entries += [_entry(one.record, one.points, one.yaw) for one in (loose.best if loose else [])]
    content = {
        "title": title,
        "frame_id": record["frame_id"],
        "entries": entries,
        "unlisted": loose.count - len(loose.best) if loose else 0,
        "clouds": record.get("clouds", {}),
        "problems": record.get("problems", []),
        "way": [stretch[:, :2].round(2).tolist() for stretch in scene.track.way()],
        "plan": plan_picture(scene.overview.points(scene.track)) if len(scene.overview.stations) else None,
    }
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def write_saved_page(finds: Path, out: Path | None = None) -> Path:
    """From a `finds.json` and the scene beside it. By default the page goes there too."""
    record, scene = read_finds(finds), Scene.read(finds.with_name(SCENE_FILE))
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


def _asset(name: str) -> str:
    return (files("subt_detection") / "report/assets" / name).read_text(encoding="utf-8")
