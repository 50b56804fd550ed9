"""Check the labels of data sets, count them, and draw them on their points."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, help="data set folders")
    parser.add_argument("--out", type=Path, default=Path("out/inspect"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--pictures", type=int, default=12, metavar="N", help="the most clouds to draw (default: 12)")


def run(args: Namespace) -> None:
    from subt_detection.training.inspection import census, draw_some, every_label

    if args.pictures < 0:
        raise InputError(f"--pictures must be 0 or more, not {args.pictures}")
    data = every_label(args.data)
    print(census(data))
    print(f"Drew {draw_some(data, args.pictures, args.out)} clouds in {args.out}")
