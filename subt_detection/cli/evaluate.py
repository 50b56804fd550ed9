"""Measure a model on labelled clouds, alone or against another: AP at IoU 0.25, recall and false alarms."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from subt_detection.cli.options import add_settings, chosen_settings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, help="data set folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for metrics.json and the plot")
    parser.add_argument("--against", metavar="NAME|FILE", help="a second model, such as the one that is in use")
    add_settings(parser)


def run(args: Namespace) -> None:
    from subt_detection.evaluation.scorecard import Scorecard, compare, draw_curves
    from subt_detection.formats.atomic import replacing

    settings = chosen_settings(args)
    others = [replace(settings, **{f"{args.sensor}_model": args.against})] if args.against else []
    card, *against = cards = Scorecard.of_each(args.data, [settings, *others], args.sensor)
    print(*(one.table() for one in cards), *(compare(card, other) for other in against), sep="\n\n")
    record = card.record() | ({"against": against[0].record()} if against else {})
    with replacing(args.out / "metrics.json") as draft:
        draft.write_text(json.dumps(record, indent=1))
    draw_curves(args.out / "precision_recall.png", cards)
