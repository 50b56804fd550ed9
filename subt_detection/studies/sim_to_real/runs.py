"""This module does the sim-to-real study's runs. Each keeps its checkpoint and its result on disk."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.errors import InputError
from subt_detection.evaluation.average_precision import Curve, evaluate_with, mean_ap, with_artifacts
from subt_detection.schema import as_mapping, option
from subt_detection.settings import Settings
from subt_detection.simulation.workers import worker_pool
from subt_detection.studies.sim_to_real.shape_factors import SlidingWindow
from subt_detection.studies.study_folder import Result, StudyFolder
from subt_detection.training.checkpoint import BEST_FILE, LATEST_FILE, Checkpoint
from subt_detection.training.data.sources import Sources
from subt_detection.training.loop.fit import fit
from subt_detection.training.recipe import METHODS
from subt_detection.training.splits import hold_out_places
from subt_detection.training.starting_point import read_weights, resolve_config, starting_point
from subt_detection.training.validation import evaluate_checkpoint

UNTRAINED, SVM = "start", "svm"
_LEVELS = {f"at_as_level_{level}": {"method": "at_as", "level": level} for level in (2, 3)}
_POINT_VARIANTS: dict[str, dict[str, Any]] = {name: {"method": name} for name in METHODS} | _LEVELS
VARIANTS = {
    "votenet": _POINT_VARIANTS,
    "parta2": _POINT_VARIANTS | {"at_clipped": {"method": "at", "gradient_penalty": 0.0}},
}
_AS_IN_THE_PAPER = {"class_weights": (1, 2, 2), "weight_decay": 0.1, "mined_crops": 0}
_VALIDATIONS = 2


@dataclass(frozen=True)
class Setup:
    synthetic: tuple[str, ...] = option((), "Data set folders.")
    real: tuple[str, ...] = option((), "Data set folders of the target domain.")
    test: tuple[str, ...] = option((), "Data set folders to measure on.")
    weights: tuple[str, ...] = option(("votenet", "parta2_compact"), "What the runs of each network start from.")
    steps: int = option(500, "Optimiser steps of each run.", low=1)
    seed: int = option(0, "The first seed.", low=0)
    seeds: int = option(3, "Runs of each method.", low=1, high=100)


@dataclass(frozen=True)
class Run:
    network: str
    variant: str
    seed: int
    weights: str = ""

    @property
    def name(self) -> str:
        return f"{self.network}_{self.variant}_{self.seed}"


def results(setup: Setup, out: Path, jobs: int) -> dict[Run, Result]:
    """Returns each run's "ap" of each class over all test sets, and "map" of each set. It does the unfinished runs."""
    runs = list(_runs(setup))
    if shared := set(setup.test) & {*setup.synthetic, *setup.real}:
        raise InputError(f"{', '.join(shared)} is given both to train on and to test on")
    for folders in (setup.synthetic, setup.real, *([folder] for folder in setup.test)):
        if not _read(folders).has_targets():
            raise InputError(f"there is no artifact with enough points to be counted in {', '.join(folders)}")
    study = StudyFolder(out, as_mapping(setup))
    waiting = [run for run in runs if not study.is_finished(run.name)]
    pool = worker_pool(jobs, max(torch.get_num_threads() // jobs, 1))
    try:
        started = as_completed([pool.submit(_complete, run, setup, study) for run in waiting])
        for one in tqdm(started, "studying", len(runs), initial=len(runs) - len(waiting), unit="run"):
            one.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return {run: study.result(run.name) for run in runs}


def _runs(setup: Setup) -> Iterator[Run]:
    """Yields the runs a seed at a time, so that a study that is cut short has every method."""
    starts = {read_weights(name).recipe.training.network: name for name in setup.weights}
    if len(starts) < len(setup.weights) or not set(starts) <= set(VARIANTS):
        raise InputError(f"a study starts from one VoteNet, one Part-A2 or both, not {', '.join(setup.weights)}")
    for seed in range(setup.seed, setup.seed + setup.seeds):
        yield Run(SVM, SVM, seed)
        for network, weights in starts.items():
            variants = [*VARIANTS[network], *[UNTRAINED] * (seed == setup.seed)]
            yield from (Run(network, variant, seed, weights) for variant in reversed(variants))


def _read(folders: Iterable[str]) -> DataSet:
    return DataSet.read(map(Path, folders), ARTIFACTS)


def _complete(run: Run, setup: Setup, study: StudyFolder) -> None:
    evaluator = _train_svm(run, setup) if run.network == SVM else _train_network(run, setup, study.run_folder(run.name))
    tests = {folder: evaluator(_read([folder])) for folder in setup.test}
    pooled = with_artifacts({label: Curve.joined([one[label] for one in tests.values()]) for label in ARTIFACTS})
    result = {
        "ap": {label: curve.average_precision for label, curve in pooled.items()},
        "map": {folder: mean_ap(curves) for folder, curves in tests.items()},
    }
    study.finish(run.name, result)
    (study.run_folder(run.name) / LATEST_FILE).unlink(missing_ok=True)


def _train_network(run: Run, setup: Setup, folder: Path) -> Callable[[DataSet], dict[str, Curve]]:
    """Returns the evaluator of the checkpoint with the best validation mAP.

    As in the paper, only_syn is validated on simulated clouds.
    """
    model = read_weights(run.weights)
    if run.variant != UNTRAINED:
        requested = {"steps": setup.steps, "seed": run.seed, "validations": _VALIDATIONS}
        config = resolve_config(_AS_IN_THE_PAPER | requested | VARIANTS[run.network][run.variant], model)
        sources, validation = hold_out_places(Sources(_read(setup.synthetic), _read(setup.real)).used_by(config.method))
        start = starting_point(folder, replace(model.recipe, training=config), model)
        deque(fit(start, sources, folder, validation), maxlen=0)
        model = Checkpoint.load(folder / BEST_FILE)
    return lambda data: evaluate_checkpoint(model, data)


def _train_svm(run: Run, setup: Setup) -> Callable[[DataSet], dict[str, Curve]]:
    """Returns the evaluator of SVMs that are trained on the real clouds alone."""
    rng, real = np.random.default_rng(run.seed), _read(setup.real)
    windows = [SlidingWindow(rng, real, label) for label in ARTIFACTS if DataSet(real.entries, [label]).has_targets()]
    return lambda data: evaluate_with(
        data, lambda points: [found for window in windows for found in window.detect(points)], Settings.max_range_m
    )
