"""These tests open checkpoints that release 0.1 wrote, in format 1.

The two runs were stopped midway, with their presets shrunk as below to keep the files small. `parta2_header.json` has
the metadata, keys and shapes of that release's parta2.safetensors.
"""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from subt_detection.cli.main import main
from subt_detection.errors import InputError
from subt_detection.training.checkpoint import LATEST_FILE, Checkpoint
from subt_detection.training.loop.trainer import Trainer
from subt_detection.training.networks import parta2, refiner

FORMAT_1 = Path(__file__).with_name("format_1")
RECIPES = {
    "compact": "training: {steps: 4, crops: 2, mined_crops: 0}",  # It was the default preset.
    "rover": "training: {preset: rover, steps: 2, crops: 2, mined_crops: 0, judge_share: 2, judge_batch: 8}",
}


@pytest.fixture
def tiny_presets(monkeypatch):
    rover, compact = parta2.PRESETS["rover"], parta2.PRESETS["compact"]
    monkeypatch.setitem(parta2.PRESETS, "rover", replace(rover, widths=(4,) * 4, head_width=4))
    monkeypatch.setitem(parta2.PRESETS, "compact", replace(compact, widths=(4,) * 5, head_width=4, pool_size=4))
    monkeypatch.setitem(refiner.PRESETS, "rover", replace(refiner.PRESETS["rover"], width=8, depth=1))


def unpack(preset, folder):
    (folder / LATEST_FILE).write_bytes(gzip.decompress((FORMAT_1 / f"{preset}.safetensors.gz").read_bytes()))
    return folder / LATEST_FILE


@pytest.mark.usefixtures("tiny_presets")
@pytest.mark.parametrize(("preset", "last_step"), [("compact", 4), ("rover", 6)])
def test_the_same_command_resumes_a_released_run(data_folder, tmp_path, preset, last_step):
    path = unpack(preset, tmp_path)
    (tmp_path / "recipe.yaml").write_text(RECIPES[preset])
    assert main(["train", str(data_folder), "--recipe", str(tmp_path / "recipe.yaml"), "--out", str(tmp_path)]) == 0
    finished = Checkpoint.load(path)
    assert (finished.recipe.training.preset, finished.step) == (preset, last_step)
    assert finished.training_state["optimiser.1.0.step"] == 4  # AdamW counts on from the two steps that it had taken.


@pytest.mark.usefixtures("tiny_presets")
@pytest.mark.parametrize(("preset", "stage"), [("compact", 0), ("rover", 1)])
def test_every_tensor_is_kept_and_each_weight_gets_its_own_momentum(tmp_path, preset, stage):
    path = unpack(preset, tmp_path)
    released, start = load_file(path), Checkpoint.load(path)
    trainer = Trainer(start, stage)
    for optimiser in trainer._optimisers:
        for weight in optimiser.param_groups[0]["params"]:
            state = optimiser.state[weight]
            assert state.get("momentum_buffer", state.get("exp_avg")).shape == weight.shape
    trainer.checkpoint(start.step).save(path)
    before, after = (sorted(one.flatten().tolist() for one in file.values()) for file in (released, load_file(path)))
    assert before == after


def test_the_released_parta2_fits_todays_rover_preset(tmp_path):
    header = json.loads((FORMAT_1 / "parta2_header.json").read_text())
    numbers = {key: number for number, key in enumerate(header["shapes"])}
    tensors = {key: torch.full(shape, numbers[key]) for key, shape in header["shapes"].items()}
    save_file(tensors, tmp_path / "parta2.safetensors", header["metadata"])
    checkpoint = Checkpoint.load(tmp_path / "parta2.safetensors")
    assert not checkpoint.training_state  # Every tensor found its place in the network.
    assert (checkpoint.network[1].blocks[3].qkv[0].bias == numbers["judge.blocks.3.ask.0.bias"]).all()
    assert (checkpoint.network[1].blocks[3].mlp[0].bias == numbers["judge.blocks.3.think.0.bias"]).all()
    assert (checkpoint.recipe.training.refiner_share, checkpoint.recipe.training.refiner_batch) == (2.64, 1024)
    assert checkpoint.step == checkpoint.spec.total_steps
    assert checkpoint.validation.thresholds["survivor"] == 0.579

    del tensors["judge.output.bias"]
    save_file(tensors, tmp_path / "cut.safetensors", header["metadata"])
    with pytest.raises(InputError, match="is damaged"):
        Checkpoint.load(tmp_path / "cut.safetensors")
