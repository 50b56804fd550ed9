import numpy as np
import onnx
import pytest
import torch

from subt_detection.detectors.model import load_model
from subt_detection.detectors.point_input import down_sample, point_input
from subt_detection.geometry.boxes import rotate_z
from subt_detection.geometry.overlap import iou
from subt_detection.paths import MODELS
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import Settings
from subt_detection.simulation import people
from subt_detection.simulation.lidar import Lidar
from subt_detection.simulation.mesh import cuboid
from subt_detection.simulation.rays import RayCaster
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scan_patterns import SCAN_PATTERNS
from subt_detection.simulation.scene import Scene
from subt_detection.training.checkpoint import Checkpoint
from subt_detection.training.export import export
from subt_detection.training.networks import binned_boxes
from test.training.configs import recipe_with

ORIGIN = np.zeros((1, 3))


@pytest.fixture(scope="module")
def shipped():
    return Checkpoint.load(MODELS / "votenet.safetensors")


@pytest.fixture(scope="module")
def cube(data):
    sample = data[0]
    centre = sample.truth.boxes[sample.truth.counted][0, :3]
    return sample.points[(abs(sample.points - centre) < 2.5).all(axis=1)]


def answer(network, points):
    with torch.no_grad():
        return [one.numpy() for one in network.eval()(*network.tensors(network.inputs([points], ORIGIN)))]


def assert_onnx_matches_torch(path, network, points):
    model = load_model(str(path), "cpu", 1)
    voxel_m, layers = model.manifest.stages[0].preprocessing.values()
    boxes, scores = model.run(point_input([down_sample(points, voxel_m)], ORIGIN, layers), ["boxes", "scores"])
    expected_boxes, expected_scores = answer(network, points)
    # Seeds of nearly equal score may swap places, and a nearly even choice of bin may fall the other way.
    same = abs(boxes[:, None, :3] - expected_boxes[:, :3]).sum(axis=2).argmin(axis=1)
    errors = abs(np.hstack([boxes - expected_boxes[same], scores - expected_scores[same]])).max(axis=1)
    assert len(boxes) == len(expected_boxes)
    assert np.quantile(errors, 0.95) < 2e-3


@pytest.fixture(scope="module")
def exported(tmp_path_factory, shipped):
    export(shipped, path := tmp_path_factory.mktemp("export") / "fresh.onnx")
    return path


@pytest.mark.parametrize("size", [1, 2, 30, None])
def test_the_shipped_and_a_fresh_onnx_match_torch_at_any_size(cube, shipped, exported, size):
    for path in (MODELS / "votenet.onnx", exported):
        assert_onnx_matches_torch(path, shipped.network[0], cube[:size])


def test_the_paper_preset_has_the_papers_levels_and_exports_too(tmp_path):
    torch.manual_seed(0)
    paper = Checkpoint.untrained(recipe_with(network="votenet", preset="paper"))
    points = np.random.default_rng(0).uniform(-2.5, 2.5, (30_000, 3)) * [1, 1, 0.1]
    inputs = paper.network[0].inputs([points], ORIGIN)
    assert len(inputs["positions"]) == 20_000
    assert [inputs[f"groups_{level}"].shape for level in (1, 2, 3, 4)] == [(2048, 64), (1024, 32), (512, 16), (256, 16)]
    export(paper, tmp_path / "paper.onnx")
    assert_onnx_matches_torch(tmp_path / "paper.onnx", paper.network[0], points)


def test_the_shipped_model_is_small_and_standard():
    graph = onnx.load(MODELS / "votenet.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [(one.domain, one.version) for one in graph.opset_import] == [("", 18)]
    assert (MODELS / "votenet.onnx").stat().st_size <= 5e6


def test_shapes_that_minimise_the_loss_decode_to_their_boxes():
    rng = np.random.default_rng(0)
    boxes = torch.from_numpy(rng.uniform([0, 0, 0, 0.1, 0.1, 0.1, -7], [0, 0, 0, 2, 1, 1, 7], (40, 7)))
    bearings = torch.nn.functional.normalize(torch.from_numpy(rng.normal(size=(40, 2))))
    shapes = torch.zeros(40, binned_boxes.SIZE, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.SGD([shapes], 0.2)
    for _ in range(100):
        optimiser.zero_grad()
        binned_boxes.errors(shapes, boxes, bearings).sum().backward()
        optimiser.step()
    decoded = binned_boxes.decode(boxes[:, :3], shapes.detach(), bearings)
    np.testing.assert_allclose(iou(decoded.numpy(), boxes.numpy()).diagonal(), 1, atol=1e-3)


def test_a_batch_gives_each_crop_the_votes_that_it_would_get_alone(cube, shipped):
    network, shift = shipped.network[0].eval(), np.array([14, 0, 0], np.float32)
    clouds, sensors = [cube, rotate_z(cube, 1.0) + shift], np.array([[0, 0, 0], shift])
    with torch.no_grad():
        together = network.vote(network.tensors(network.inputs(clouds, sensors)))
        alone = [
            network.vote(network.tensors(network.inputs([one], at[None])))
            for one, at in zip(clouds, sensors, strict=True)
        ]
    torch.testing.assert_close(together.positions, torch.cat([one.positions for one in alone]), atol=1e-3, rtol=0)


def test_a_person_is_found_once_wherever_the_seams_fall():
    rng, floor = np.random.default_rng(1), cuboid(30, 30, 1).translate(z=-1)
    body = people.lying(rng).rotate(yaw=0.8).translate(3, 1)
    scene = Scene(RayCaster([floor]), RayCaster([floor, body]), np.zeros(2), np.empty((0, 7)), [])
    lidar = Lidar.random(rng, SCAN_PATTERNS["hdl32"], scene, 0.7)
    points = lidar.scan(rng, scene, Rover.random(rng, scene.ground, 0, 0), 0.1).points.reshape(-1, 3)
    settings = Settings(lidar_model="votenet")
    pipeline = Pipeline(settings, load_detectors(settings, ["lidar"]))
    # The cubes are centred on the cloud, so cutting off its back moves them across the body, along both axes.
    for least_m in np.arange(-6, 0, 0.3):
        detections = pipeline.detect_cloud(points[(points[:, :2] > least_m).all(axis=1)], "lidar").detections
        assert [found.label for found in detections] == ["survivor"]
        assert detections[0].centre[:2] == pytest.approx([3, 1], abs=0.25)
