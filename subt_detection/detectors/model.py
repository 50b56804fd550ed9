"""This module loads and runs a model: one ONNX file, with all that is needed to run it in its metadata."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnxruntime

from subt_detection.detectors.manifest import METADATA_KEY, Manifest, decode_manifest
from subt_detection.detectors.session import open_session
from subt_detection.errors import InputError, as_input_error
from subt_detection.geometry.arrays import Array
from subt_detection.limits import MODEL_BYTES, check_limit
from subt_detection.paths import model_file

_TYPES = {"tensor(float)": np.float32, "tensor(int32)": np.int32}


@dataclass(frozen=True)
class Model:
    """A Model is an ONNX Runtime session with its manifest."""

    session: onnxruntime.InferenceSession
    manifest: Manifest

    @property
    def provider(self) -> str:
        """Returns the execution provider that ONNX Runtime really took."""
        return str(self.session.get_providers()[0])

    def run(self, arrays: dict[str, Array], outputs: list[str], stage: int = 0) -> list[Array]:
        """Returns the outputs of one stage. Raises InputError unless the arrays hold every input of that stage."""
        inputs = self.manifest.stages[stage].inputs
        if missing := [name for name in inputs if name not in arrays]:
            raise InputError(f"the model failed: it needs the input {', '.join(missing)}, which this release lacks")
        feed = self._placeholders | {graph_name: arrays[name] for name, graph_name in inputs.items()}
        with as_input_error("the model failed"):
            results: list[Array] = self.session.run(outputs, feed)
        if not all(np.isfinite(result).all() for result in results):  # No score would pass, and nothing be found.
            raise InputError("the model failed: it gave numbers that are not finite")
        return results

    @cached_property
    def _placeholders(self) -> dict[str, Array]:
        """Returns an empty array for every stage's inputs. The graph skips a stage whose inputs are empty."""
        names = {name for stage in self.manifest.stages for name in stage.inputs.values()}
        return {
            one.name: np.empty([size if isinstance(size, int) else 0 for size in one.shape], _TYPES[one.type])
            for one in self.session.get_inputs()
            if one.name in names
        }


def load_model(name: str, device: str, threads: int) -> Model:
    """Returns a shipped model by its name, or any by its path. `device` is auto, cpu or cuda."""
    path = model_file(name, ".onnx")
    check_limit(path.stat().st_size, MODEL_BYTES, str(path), "bytes")
    session = open_session(path, device, threads)
    metadata = session.get_modelmeta().custom_metadata_map
    if METADATA_KEY not in metadata:
        raise InputError(f"{path} lacks this package's metadata; write it with 'subt-detection export'")
    graph_inputs = [one.name for one in session.get_inputs()]
    with as_input_error(f"the metadata of {path} is damaged"):
        return Model(session, decode_manifest(metadata[METADATA_KEY], graph_inputs, str(path)))
