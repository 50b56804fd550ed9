"""From a checkpoint to one ONNX file of standard operators."""

import io
import warnings
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import torch
from torch.onnx.symbolic_helper import parse_args
from torch.onnx.utils import register_custom_op_symbolic

from subt_detection.detectors.model import METADATA_KEY, Manifest
from subt_detection.errors import InputError
from subt_detection.formats.atomic import replacing
from subt_detection.pipeline.settings import Settings
from subt_detection.training.checkpoint import Checkpoint, Validation
from subt_detection.training.dataset import DataSet
from subt_detection.training.evaluation import Curve, best_thresholds, evaluate, mean_ap, with_artifacts

_OPSET = 18  # The first whose ScatterElements takes a maximum, which RoI pooling needs.
_UNTUNED_THRESHOLD = 0.5


def export(checkpoint: Checkpoint, path: Path) -> dict[str, float]:
    """Write the model and return its thresholds, which are those of the checkpoint's validation."""
    graph, design = _traced(checkpoint), checkpoint.design
    thresholds = dict.fromkeys(design.classes, _UNTUNED_THRESHOLD)
    thresholds |= checkpoint.validation.thresholds if checkpoint.validation else {}
    manifest = Manifest(design.kind, list(design.classes), thresholds, design.preprocessing, asdict(checkpoint.recipe))
    onnx.helper.set_model_props(graph, {METADATA_KEY: manifest.to_json()})
    with replacing(path) as draft:
        draft.write_bytes(graph.SerializeToString())
    return thresholds


def curves_of(checkpoint: Checkpoint, data: DataSet) -> dict[str, Curve]:
    """Of the exported model, as `detect` would run it."""
    with TemporaryDirectory() as folder:
        export(checkpoint, path := Path(folder, "model.onnx"))
        settings = Settings(lidar_model=str(path), rgbd_model=str(path), threads=min(torch.get_num_threads(), 8))
        return evaluate(data, settings, checkpoint.design.sensor)


def validated(checkpoint: Checkpoint, data: DataSet) -> Checkpoint:
    """With its mAP on that data, and the thresholds of the best F1 there."""
    if not with_artifacts(curves := curves_of(checkpoint, data)):
        raise InputError(f"the validation clouds have no {' or '.join(data.classes)} with enough points to be counted")
    return replace(checkpoint, validation=Validation(mean_ap(curves), best_thresholds(curves)))


def _traced(checkpoint: Checkpoint) -> onnx.ModelProto:
    design, file = checkpoint.design, io.BytesIO()
    example = design.example_inputs()
    free = dict.fromkeys(example, design.free_input_axes) | dict.fromkeys(design.outputs, design.free_output_axes)
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but takes sizes that depend on the data, as the proposals' do.
        warnings.simplefilter("ignore")
        register_custom_op_symbolic("aten::scatter_reduce", _scatter_reduce, _OPSET)
        torch.onnx.export(
            deepcopy(checkpoint.network).cpu().eval(),
            tuple(map(torch.from_numpy, example.values())),
            file,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(design.outputs),
            dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in free.items()},
            opset_version=_OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    for node in graph.graph.node:
        node.doc_string = ""  # It holds a traceback, with the paths of the machine that exported.
    return graph


@parse_args("v", "i", "v", "v", "s", "b")
def _scatter_reduce(graph: Any, target: Any, axis: int, index: Any, source: Any, reduce: str, _: bool) -> Any:
    """One operator. torch wraps it in branches for scalars, of whose shapes ONNX Runtime warns at every run."""
    reduction = {"amax": "max", "sum": "add"}[reduce]
    return graph.op("ScatterElements", target, index, source, axis_i=axis, reduction_s=reduction)
