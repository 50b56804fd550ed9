"""From a checkpoint to one ONNX file of standard operators."""

import io
import warnings
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import compose, helper, numpy_helper
from torch import nn
from torch.onnx.symbolic_helper import parse_args
from torch.onnx.utils import register_custom_op_symbolic

from subt_detection.detectors.close_ups import close_ups
from subt_detection.detectors.model import METADATA_KEY, Manifest
from subt_detection.formats.atomic import replacing
from subt_detection.geometry.arrays import Array
from subt_detection.training.checkpoint import Checkpoint
from subt_detection.training.designs import Design

_OPSET = 18  # The first whose ScatterElements takes a maximum, which RoI pooling needs.
_UNTUNED_THRESHOLD = 0.5


def export(checkpoint: Checkpoint, path: Path) -> dict[str, float]:
    """Write the model and return its thresholds, which are those of the checkpoint's validation."""
    design = checkpoint.design
    model = _traced(checkpoint.network, design.example_inputs(), design)
    if checkpoint.judge:
        example = close_ups(np.ones((1, 3), np.float32), np.ones((2, 7)))
        example["priors"] = np.ones((2, len(design.classes)), np.float32)
        model.graph.CopyFrom(_either(model.graph, _traced(checkpoint.judge, example, design).graph))
    thresholds = dict.fromkeys(design.classes, _UNTUNED_THRESHOLD)
    thresholds |= checkpoint.validation.thresholds if checkpoint.validation else {}
    manifest = Manifest(design.kind, list(design.classes), thresholds, design.preprocessing, asdict(checkpoint.recipe))
    helper.set_model_props(model, {METADATA_KEY: manifest.to_json()})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
    return thresholds


def _traced(network: nn.Module, example: dict[str, Array], design: Design) -> onnx.ModelProto:
    file = io.BytesIO()
    free = dict.fromkeys(example, design.free_input_axes) | dict.fromkeys(design.outputs, design.free_output_axes)
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but takes sizes that depend on the data, as the proposals' do.
        warnings.simplefilter("ignore")
        register_custom_op_symbolic("aten::scatter_reduce", _scatter_reduce, _OPSET)
        torch.onnx.export(
            deepcopy(network).cpu().eval(),
            tuple(map(torch.from_numpy, example.values())),
            file,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(design.outputs),
            dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in free.items()},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        node.doc_string = ""  # It holds a traceback, with the paths of the machine that exported.
    return model


def _either(proposer: onnx.GraphProto, judge: onnx.GraphProto) -> onnx.GraphProto:
    """One graph that judges if it is given close-ups, and else proposes. They are cut out between two runs."""
    branches = {}
    for name, graph in (("else_branch", proposer), ("then_branch", judge)):
        branches[name] = compose.add_prefix_graph(graph, f"{name}/", rename_inputs=False)
        del branches[name].input[:]
    nodes = [
        helper.make_node("Size", [judge.input[0].name], ["given"]),
        helper.make_node("Greater", ["given", "none"], ["judging"]),
        helper.make_node("If", ["judging"], [output.name for output in judge.output], **branches),
    ]
    none = numpy_helper.from_array(np.array(0, np.int64), "none")
    return helper.make_graph(nodes, "judged", [*proposer.input, *judge.input], judge.output, [none])


@parse_args("v", "i", "v", "v", "s", "b")
def _scatter_reduce(graph: Any, target: Any, axis: int, index: Any, source: Any, reduce: str, _: bool) -> Any:
    """One operator. torch wraps it in branches for scalars, of whose shapes ONNX Runtime warns at every run."""
    reduction = {"amax": "max", "sum": "add"}[reduce]
    return graph.op("ScatterElements", target, index, source, axis_i=axis, reduction_s=reduction)
