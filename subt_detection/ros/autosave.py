"""A live node's lists of finds on disk, as HOME/[NAMESPACE/]RUN/NUMBER/finds.json. None is ever deleted."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.paths import new_run_name
from subt_detection.report.page import write_saved_page
from subt_detection.settings import NODE_NAME, SENSORS, Settings
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.stored import FINDS_FILE, SCENE_FILE, Scene, resumable_record, resumed_mission, write_finds

_FINDS_PERIOD_S, _SCENE_PERIOD_S = 2.0, 30.0  # The scene is large, and a rover's flash wears.
_PATIENCE_S = 1.0  # for a disk that stalls


def finds_home(finds_dir: str) -> Path:
    return Path(finds_dir or Path(os.environ.get("ROS_HOME") or "~/.ros", NODE_NAME)).expanduser()


def newest_list(folder: Path) -> Path:
    """The folder's own `finds.json`, or else the one below it that was saved last."""
    if not (found := list(folder.glob(FINDS_FILE)) or list(folder.rglob(FINDS_FILE))):
        raise InputError(f"there is no {FINDS_FILE} in or below {folder}")
    return max(found, key=lambda path: path.stat().st_mtime_ns)


class Lists:
    """Those of one run. A thread of its own writes, so that a slow disk does not hold up detection."""

    def __init__(self, settings: Settings, namespace: str) -> None:
        self._run = finds_home(settings.finds_dir) / namespace.strip("/") / (settings.run_name or new_run_name())
        self._number = max((int(path.name) for path in self._run.glob("*") if path.name.isdecimal()), default=0)
        self._writer = ThreadPoolExecutor(1, "lists")
        self._writing: Future[None] | None = None
        self._saved_finds: dict[str, Any] = {}
        self._finds_of_scene: dict[str, Any] = {}  # as they were when that was saved
        self._news: set[tuple[int, str, bool]] = set()
        self._finds_due_s = self._scene_due_s = 0.0
        self.problem = ""  # why the last write failed

    @property
    def folder(self) -> Path:
        return self._run / str(self._number)

    def resumed(self, settings: Settings) -> Mission | None:
        """The run's last list, if it has one. Raises InputError if that is damaged."""
        return resumed_mission(self.folder, settings) if self._number and (self.folder / FINDS_FILE).exists() else None

    def start(self, settings: Settings) -> Mission:
        """A new list. It is saved at once, or a respawned node would take up the one before."""
        self._number, mission = self._number + 1, Mission.new(settings)
        mission.tally.expect(topic for sensor in SENSORS for topic in settings.of(sensor).topics)
        self._save_finds(resumable_record(mission), wait_s=_PATIENCE_S)
        return mission

    def keep(self, mission: Mission, now_s: float) -> None:
        """Call this before finds are published: one that was just confirmed or demoted is on disk when it returns."""
        news = mission.finds.headlines()
        urgent, self._news = news != self._news, news
        if not urgent and (now_s < self._finds_due_s or (self._writing and not self._writing.done())):
            return
        self._finds_due_s = now_s + _FINDS_PERIOD_S
        record = resumable_record(mission)
        if record != self._saved_finds or self.problem:
            self._save_finds(record, wait_s=_PATIENCE_S * urgent)
        if record != self._finds_of_scene and (urgent or now_s >= self._scene_due_s):
            self._finds_of_scene, self._scene_due_s = record, now_s + _SCENE_PERIOD_S
            self._submit(_replace, self.folder / SCENE_FILE, Scene.of(mission).write)

    def close(self, mission: Mission) -> None:
        """Save the list whole, and write its report."""
        self._save_finds(resumable_record(mission), wait_s=0)
        self._submit(_replace, self.folder / SCENE_FILE, Scene.of(mission).write)
        self._submit(write_saved_page, self.folder / FINDS_FILE)

    def flush(self) -> None:
        self._writer.shutdown()

    def _save_finds(self, record: dict[str, Any], wait_s: float) -> None:
        self._saved_finds = record
        wait([self._submit(_replace, self.folder / FINDS_FILE, partial(write_finds, record=record))], wait_s)

    def _submit(self, write: Callable[..., Any], path: Path, *arguments: Any) -> "Future[None]":
        def job() -> None:
            try:
                write(path, *arguments)
                self.problem = ""
            except Exception as error:
                self.problem = f"the finds cannot be saved in {path.parent}: {error}"

        self._writing = self._writer.submit(job)
        return self._writing


def _replace(path: Path, write: Callable[[Path], None]) -> None:
    with replacing(path) as draft:
        write(draft)
