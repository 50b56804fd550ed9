"""These tests load the parameter files in config/."""

import re
from dataclasses import fields
from pathlib import Path

import yaml

from subt_detection.settings import Settings, read_settings

CONFIG = Path(__file__).parents[1] / "config"


def parameters(path):
    return yaml.safe_load(path.read_text())["/**"]["ros__parameters"]


def test_the_default_file_pins_no_default_that_could_change():
    assert parameters(CONFIG / "detection.yaml") == {"run_name": ""}


def test_uncommented_it_gives_every_default(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text(re.sub(r"(?m)^    # ", "    ", (CONFIG / "detection.yaml").read_text()))
    assert list(parameters(path)) == [field.name for field in fields(Settings)]
    assert read_settings(path) == Settings()
