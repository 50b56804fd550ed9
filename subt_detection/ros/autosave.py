"""This module keeps a live node's missions on disk, as HOME/[NAMESPACE/]RUN/NUMBER/finds.json. None is ever deleted."""

import fcntl
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.atomic import replacing
from subt_detection.paths import new_run_name
from subt_detection.report.page import PAGE_FILE, write_saved_page
from subt_detection.settings import SENSORS, Settings
from subt_detection.tracking.find import Headline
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
        wanted = finds_home(settings.finds_dir) / namespace.strip("/") / (settings.run_name or new_run_name())
        self._run, self._lock = _claim(wanted)
        self.warning = f"another node has the run '{wanted.name}', so this one's is '{self._run.name}'" * (
            self._run != wanted
        )
        self._number = max((int(path.name) for path in self._run.glob("*") if path.name.isdecimal()), default=0)
        self._writer = ThreadPoolExecutor(1, "autosave")
        self._writing: Future[None] | None = None
        self._saved_finds: Record = {}
        self._finds_of_scene: Record = {}  # as they were when that was saved
        self._news: tuple[set[Headline], int] = set(), 0
        self._finds_due_s = self._scene_due_s = 0.0
        self._failures: dict[str, str] = {}  # why the last write failed, by the file's name

    @property
    def problem(self) -> str:
        """Returns why a file could not be saved, until that same file has been. Any thread may ask."""
        return "; ".join(self._failures.copy().values())

    @property
    def folder(self) -> Path:
        return self._run / str(self._number)

    def load(self, settings: Settings) -> Mission | None:
        """Returns the run's last mission, if it has one. Raises InputError if its finds are damaged."""
        path = self.folder / FINDS_FILE
        if not self._number or not path.exists():
            return None
        record, scene, damage = read_finds(path), SavedScene(), ""
        try:
            scene = SavedScene.read(self.folder / SCENE_FILE)
        except InputError as error:
            damage = f"{error}; the finds are whole, but their points and the map up to here are lost"
            with suppress(OSError):
                (self.folder / SCENE_FILE).replace(self.folder / f"damaged_{SCENE_FILE}")
        with as_input_error(f"{path} cannot be resumed"):
            mission = decode_mission(record, scene, settings)
        if damage:
            mission.tally.note(damage)
        return mission

    def start(self, settings: Settings) -> Mission:
        """Returns a new mission. It is saved at once, or a respawned node would resume the one before."""
        self._number, mission = self._number + 1, Mission.new(settings)
        mission.tally.expect(topic for sensor in SENSORS for topic in settings.of(sensor).topics)
        self._save_finds(encode_mission(mission), wait_s=_PATIENCE_S)
        return mission

    def autosave(self, mission: Mission, now_s: float) -> None:
        """Saves what is due. News of a find, such as a confirmation or a verdict, is on disk when this returns."""
        news = mission.finds.headlines(), mission.alignment.odom_frames  # Both files must be of one odometry frame.
        urgent, self._news = news != self._news, news
        if not urgent and (now_s < self._finds_due_s or (self._writing and not self._writing.done())):
            return
        self._finds_due_s = now_s + _FINDS_PERIOD_S
        record = encode_mission(mission)
        if record != self._saved_finds or FINDS_FILE in self._failures:
            self._save_finds(record, wait_s=_PATIENCE_S * urgent)
        is_scene_stale = record != self._finds_of_scene or SCENE_FILE in self._failures
        if is_scene_stale and (urgent or now_s >= self._scene_due_s):
            self._finds_of_scene, self._scene_due_s = record, now_s + _SCENE_PERIOD_S
            self._submit(_replace, self.folder / SCENE_FILE, SavedScene.of(mission).write)

    def close(self, mission: Mission) -> None:
        """Saves the mission whole, and writes its report."""
        self._save_finds(encode_mission(mission), wait_s=0)
        self._submit(_replace, self.folder / SCENE_FILE, SavedScene.of(mission).write)
        self._submit(partial(write_saved_page, [self.folder / FINDS_FILE]), self.folder / PAGE_FILE)

    def flush(self) -> None:
        """Waits for the last write, and gives the run up."""
        self._writer.shutdown()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _save_finds(self, record: Record, wait_s: float) -> None:
        self._saved_finds = record
        wait([self._submit(_replace, self.folder / FINDS_FILE, partial(write_finds, record=record))], wait_s)

    def _submit(self, write: Callable[..., Any], path: Path, *arguments: Any) -> "Future[None]":
        def job() -> None:
            try:
                write(path, *arguments)
                self._failures.pop(path.name, None)
            except Exception as error:
                what = "the finds" if path.name == FINDS_FILE else path.name
                self._failures[path.name] = f"{what} cannot be saved in {path.parent}: {error}"

        self._writing = self._writer.submit(job)
        return self._writing


def _claim(run: Path) -> tuple[Path, int | None]:
    """Returns the run's folder, or the first of NAME_2, NAME_3... that no other node holds, and the lock on it.

    The lock ends with its process, however that ends.
    """
    for number in count(1):
        folder = run if number == 1 else run.with_name(f"{run.name}_{number}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = os.open(folder, os.O_RDONLY)
        except OSError:  # The first write will say why.
            break
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            continue
        except OSError:  # Some network file systems have no locks.
            pass
        return folder, lock
    return folder, None


def _replace(path: Path, write: Callable[[Path], None]) -> None:
    with replacing(path) as draft:
        write(draft)
