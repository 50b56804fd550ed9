"""This module finds the data that pip and colcon install inside the package, and names runs."""

import os
import time
from importlib.resources import files
from pathlib import Path

from subt_detection.errors import InputError

MODELS = Path(str(files("subt_detection") / "models"))
DEMO_BAG = Path(str(files("subt_detection") / "demo"))


def model_names(setting: str) -> list[str]:
    """Returns the names or paths in a model setting, which commas part unless the whole of it is a file's path."""
    return [setting] if Path(setting).expanduser().is_file() else [name.strip() for name in setting.split(",")]


def model_file(name: str, suffix: str) -> Path:
    """Returns a shipped model's file with that suffix by its name, or any model's by its path."""
    shipped = {path.stem: path for path in sorted(MODELS.glob(f"*{suffix}"))}
    if not (path := shipped.get(name, Path(name).expanduser())).is_file():
        raise InputError(f"the model '{name}' is neither a file nor a shipped one ({', '.join(shipped)})")
    return path


def new_run_name() -> str:
    """Returns the time and a random part, as a rover without a clock battery starts at the same time every day."""
    return f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.urandom(3).hex()}"
