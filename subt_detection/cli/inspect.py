"""Tell what a bag or cloud file holds, and what would stop detection; or check, count and draw a data set's labels."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.cli.options import add_settings, run_settings
from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="bags, cloud files or data set folders")
    parser.add_argument("--seconds", type=float, default=10, metavar="S", help="of a bag to read, or inf (default: 10)")
    add_settings(parser)
    labels = parser.add_argument_group("data sets")
    labels.add_argument("--out", type=Path, default=Path("out/inspect"), metavar="DIR", help="default: %(default)s")
    labels.add_argument("--pictures", type=int, default=12, metavar="N", help="the most clouds to draw (default: 12)")


def run(args: Namespace) -> None:
    from subt_detection.formats.bags import is_bag

    if args.pictures < 0:
        raise InputError(f"--pictures must be 0 or more, not {args.pictures}")
    if not args.seconds > 0:
        raise InputError(f"--seconds must be above 0, not {args.seconds}")
    if folders := [path for path in args.inputs if path.is_dir() and not is_bag(path)]:
        _data_sets(folders, args)
    if recordings := [path for path in args.inputs if path not in folders]:
        _recordings(recordings, args)


def _data_sets(folders: list[Path], args: Namespace) -> None:
    from subt_detection.offline.data_set_inspection import census, draw_some, every_label

    data = every_label(folders)
    print(census(data))
    print(f"Drew {draw_some(data, args.pictures, args.out)} clouds in {args.out}")


def _recordings(paths: list[Path], args: Namespace) -> None:
    from subt_detection.formats.bags import is_bag, open_bag
    from subt_detection.offline.inspection import group_runs, inspect_bag, inspect_file
    from subt_detection.pipeline import Pipeline, load_detectors

    settings, failures = run_settings(args), []
    detectors = load_detectors(settings)
    for path, *more_parts in group_runs(paths):
        try:
            if is_bag(path):
                with open_bag(path, *more_parts) as bag:
                    inspection = inspect_bag(bag, Pipeline(settings, detectors), args.sensor, args.seconds)
            else:
                inspection = inspect_file(path, Pipeline(settings, detectors), args.sensor)
            print(inspection.text(), end="\n\n")
            failures += [] if inspection.searchable else [f"nothing in {path} could be searched"]
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("\n".join(failures))
