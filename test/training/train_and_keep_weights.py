"""This script runs `train` under torchrun, and keeps each rank's last weights and batch in the folder given first."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from subt_detection.cli.main import main
from subt_detection.training import distributed
from subt_detection.training.loop.trainer import Trainer

folder, *arguments = sys.argv[1:]
step = Trainer.step


def step_and_keep(trainer, number, batch):
    metrics = step(trainer, number, batch)
    weights = dict(trainer.module.named_parameters("network.0")) | dict(trainer.alignment.named_parameters())
    save_file(
        weights | {"batch": torch.from_numpy(batch.inputs["positions"])},
        Path(folder, f"{distributed.rank()}.safetensors"),
    )
    return metrics


Trainer.step = step_and_keep
sys.exit(main(arguments))
