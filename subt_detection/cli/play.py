"""Publish a ROS 1 or ROS 2 bag on ROS 2, with /clock."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "bag", type=Path, nargs="+", help="a .bag, .mcap or .db3 file; or the files of one run, or their folder"
    )
    parser.add_argument("--rate", type=float, default=1.0, help="times real time")
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument("--wait", action="store_true", help="start once something subscribes to clouds or images")


def run(args: Namespace) -> None:
    from subt_detection.ros.player import play

    if not args.rate > 0:
        raise InputError(f"--rate must be above 0, not {args.rate}")
    play(args.bag, rate=args.rate, loop=args.loop, wait=args.wait)
