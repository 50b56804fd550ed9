"""The data that is installed inside the package, where both pip and colcon put it; and the names of runs."""

import os
import time
from importlib.resources import files
from pathlib import Path

MODELS = Path(str(files("subt_detection") / "models"))
DEMO_BAG = Path(str(files("subt_detection") / "demo"))


def new_run_name() -> str:
    """A rover without a clock battery starts at the same time every day, hence the random part."""
    return f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.urandom(3).hex()}"
