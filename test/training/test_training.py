import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from subt_detection.cli.main import main
from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.labels import Labels
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.errors import InputError
from subt_detection.evaluation.average_precision import mean_ap
from subt_detection.training.checkpoint import BEST_FILE, LATEST_FILE, Checkpoint
from subt_detection.training.data.sources import Sources
from subt_detection.training.export import export
from subt_detection.training.loop import fit as fitting
from subt_detection.training.loop.fit import VALIDATION_MAP, fit
from subt_detection.training.loop.muon import Muon
from subt_detection.training.starting_point import read_weights, starting_point
from subt_detection.training.validation import evaluate_checkpoint
from test.training.configs import recipe_with


def short(**changes):
    return recipe_with(**{"steps": 4, "crops": 2, "mined_crops": 1} | changes)


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def weights_of(path):
    checkpoint = Checkpoint.load(path)
    return checkpoint.network.state_dict(prefix="network.") | checkpoint.training_state


@pytest.mark.parametrize(("network", "enough"), [("parta2", 150), ("votenet", 300)])
def test_a_short_run_learns_its_own_clouds(demo_folder, tmp_path, network, enough):
    recipe, scores = tmp_path / "recipe.yaml", []
    recipe.write_text("training: {crops: 4, mined_crops: 0, crop_m: 2.4, learning_rate: 0.01, judge_batch: 16}")
    for steps in (1, enough):
        out = tmp_path / str(steps)
        run("train", demo_folder, "--recipe", recipe, "--network", network, "--steps", steps, "--out", out)
        run("export", out / "best.safetensors", "--out", out / "a.onnx", "--validation", demo_folder)
        run("evaluate", demo_folder, "--model", out / "a.onnx", "--out", out)
        scores.append(json.loads((out / "metrics.json").read_text()))
    assert scores[0]["map"] < 0.05
    assert min(row["ap"] for row in scores[1]["classes"].values()) > 0.3
    assert any(row["threshold"] != 0.5 for row in scores[1]["classes"].values())
    assert (out / "precision_recall.png").read_bytes().startswith(b"\x89PNG")
    curves = EventAccumulator(str(out / "curves")).Reload()
    assert [point.step for point in curves.Scalars("votes")] == list(range(1, enough + 1))


@pytest.mark.parametrize(
    ("changes", "saved_step"),
    [({"judge_batch": 8}, 2), ({"network": "votenet", "method": "at_as"}, 2), ({"steps": 1, "judge_share": 3}, 3)],
    ids=["in the first of two stages", "with a critic", "in the second stage"],
)
def test_a_resumed_run_ends_as_an_unbroken_one(data, tmp_path, monkeypatch, changes, saved_step):
    monkeypatch.setattr(fitting, "_CHECKPOINT_STEPS", 2)
    recipe, sources, unbroken, broken = short(**changes), Sources(data, data), tmp_path / "a", tmp_path / "b"
    list(fit(starting_point(unbroken, recipe), sources, unbroken))
    list(islice(fit(starting_point(broken, recipe), sources, broken), 3))
    start = starting_point(broken, recipe)
    assert start.step == saved_step
    assert len(list(fit(start, sources, broken))) == start.spec.total_steps - saved_step
    torch.testing.assert_close(*(weights_of(folder / LATEST_FILE) for folder in (unbroken, broken)))
    with pytest.raises(InputError, match="another recipe, with crops 2;"):
        starting_point(broken, short(**changes, crops=5))


def test_a_finished_run_says_so_and_its_best_is_never_written_over(data_folder, tmp_path, capsys):
    command = "train", data_folder, "--from", "parta2", "--steps", 1, "--out", tmp_path
    run(*command)
    best = (tmp_path / BEST_FILE).read_bytes()
    run(*command)
    assert "is finished" in capsys.readouterr().out
    (tmp_path / LATEST_FILE).unlink()
    assert main([*map(str, command), "--seed", "1"]) == 1
    assert (tmp_path / BEST_FILE).read_bytes() == best


def test_several_processes_draw_the_batches_that_one_thread_would(data, tmp_path):
    start, batches = starting_point(tmp_path, short(), read_weights("parta2")), []
    for jobs in (1, 2):
        with closing(start.spec.stages[0].open_batches(Sources(data), None, jobs)) as loader:
            batches.append(list(loader.batches(range(1, 7), start.network[0])))
    for (step, one), (same_step, other) in zip(*batches, strict=True):
        assert step == same_step
        np.testing.assert_array_equal(one.inputs["positions"], other.inputs["positions"])


