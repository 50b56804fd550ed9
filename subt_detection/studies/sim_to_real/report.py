"""This module writes the sim-to-real study's tables and plots, beside the paper's figures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.figure import Figure

from subt_detection.studies.sim_to_real.runs import SVM, UNTRAINED, Run
from subt_detection.studies.study_folder import Result

_NETWORKS = {"votenet": "VoteNet", "parta2": "Part-A2"}
_TITLES = {"votenet": "Table III", "parta2": "Table IV"}
# Each variant's name, and DeBortoli et al.'s mAP for it on their own data.
_ROWS = {
    UNTRAINED: ("before the study", {}),
    "only_syn": ("OnlySyn", {"votenet": "0.11 ± 0.03", "parta2": "0.13 ± 0.01"}),
    "only_real": ("OnlyReal", {"votenet": "0.37 ± 0.04", "parta2": "0.23 ± 0.01"}),
    "syn_and_real": ("SynAndReal", {"votenet": "0.40 ± 0.02", "parta2": "0.26 ± 0.02"}),
    "geodesic": ("GeodesicLoss", {"votenet": "0.41 ± 0.03", "parta2": "0.27 ± 0.04"}),
    "point_dan": ("PointDAN", {"votenet": "0.35 ± 0.03", "parta2": "0.25 ± 0.01"}),
    "at_clipped": ("AT, plain WGAN", {"parta2": "0.28 ± 0.05"}),
    "at": ("AT", {"votenet": "0.43 ± 0.04"}),
    "at_as": ("AT-AS", {"votenet": "0.47 ± 0.01"}),
}
_LEVELS = {2: "at_as_level_2", 3: "at_as_level_3", 4: "at_as"}
_PAPER_LEVELS = {"votenet": "0.38, 0.41, 0.47", "parta2": "0.25, 0.31, 0.21"}


class Report:
    def __init__(self, results: Mapping[Run, Result]) -> None:
        self._seeds: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for run, result in results.items():
            self._seeds[run.network, run.variant].append(result)
        self._networks = [network for network in _NETWORKS if (network, UNTRAINED) in self._seeds]

    def tables(self) -> str:
        """Returns the tables as Markdown. A figure is the mean and the sample deviation over the seeds."""
        first = self._seeds[SVM, SVM][0]
        columns = [*first["ap"], "mAP", *(f"mAP, {_escape_markdown(Path(folder).name)}" for folder in first["map"])]
        parts = []
        for network in self._networks:
            rows = [
                [_ROWS[variant][0], *self._figures(network, variant), _ROWS[variant][1].get(network, "")]
                for variant in self._variants(network)
            ]
            title = f"{_TITLES[network]}: {_NETWORKS[network]}"
            parts.append(_table(title, ["method", *columns, "the paper's mAP"], rows))
        levels = []
        for network in self._networks:
            figures = [_mean_and_deviation(self._means(network, variant)) for variant in _LEVELS.values()]
            levels.append([_NETWORKS[network], *figures, _PAPER_LEVELS[network]])
        header = ["network", *(f"level {level}" for level in _LEVELS), "the paper's"]
        parts.append(_table("Table V: the mAP of AT-AS by the critic's level", header, levels))
        baseline = [["shape factors, SVM", *self._figures(SVM, SVM)]]
        return "\n".join([*parts, _table("The classical baseline", ["method", *columns], baseline)])

    def draw(self, path: Path) -> None:
        """Draws each method's mAP, with a dot for every seed."""
        figure = Figure((11, 3.8), layout="constrained")
        (panels,) = figure.subplots(1, len(self._networks), squeeze=False)
        for axes, network in zip(panels, self._networks, strict=True):
            rows = {variant: _ROWS[variant][0] for variant in self._variants(network)[1:]}
            rows |= {_LEVELS[level]: f"AT-AS, level {level}" for level in (3, 2)}
            for variant, name in rows.items():
                means = self._means(network, variant)
                axes.plot(means, [name] * len(means), "o", color="C0", alpha=0.5)
                axes.plot(fmean(means), name, "|", color="black", markersize=14)
            axes.axvline(self._means(network, UNTRAINED)[0], color="grey", linestyle="--")
            axes.set(title=_NETWORKS[network], xlabel="test mAP; dashed: before the study")
            axes.invert_yaxis()
            axes.grid(axis="x", alpha=0.3)
        figure.savefig(path, dpi=100)

    def _variants(self, network: str) -> list[str]:
        return [variant for variant in _ROWS if (network, variant) in self._seeds]

    def _means(self, network: str, variant: str) -> list[float]:
        return [fmean(result["ap"].values()) for result in self._seeds[network, variant]]

    def _figures(self, network: str, variant: str) -> list[str]:
        seeds = self._seeds[network, variant]
        classes, tests = ([[one[kind][name] for one in seeds] for name in seeds[0][kind]] for kind in ("ap", "map"))
        return [_mean_and_deviation(values) for values in (*classes, self._means(network, variant), *tests)]


def _mean_and_deviation(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


def _escape_markdown(name: str) -> str:
    """Returns a folder's name with all that Markdown could take for syntax escaped."""
    return "".join(letter if letter.isalnum() or letter in "-_ " else f"&#{ord(letter)};" for letter in name)


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))
    return f"### {title}\n\n{''.join(lines)}"
