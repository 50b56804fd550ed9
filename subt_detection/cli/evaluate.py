"""Measure a model on labelled clouds (AP at IoU 0.25, recall and false alarms), or a run's finds against a survey."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from subt_detection.cli.options import add_settings, chosen_settings
from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="+", type=Path, help="data set folders; with --survey, the results of one or more runs"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="for metrics.json and the plot; optional with --survey")
    parser.add_argument("--survey", type=Path, metavar="FILE", help="a CSV of true positions: label, x, y and z")
    parser.add_argument("--against", metavar="NAME|FILE", help="a second model, such as the one that is in use")
    add_settings(parser)


def run(args: Namespace) -> None:
    if args.survey:
        _score_finds(args)
    else:
        _score_models(args)


def _score_finds(args: Namespace) -> None:
    from subt_detection.evaluation.survey import read_survey
    from subt_detection.evaluation.survey_score import SurveyScore
    from subt_detection.report.runs import finds_files, read_runs

    if args.model or args.against or args.config:
        raise InputError("--survey scores finds that are saved already; give --model or --config to detect instead")
    score = SurveyScore.of(read_runs(finds_files(args.data)), read_survey(args.survey))
    print(score.text())
    if args.out:
        _write_metrics(args.out, score.record())


def _score_models(args: Namespace) -> None:
    from subt_detection.evaluation.scorecard import Scorecard, compare, draw_curves

    if not args.out:
        raise InputError("give --out DIR to measure a model on data sets, or --survey FILE to score a run's finds")
    settings = chosen_settings(args)
    others = [replace(settings, **{f"{args.sensor}_model": args.against})] if args.against else []
    card, *against = cards = Scorecard.of_each(args.data, [settings, *others], args.sensor)
    print(*(one.table() for one in cards), *(compare(card, other) for other in against), sep="\n\n")
    _write_metrics(args.out, card.record() | ({"against": against[0].record()} if against else {}))
    draw_curves(args.out / "precision_recall.png", cards)


def _write_metrics(folder: Path, record: dict[str, Any]) -> None:
    from subt_detection.formats.atomic import replacing

    with replacing(folder / "metrics.json") as draft:
        draft.write_text(json.dumps(record, indent=1))