def test_the_best_checkpoint_is_that_of_the_highest_validation_map(data, tmp_path):
    """Labels that are all wrong ruin the shipped weights, so the last checkpoint is not the best."""
    recipe, wrong = (
        short(preset="compact", steps=24, learning_rate=0.003, validations=4),
        dict(zip(ARTIFACTS, np.roll(ARTIFACTS, 1), strict=True)),
    )
    entries = [
        replace(one, labels=Labels.of([(box, wrong.get(name, name)) for box, name in one.labels]))
        for one in data.entries
    ]
    metrics = list(
        fit(
            starting_point(tmp_path, recipe, read_weights("parta2_compact")),
            Sources(DataSet(entries, ARTIFACTS)),
            tmp_path,
            data,
        )
    )
    scores = {step: one[VALIDATION_MAP] for step, one in enumerate(metrics, start=1) if VALIDATION_MAP in one}
    best = Checkpoint.load(tmp_path / BEST_FILE)
    assert list(scores) == [6, 12, 18, 24]
    assert best.validation.mean_ap == scores[best.step] == max(scores.values()) > scores[24]
    assert export(best, tmp_path / "a.onnx")["survivor"] == best.validation.thresholds["survivor"] != 0.5


@pytest.mark.parametrize(
    "changes",
    [
        {"preset": "paper"},
        {"crop_m": 16},
        {"preset": "compact", "mixed_precision": False},
        {"network": "votenet"},
        {"network": "votenet", "preset": "paper"},
    ],
)
def test_every_weight_trains(data, tmp_path, changes):
    start = starting_point(tmp_path, short(mined_crops=0, **changes))
    untouched = dict(start.network.named_parameters())
    for _ in fit(start, Sources(data), tmp_path):
        untouched = {name: weight for name, weight in untouched.items() if weight.grad is None or not weight.grad.any()}
    assert not list(untouched)


@pytest.mark.parametrize("network", ["parta2", "votenet"])
def test_fine_tuning_on_clouds_with_no_artifact(data_folder, tmp_path, network):
    shutil.copytree(data_folder, tmp_path / "set")
    for path in tmp_path.glob("set/labels/*/*.txt"):
        path.write_text("")
    start = starting_point(tmp_path, short(network=network), read_weights(network))
    steps = list(fit(start, Sources(DataSet.read([tmp_path / "set"], ARTIFACTS)), tmp_path))
    assert all(losses["votes"] == 0 < losses["foreground"] for losses in steps[:4])
    assert all(losses["refiner_boxes"] == 0 < losses["refiner_scores"] for losses in steps[4:])


@pytest.mark.parametrize("network", ["parta2", "votenet"])
def test_a_new_class_starts_from_all_that_the_weights_knew(data, tmp_path, network):
    shipped = read_weights(network)
    wider = starting_point(tmp_path, short(network=network, classes=(*ARTIFACTS, "helmet", "drill")), shipped)
    before, after = (evaluate_checkpoint(checkpoint, data) for checkpoint in (shipped, wider))
    assert list(wider.spec.classes) == [*ARTIFACTS, "helmet", "drill"]
    assert mean_ap(after) == pytest.approx(mean_ap(before), abs=0.05)
    with pytest.raises(InputError, match="must start with those of the weights"):
        starting_point(tmp_path, short(network=network, classes=("helmet", *ARTIFACTS)), shipped)


def test_fine_tuning_resqnet_takes_its_recipe_from_the_weights(depth_folder, tmp_path):
    run("train", "--real", depth_folder, "--from", "resqnet", "--steps", 2, "--out", tmp_path)
    tuned, shipped = Checkpoint.load(tmp_path / BEST_FILE), read_weights("resqnet")
    assert tuned.recipe.training.augmentations == shipped.recipe.training.augmentations
    assert tuned.validation.mean_ap > 0.3
    assert not torch.equal(tuned.network[0].output.weight, shipped.network[0].output.weight)


def test_two_processes_under_torchrun_keep_the_same_weights(data_folder, tmp_path):
    script = Path(__file__).with_name("train_and_keep_weights.py")
    (tmp_path / "short.yaml").write_text("training: {crops: 2, mined_crops: 0, steps: 3, validations: 1}")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", script, tmp_path]
    train = ["train", data_folder, "--real", data_folder, "--method", "at", "--from", "votenet", "--out", tmp_path]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([*launch, *train, "--recipe", tmp_path / "short.yaml"], env=environment, check=True, timeout=300)
    first, second = (load_file(tmp_path / f"{rank}.safetensors") for rank in range(2))
    assert not torch.equal(first.pop("batch"), second.pop("batch"))
    assert any(name.startswith("critic.") for name in first)
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    torch.testing.assert_close(first, {name: weights_of(tmp_path / LATEST_FILE)[name] for name in first})
    assert not torch.equal(first["network.0.output.weight"], read_weights("votenet").network[0].output.weight)


def test_a_cloud_without_labels_is_not_taken_for_background(data_folder, tmp_path):
    shutil.copytree(data_folder / "points", tmp_path / "points")
    with pytest.raises(InputError, match=r"0\.txt is missing"):
        DataSet.read([tmp_path], ARTIFACTS)


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muon_steps_as_torchs_does(shape):
    torch.manual_seed(0)
    ours, theirs = torch.ones(shape), torch.ones(shape)
    optimisers = Muon([ours], 0.1, torch.float32), torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    optimisers[0].param_groups[0]["lr"] = 0.01
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=5e-4, rtol=0)


def test_a_file_that_is_no_checkpoint(recipe_file):
    with pytest.raises(InputError, match="is no checkpoint"):
        read_weights(str(recipe_file))
