"""Detect in the bundled, simulated bag, print the finds and draw them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.paths import DEMO_BAG


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: %(default)s")


def run(args: Namespace) -> None:
    from subt_detection.offline.batch import detect
    from subt_detection.offline.results_folder import PICTURE_FILE
    from subt_detection.pipeline import Pipeline, load_detectors
    from subt_detection.report.picture import draw_mission
    from subt_detection.settings import Settings

    pipeline = Pipeline(Settings(), load_detectors(Settings()))
    detect([DEMO_BAG], args.out, pipeline, "lidar", {})
    draw_mission(args.out / PICTURE_FILE, pipeline.mission)
    print(f"Drew them in {args.out / PICTURE_FILE}")
