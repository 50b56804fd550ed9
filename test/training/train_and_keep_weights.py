"""Run by torchrun: the `train` command, with each rank's last weights and batch kept in the folder given first."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from subt_detection.cli.main import main
from subt_detection.training import ranks
from subt_detection.training.learner import Learner

folder, *arguments = sys.argv[1:]
step = Learner.step


def step_and_keep(learner, number, batch):
    figures = step(learner, number, batch)
    weights = dict(learner.network.named_parameters()) | dict(learner.alignment.named_parameters())
    save_file(
        weights | {"batch": torch.from_numpy(batch.inputs["positions"])}, Path(folder, f"{ranks.rank()}.safetensors")
    )
    return figures


Learner.step = step_and_keep
sys.exit(main(arguments))
