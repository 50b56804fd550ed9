"""Where a run starts: at its own last checkpoint, at another model's weights, or at random ones."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from subt_detection.errors import InputError
from subt_detection.paths import model_file
from subt_detection.schema import updated
from subt_detection.training.checkpoint import BEST_FILE, LATEST_FILE, Checkpoint
from subt_detection.training.recipe import Recipe, Training

_FINE_TUNING = {"steps": 1000, "learning_rate": 0.0005}
_KEPT_IN_FINE_TUNING = ("network", "preset", "classes", "crops", "mined_crops", "crop_m", "augmentations")
# It samples a fixed number of points, so a crop must have a cube's area, and a whole cloud cannot be mined.
_PAPER_VOTENET = {"crops": 8, "crop_m": 5.6, "mined_crops": 0}
_CLASSES_FIRST = ("parta2",)  # in their output layers; else a tensor's classes are its last rows or columns


def read_weights(name: str) -> Checkpoint:
    """A shipped model's by its name, or any checkpoint by its path; for an .onnx file, the one beside it."""
    return Checkpoint.load(model_file(re.sub(r"\.onnx$", ".safetensors", name), ".safetensors"))


def planned(asked: Mapping[str, Any], weights: Checkpoint | None) -> Training:
    """What was asked for, over the defaults that suit the network and its start."""
    if weights:
        kept = {name: asdict(weights.recipe.training)[name] for name in _KEPT_IN_FINE_TUNING}
        if weights.recipe.training.whole_windows:  # They are too much for a CPU.
            kept |= {name: getattr(Training, name) for name in ("crops", "mined_crops", "crop_m")}
        return updated(updated(Training(), kept | _FINE_TUNING), asked)
    plan = updated(Training(), asked)
    return updated(plan, {**_PAPER_VOTENET, **asked}) if (plan.network, plan.preset) == ("votenet", "paper") else plan


def starting_point(folder: Path, recipe: Recipe, weights: Checkpoint | None = None) -> Checkpoint:
    stored = {path: Checkpoint.load(path) for path in (folder / LATEST_FILE, folder / BEST_FILE) if path.exists()}
    for path, checkpoint in stored.items():
        before, now = asdict(checkpoint.recipe.training), asdict(recipe.training)
        if others := ", ".join(f"{name} {value}" for name, value in before.items() if value != now[name]):
            raise InputError(f"{path} is of another recipe, with {others}; give that one to resume, or a new folder")
    if folder / LATEST_FILE in stored:
        return stored[folder / LATEST_FILE]
    torch.manual_seed(recipe.training.seed)
    fresh = Checkpoint.untrained(recipe)
    return _taken_over(weights, fresh) if weights else fresh


def _taken_over(earlier: Checkpoint, fresh: Checkpoint) -> Checkpoint:
    """The earlier weights. A new class starts as the first does, but a little less likely.

    From random outputs, it would take long to outscore the class that its objects passed for.
    """
    plan, known = earlier.recipe.training, len(earlier.design.classes)
    if (plan.network, plan.preset) != (fresh.recipe.training.network, fresh.recipe.training.preset):
        raise InputError(
            f"the weights are of the network '{plan.network}' in the preset '{plan.preset}', unlike the recipe"
        )
    if fresh.design.classes[:known] != earlier.design.classes:
        raise InputError(f"the recipe's classes must start with those of the weights: {', '.join(plan.classes)}")
    state = fresh.network.state_dict()
    for name, old in earlier.network.state_dict().items():
        if old.shape != state[name].shape:
            axis = int(len(old) == len(state[name]))
            at = known if plan.network in _CLASSES_FIRST and "output" in name else old.shape[axis]
            added = state[name].narrow(axis, at, len(fresh.design.classes) - known)
            if "output" in name:
                added = old.narrow(axis, at - known, 1).expand_as(added) - float(name.endswith("bias"))
            before, after = old.tensor_split([at], axis)
            old = torch.cat([before, added, after], axis)
        state[name] = old
    fresh.network.load_state_dict(state)
    return fresh
