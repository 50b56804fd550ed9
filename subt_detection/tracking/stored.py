"""A mission on disk: `finds.json` is the record, and `scene.npz` has the points and the way that a report shows."""

import json
from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from subt_detection.errors import InputError, as_input_error
from subt_detection.geometry.arrays import Array
from subt_detection.settings import Settings
from subt_detection.tracking.evidence import View
from subt_detection.tracking.finds import Find, Finds
from subt_detection.tracking.keyframes import Overview
from subt_detection.tracking.mission import Bearings, Mission
from subt_detection.tracking.records import FINDS_FORMAT, finds_record
from subt_detection.tracking.result import Tally
from subt_detection.tracking.robot_path import Track

FINDS_FILE, SCENE_FILE, PAGE_FILE = "finds.json", "scene.npz", "report.html"


@dataclass(frozen=True)
class Scene:
    track: Track = field(default_factory=Track)
    overview: Overview = field(default_factory=Overview)
    points: dict[int, Array] = field(default_factory=dict)  # of each find, from its centre

    @classmethod
    def of(cls, mission: Mission) -> "Scene":
        """A copy, which another thread may write while the mission goes on."""
        points = {find.id: find.points for find in mission.finds.ranked()}
        return cls(Track(mission.track.samples.copy()), Overview(mission.overview.stations), points)

    def write(self, path: Path) -> None:
        points: dict[str, Any] = {f"find_{number}": one.astype(np.float16) for number, one in self.points.items()}
        np.savez(path, format=FINDS_FORMAT, track=self.track.samples, stations=self.overview.stations, **points)

    @classmethod
    def read(cls, path: Path) -> "Scene":
        """Empty if there is no such file."""
        if not path.exists():
            return cls()
        with as_input_error(f"{path} is damaged"), np.load(path) as arrays:
            points = {int(name[5:]): arrays[name].astype(np.float32) for name in arrays if name.startswith("find_")}
            return cls(Track(arrays["track"]), Overview(arrays["stations"]), points)


def write_finds(path: Path, record: dict[str, Any]) -> None:
    """A find a line."""
    finds = ",".join(f"\n  {json.dumps(find)}" for find in record["finds"])
    parts = {name: f"[{finds}\n ]" if name == "finds" else json.dumps(value) for name, value in record.items()}
    path.write_text("{" + ",".join(f'\n "{name}": {text}' for name, text in parts.items()) + "\n}\n")


def read_finds(path: Path) -> dict[str, Any]:
    with as_input_error(f"{path} cannot be read as a list of finds"):
        record: dict[str, Any] = json.loads(path.read_bytes())
        if (found := record["format"]) != FINDS_FORMAT:
            raise InputError(
                f"{path} has format {found}, and this release reads {FINDS_FORMAT}; upgrade subt_detection"
            )
        return record


def resumable_record(mission: Mission) -> dict[str, Any]:
    """`finds.json` with all that a node needs to go on from it."""
    finds = [
        _plain(find, "tilt", "points") | {"views": [_plain(view) for view in find.views]}
        for find in mission.finds.ranked()
    ]
    resume = {"bearings": _plain(mission.bearings), "next_id": mission.finds.next_id, "finds": finds}
    return finds_record(mission) | {"resume": resume}


def resumed_mission(folder: Path, settings: Settings) -> Mission:
    record, scene = read_finds(folder / FINDS_FILE), Scene.read(folder / SCENE_FILE)
    with as_input_error(f"{folder / FINDS_FILE} cannot be taken up again"):
        resume, finds = record["resume"], []
        for find in resume["finds"]:
            views = tuple(View(**_arrays(view)) for view in find.pop("views"))
            points = scene.points.get(find["id"], np.empty((0, 3), np.float32))
            finds.append(Find(counted=tuple(find.pop("counted")), views=views, points=points, **_arrays(find)))
        bearings = Bearings(**_arrays(resume["bearings"]))
        tally = Tally({topic: Counter(counts) for topic, counts in record["clouds"].items()}, record["problems"])
        known = Finds(settings.confirm_sightings, settings.confirm_score, finds, resume["next_id"])
        return Mission(known, bearings, scene.track, scene.overview, tally)


def _plain(instance: Any, *left_out: str) -> dict[str, Any]:
    values = {one.name: getattr(instance, one.name) for one in fields(instance) if one.name not in left_out}
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in values.items()}


def _arrays(values: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(value, float) if isinstance(value, list) else value for name, value in values.items()}
