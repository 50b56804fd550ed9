"""A model file: one ONNX graph, with all that is needed to run it in its metadata."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime

from subt_detection.detectors.session import open_session
from subt_detection.errors import InputError, as_input_error
from subt_detection.geometry.arrays import Array
from subt_detection.limits import MODEL_BYTES, check_limit
from subt_detection.paths import model_file

METADATA_KEY = "subt_detection"
_FORMAT = 1
_TYPES = {"tensor(float)": np.float32, "tensor(int32)": np.int32}


@dataclass(frozen=True)
class Manifest:
    kind: str
    classes: list[str]
    thresholds: dict[str, float]  # of each class: the least score that is reported by default
    preprocessing: dict[str, Any]
    recipe: dict[str, Any]  # with its seeds

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, **asdict(self)})


@dataclass(frozen=True)
class Model:
    session: onnxruntime.InferenceSession
    manifest: Manifest

    @property
    def provider(self) -> str:
        """The one that ONNX Runtime really took."""
        return str(self.session.get_providers()[0])

    @cached_property
    def inputs(self) -> dict[str, Array]:
        """An empty array for each."""
        return {
            used.name: np.empty([size if isinstance(size, int) else 0 for size in used.shape], _TYPES[used.type])
            for used in self.session.get_inputs()
        }

    def run(self, arrays: dict[str, Array], outputs: list[str]) -> list[Array]:
        """The graph takes those of the arrays that it needs. A part of it whose inputs are left out does not run."""
        with as_input_error("the model failed"):
            answers = self.session.run(outputs, {name: arrays.get(name, empty) for name, empty in self.inputs.items()})
        if not all(np.isfinite(answer).all() for answer in answers):  # No score would pass, and nothing be found.
            raise InputError("the model failed: it gave numbers that are not finite")
        return answers


def load_model(name: str, device: str, threads: int) -> Model:
    """A shipped model by its name, or any by its path. `device` is auto, cpu or cuda."""
    path = model_file(name, ".onnx")
    check_limit(path.stat().st_size, MODEL_BYTES, str(path), "bytes")
    session = open_session(path, device, threads)
    fields = json.loads(session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "{}"))
    if "format" not in fields:
        raise InputError(f"{path} lacks this package's metadata; write it with 'subt-detection export'")
    if (found := fields.pop("format")) != _FORMAT:
        raise InputError(f"{path} has model format {found}, and this release reads {_FORMAT}; upgrade subt_detection")
    return Model(session, Manifest(**fields))
