"""This module keeps a study's setup and the result of each of its runs on disk, so that the study resumes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from subt_detection.errors import InputError, as_input_error
from subt_detection.formats.atomic import replacing

Result = dict[str, dict[str, float]]


class StudyFolder:
    """A StudyFolder holds `setup.json`, and `runs/NAME/result.json` for each run that is finished."""

    def __init__(self, path: Path, setup: Mapping[str, Any]) -> None:
        """Claims the folder for the setup. Raises InputError if it holds a study of another."""
        self.path = path
        self._migrate()
        setup_file = path / "setup.json"
        if not setup_file.exists():
            _write(setup_file, setup)
        elif (earlier := _read(setup_file)) != json.loads(json.dumps(setup)):
            raise InputError(f"{path} holds a study of {earlier}; give the same, or use a new folder")

    def run_folder(self, name: str) -> Path:
        return self.path / "runs" / name

    def is_finished(self, name: str) -> bool:
        return self._result_file(name).exists()

    def result(self, name: str) -> Result:
        return dict(_read(self._result_file(name)))

    def finish(self, name: str, result: Result) -> None:
        _write(self._result_file(name), result)

    def _result_file(self, name: str) -> Path:
        return self.run_folder(name) / "result.json"

    def _migrate(self) -> None:
        """Unpacks `trials.json`, the one file in which release 0.1 kept ResQNet's study, and leaves it in place."""
        if (self.path / "trials.json").exists() and not (self.path / "setup.json").exists():
            stored = _read(self.path / "trials.json")
            for name, result in stored["trials"].items():
                self.finish(name, result)
            _write(self.path / "setup.json", stored["setup"])


def _read(path: Path) -> Any:
    with as_input_error(f"{path} is damaged"):
        return json.loads(path.read_bytes())


def _write(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1))
