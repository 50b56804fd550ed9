"""This module runs the ablation of the paper's Table III, and its Bayesian optimisation of the mix."""

from dataclasses import dataclass

from bayes_opt import BayesianOptimization
from tqdm import tqdm

from subt_detection.studies.resqnet.trials import AUGMENTATIONS, Trials
from subt_detection.studies.study_folder import Result

UNAUGMENTED = "none"
_RANDOM_ITERATIONS = 5


@dataclass(frozen=True)
class Trial:
    mix: dict[str, int]  # augmented samples
    scores: Result


def ablation(trials: Trials) -> dict[str, list[Trial]]:
    """Returns the trials of each augmentation alone, at each level. Those with none differ only in their seed."""
    levels = range(1, trials.budget.levels + 1)
    results: dict[str, list[Trial]] = {name: [] for name in (UNAUGMENTED, *AUGMENTATIONS)}
    for name, level in tqdm([(name, level) for name in results for level in levels], "ablation", unit="LeNet"):
        mix = {} if name == UNAUGMENTED else {name: _samples(trials, level)}
        results[name].append(Trial(mix, trials.run(mix, repeat=level)))
    return results


def optimisation(trials: Trials) -> list[Trial]:
    """Returns the trials of a search for the best validation accuracy. Resumed, it asks for the same mixes again."""
    bounds = dict.fromkeys(AUGMENTATIONS, (0.0, float(trials.budget.levels)))
    search = BayesianOptimization(None, bounds, random_state=trials.budget.seed, verbose=0, allow_duplicate_points=True)
    results = []
    for iteration in tqdm(range(trials.budget.iterations), "optimisation", unit="LeNet"):
        levels = search.random_sample(1)[0] if iteration < _RANDOM_ITERATIONS else search.suggest()
        mix = {name: _samples(trials, round(levels[name])) for name in AUGMENTATIONS}
        results.append(Trial(mix, trials.run(mix)))
        search.register(levels, results[-1].scores["validation"]["accuracy"])
    return results


def _samples(trials: Trials, level: int) -> int:
    return level * trials.budget.samples // trials.budget.levels
