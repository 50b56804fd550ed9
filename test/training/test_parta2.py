from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.detectors.model import load_model
from subt_detection.detectors.voxel_input import voxel_input
from subt_detection.geometry.overlap import iou
from subt_detection.paths import MODELS
from subt_detection.training.checkpoint import Checkpoint
from subt_detection.training.export import export
from subt_detection.training.networks import box_code
from subt_detection.training.networks.part_aggregation import roi_members
from subt_detection.training.recipe import Recipe
from test.samples import box
from test.training.configs import recipe_with


def test_box_codes_and_residuals_give_the_box_back():
    limits = [-1] * 3 + [0.2] * 3 + [-7], [1] * 3 + [2] * 3 + [7]
    boxes, proposals = torch.from_numpy(np.random.default_rng(0).uniform(*limits, (2, 50, 7)))
    for back in (
        box_code.decode(box_code.encode(boxes)),
        box_code.apply_residuals(proposals, box_code.residuals(boxes, proposals)),
    ):
        np.testing.assert_allclose(iou(back.numpy(), boxes.numpy()).diagonal(), 1, atol=1e-6)


def test_a_roi_pools_its_voxels_and_a_margin_in_its_own_frame():
    rois = torch.tensor(np.array([box(9), box(1, size=(2, 0.4, 1), yaw=np.pi / 2)]))
    positions = torch.tensor([[1, 1.1, 0], [1, 1.3, 0], [1.5, 0, 0], [1.3, 0, 0.5], [1, 0, 0.8]], dtype=torch.float64)
    roi, voxel, local = roi_members(positions, rois)
    assert (roi.tolist(), voxel.tolist()) == ([1, 1], [0, 3])
    np.testing.assert_allclose(local, [[1.1, 0, 0], [0, -0.3, 0.5]], atol=1e-9)


def test_a_large_object_does_not_crowd_out_a_small_one():
    centres = torch.tensor([[0.0, 0, 0]] * 20_000 + [[3.0, 0, 0]] * 100)
    logits = torch.tensor([[-9.0, -9, 5]] * 20_000 + [[-9.0, 1, -9]] * 100)
    seeds = SimpleNamespace(logits=logits, codes=torch.nn.functional.pad(centres, (0, 4)), bearings=centres[:, :2])
    boxes, scores = Checkpoint.untrained(Recipe()).network[0].propose(seeds)
    assert boxes[:, 0].tolist() == pytest.approx([0, 3])
    assert scores.argmax(1).tolist() == [2, 1]


def assert_onnx_matches_torch(path, network, points):
    model = load_model(str(path), "cpu", 1)
    inputs = voxel_input([points], np.zeros((1, 3)), **model.manifest.stages[0].preprocessing)
    boxes, scores = model.run(inputs, ["boxes", "scores"])
    with torch.no_grad():
        expected_boxes, expected_scores = network.eval()(*network.tensors(inputs))
    np.testing.assert_allclose(scores, expected_scores, atol=2e-3)
    np.testing.assert_allclose(boxes, expected_boxes, atol=2e-3)


@pytest.fixture(scope="module")
def shipped():
    return Checkpoint.load(MODELS / "parta2.safetensors")


@pytest.fixture(scope="module")
def exported(tmp_path_factory, shipped):
    path = tmp_path_factory.mktemp("export") / "fresh.onnx"
    export(shipped, path)
    return path


@pytest.mark.parametrize("size", [1, 30, 3000, None])
def test_the_shipped_and_a_fresh_onnx_match_torch_at_any_size(data_folder, shipped, exported, size):
    points = DataSet.read([data_folder], ARTIFACTS)[0].points[:size]
    for path in (MODELS / "parta2.onnx", exported):
        assert_onnx_matches_torch(path, shipped.network[0], points)


def test_the_paper_preset_exports_too(data_folder, tmp_path):
    torch.manual_seed(0)
    paper = Checkpoint.untrained(recipe_with(preset="paper"))
    torch.nn.init.normal_(paper.network[0].aggregation.output.weight, std=0.02)
    export(paper, tmp_path / "paper.onnx")
    assert_onnx_matches_torch(
        tmp_path / "paper.onnx", paper.network[0], DataSet.read([data_folder], ARTIFACTS)[0].points[:2000]
    )


def test_the_graph_has_standard_operators_only(exported):
    graph = onnx.load(exported)
    onnx.checker.check_model(graph, full_check=True)
    assert [(one.domain, one.version) for one in graph.opset_import] == [("", 18)]
