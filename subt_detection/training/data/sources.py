"""This module holds the data that a run draws from."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from subt_detection.datasets.dataset import DataSet
from subt_detection.errors import InputError
from subt_detection.training.recipe import ALIGNING_METHODS, Training

_NONE = DataSet([], ())


@dataclass(frozen=True)
class Sources:
    """Sources are a run's training data: simulated, real, and real without labels."""

    synthetic: DataSet
    real: DataSet = _NONE
    unlabelled: DataSet = _NONE

    def used_by(self, method: str) -> "Sources":
        """Returns the sources less what the method leaves out. Raises InputError if they lack what it needs."""
        aligns = method in ALIGNING_METHODS
        if aligns and not (self.synthetic and (self.real or self.unlabelled)):
            raise InputError(f"the method '{method}' needs simulated data sets, and --real or --unlabelled ones")
        if self.unlabelled and not aligns:
            raise InputError(f"--unlabelled clouds serve only the methods {', '.join(ALIGNING_METHODS)}")
        used = {"only_syn": Sources(self.synthetic), "only_real": Sources(_NONE, self.real)}.get(method, self)
        if not used.synthetic and not used.real:
            raise InputError(f"the method '{method}' needs {'--real data' if method == 'only_real' else 'data sets'}")
        return used

    def for_classes(self, classes: Sequence[str]) -> "Sources":
        return Sources(DataSet(self.synthetic.entries, classes), DataSet(self.real.entries, classes), self.unlabelled)

    def real_share(self, config: Training) -> float:
        """Returns the share of real clouds among the labelled ones that are drawn."""
        return config.real_ratio / (config.real_ratio + 1) if self.synthetic and self.real else float(bool(self.real))

    def draw_source(self, rng: Generator, config: Training) -> DataSet:
        """Returns the real or the simulated data, at random in that ratio."""
        return self.real if rng.random() < self.real_share(config) else self.synthetic
