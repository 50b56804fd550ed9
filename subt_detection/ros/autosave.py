"""This module keeps a live node's missions on disk, as HOME/[NAMESPACE/]RUN/NUMBER/finds.json. None is ever deleted."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

from subt_detection.errors import as_input_error
from subt_detection.formats.atomic import replacing
from subt_detection.paths import new_run_name
from subt_detection.report.page import write_saved_page
from subt_detection.settings import SENSORS, Settings
from subt_detection.tracking.finds_file import (
    FINDS_FILE,
    Record,
    decode_mission,
    encode_mission,
    finds_home,
    read_finds,
    write_finds,
)
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.scene_file import SCENE_FILE, SavedScene

_FINDS_PERIOD_S, _SCENE_PERIOD_S = 2.0, 30.0  # The scene is large, and a rover's flash wears.
_PATIENCE_S = 1.0  # for a disk that stalls


class RunStore:
    """A RunStore saves the missions of one run. It writes in a thread, so a slow disk cannot hold up detection."""

    def __init__(self, settings: Settings, namespace: str) -> None:
        self._run = finds_home(settings.finds_dir) / namespace.strip("/") / (settings.run_name or new_run_name())
        self._number = max((int(path.name) for path in self._run.glob("*") if path.name.isdecimal()), default=0)
        self._writer = ThreadPoolExecutor(1, "autosave")
        self._writing: Future[None] | None = None
        self._saved_finds: Record = {}
        self._finds_of_scene: Record = {}  # as they were when that was saved
        self._news: set[tuple[int, str, bool]] = set()
        self._finds_due_s = self._scene_due_s = 0.0
        self.problem = ""  # why the last write failed

    @property
    def folder(self) -> Path:
        return self._run / str(self._number)

    def load(self, settings: Settings) -> Mission | None:
        """Returns the run's last mission, if it has one. Raises InputError if that is damaged."""
        path = self.folder / FINDS_FILE
        if not self._number or not path.exists():
            return None
        record, scene = read_finds(path), SavedScene.read(self.folder / SCENE_FILE)
        with as_input_error(f"{path} cannot be resumed"):
            return decode_mission(record, scene, settings)

    def start(self, settings: Settings) -> Mission:
        """Returns a new mission. It is saved at once, or a respawned node would resume the one before."""
        self._number, mission = self._number + 1, Mission.new(settings)
        mission.tally.expect(topic for sensor in SENSORS for topic in settings.of(sensor).topics)
        self._save_finds(encode_mission(mission), wait_s=_PATIENCE_S)
        return mission

    def autosave(self, mission: Mission, now_s: float) -> None:
        """Saves what is due. A find that was just confirmed or demoted is on disk when this returns."""
        news = mission.finds.headlines()
        urgent, self._news = news != self._news, news
        if not urgent and (now_s < self._finds_due_s or (self._writing and not self._writing.done())):
            return
        self._finds_due_s = now_s + _FINDS_PERIOD_S
        record = encode_mission(mission)
        if record != self._saved_finds or self.problem:
            self._save_finds(record, wait_s=_PATIENCE_S * urgent)
        if record != self._finds_of_scene and (urgent or now_s >= self._scene_due_s):
            self._finds_of_scene, self._scene_due_s = record, now_s + _SCENE_PERIOD_S
            self._submit(_replace, self.folder / SCENE_FILE, SavedScene.of(mission).write)

    def close(self, mission: Mission) -> None:
        """Saves the mission whole, and writes its report."""
        self._save_finds(encode_mission(mission), wait_s=0)
        self._submit(_replace, self.folder / SCENE_FILE, SavedScene.of(mission).write)
        self._submit(write_saved_page, self.folder / FINDS_FILE)

    def flush(self) -> None:
        self._writer.shutdown()

    def _save_finds(self, record: Record, wait_s: float) -> None:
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
