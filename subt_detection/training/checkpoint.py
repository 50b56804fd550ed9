"""Checkpoints, as safetensors: loading one runs no code."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.schema import updated
from subt_detection.training.designs import Design, design_of
from subt_detection.training.networks.judge import Judge
from subt_detection.training.recipe import Recipe

LATEST_FILE, BEST_FILE = "checkpoint.safetensors", "best.safetensors"
_FORMAT = "1"


@dataclass(frozen=True)
class Validation:
    mean_ap: float
    thresholds: dict[str, float]


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    network: nn.Module
    step: int = 0
    # What resuming needs besides: keyed "OPTIMISER/PARAMETER/NAME" by number, and "critic.NAME".
    training_state: dict[str, Tensor] = field(default_factory=dict)
    validation: Validation | None = None

    @classmethod
    def untrained(cls, recipe: Recipe) -> "Checkpoint":
        return cls(recipe, design_of(recipe.training).build())

    @property
    def design(self) -> Design:
        return design_of(self.recipe.training)

    @property
    def judge(self) -> Judge | None:
        return getattr(self.network, "judge", None)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safe_open(path, "pt") as file:
                metadata, tensors = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise InputError(f"{path} is no checkpoint: {error}") from error
        if metadata.get("subt_detection") != _FORMAT:
            raise InputError(f"{path} is no checkpoint of subt_detection in format {_FORMAT}")
        fresh = cls.untrained(updated(Recipe(), json.loads(metadata["recipe"])))
        fresh.network.load_state_dict({name: tensors.pop(name) for name in fresh.network.state_dict()})
        validation = Validation(**json.loads(metadata["validation"])) if "validation" in metadata else None
        return cls(fresh.recipe, fresh.network, int(metadata["step"]), tensors, validation)

    def save(self, path: Path) -> None:
        tensors = self.network.state_dict() | self.training_state
        metadata = {"subt_detection": _FORMAT, "recipe": json.dumps(asdict(self.recipe)), "step": str(self.step)}
        if self.validation:
            metadata["validation"] = json.dumps(asdict(self.validation))
        with replacing(path) as draft:
            draft.write_bytes(save({name: tensor.contiguous() for name, tensor in tensors.items()}, metadata))


def flattened_state(optimisers: Sequence[Optimizer]) -> dict[str, Tensor]:
    return {
        f"{number}/{parameter}/{name}": tensor
        for number, optimiser in enumerate(optimisers)
        for parameter, state in optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }


def restore_state(optimisers: Sequence[Optimizer], flattened: dict[str, Tensor]) -> None:
    states: list[dict[int, dict[str, Tensor]]] = [{} for _ in optimisers]
    for key, tensor in flattened.items():
        if key[0].isdigit():
            number, parameter, name = key.split("/")
            states[int(number)].setdefault(int(parameter), {})[name] = tensor
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
