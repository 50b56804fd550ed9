"""This test goes from a bag to a model with a new class, by the commands of docs/your_own_data.md."""

import json

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.formats.bag_writer import write_bag
from subt_detection.geometry.boxes import enclosing
from subt_detection.simulation.backpacks import backpack
from subt_detection.simulation.drive import recorded
from subt_detection.simulation.lidar import Lidar
from subt_detection.simulation.mesh import cuboid, revolve
from subt_detection.simulation.rays import RayCaster
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scan_patterns import SCAN_PATTERNS
from subt_detection.simulation.scene import Scene
from test.samples import labelcloud_box, save_as_labelcloud

HELMET = revolve([(0.2, 0), (0.15, 0.02), (0.14, 0.1), (0.1, 0.18), (0.04, 0.22)])


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def drive(folder, seed, helmets, backpacks):
    rng, floor = np.random.default_rng(seed), cuboid(30, 30, 1).translate(z=-1)
    meshes = [HELMET.translate(*at) for at in helmets] + [backpack(rng).translate(*at) for at in backpacks]
    scene = Scene(RayCaster([floor]), RayCaster([floor, *meshes]), np.zeros(1 + len(meshes)), np.empty((0, 7)), [])
    rover, lidar = Rover.random(rng, scene.ground, 0, 1), Lidar.random(rng, SCAN_PATTERNS["vlp16"], scene, 0.5)
    write_bag(folder, recorded(rng, scene, rover, 2.1, lidar, None))
    return folder


def draw_helmets_in_one_window(folder, helmets):
    """Draws them as a user would in labelCloud, and deletes what the model took them for."""
    origin = np.array(json.loads((folder / "windows.json").read_text())["windows"]["00002"]["pose"])[:3, 3]
    boxes = [enclosing(HELMET.translate(*at).vertices, 0) - [*origin, 0, 0, 0, 0] for at in helmets]
    kept = [
        one
        for one in json.loads((folder / "labels/00002.json").read_text())["objects"]
        if all(np.linalg.norm(box[:3] - list(one["centroid"].values())) > 0.5 for box in boxes)
    ]
    save_as_labelcloud(
        folder / "labels/00002.json", kept + [labelcloud_box("Helmet", *box[:3], box[3:6]) for box in boxes]
    )


def confirmed(bag, model, out):
    run("detect", bag, "--model", model, "--out", out)
    finds = json.loads((out / "finds.json").read_text())["finds"]
    return {find["label"]: find["center"][:2] for find in finds if find["confirmed"]}


@pytest.mark.parametrize("network", ["parta2", "votenet"])
def test_a_model_learns_a_new_class_from_boxes_drawn_once(tmp_path, capsys, network):
    helmets = {"taught": [(3.5, 2), (4, -1.5), (1, -2.8)], "held_out": [(4, 1.3)]}
    for seed, (name, places) in enumerate(helmets.items()):
        bag = drive(tmp_path / f"{name}_bag", seed, places, [(0.5, 3)])
        run("extract", bag, "--out", tmp_path / name, "--every", 0.4, "--class", "helmet", "--model", network)
        draw_helmets_in_one_window(tmp_path / name, places)
    run("extract", drive(tmp_path / "empty_bag", 2, [], []), "--out", tmp_path / "empty", "--negatives")

    capsys.readouterr()
    run("inspect", tmp_path / "taught", "--out", tmp_path / "pictures", "--pictures", 1)
    rows = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines()}
    assert (rows["Clouds:"][0], rows["helmet"][0], rows["backpack"][0]) == ("5,", "15", "5")
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("pictures/*")] == [b"PNG"]

    small = "training: {crops: 4, mined_crops: 0, crop_m: 2, learning_rate: 0.002, judge_batch: 24}"
    (tmp_path / "small.yaml").write_text(small)
    real, model = ["--real", tmp_path / "taught", tmp_path / "empty"], tmp_path / "mine.onnx"
    run(
        "train",
        *real,
        "--from",
        network,
        "--recipe",
        tmp_path / "small.yaml",
        "--steps",
        300,
        "--out",
        tmp_path / "run",
    )
    run("export", tmp_path / "run/best.safetensors", "--out", model)
    run("evaluate", tmp_path / "held_out", "--model", model, "--against", network, "--out", tmp_path / "run")
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["classes"]["helmet"]["ap"] > 0.9
    assert "helmet" not in metrics["against"]["classes"]
    finds = confirmed(bag, model, tmp_path / "found")
    assert finds == {"helmet": pytest.approx([4, 1.3], abs=0.1), "backpack": pytest.approx([0.5, 3], abs=0.15)}
