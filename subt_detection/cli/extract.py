"""Turn a bag into a data set for labelCloud, pre-labelled by the current model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.cli.options import add_settings, run_settings
from subt_detection.errors import InputError, until_failure


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, nargs="+", help="a bag, or the files of a split one")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder that does not exist yet")
    parser.add_argument("--every", type=float, default=1.0, metavar="SECONDS", help="between windows (default: 1)")
    labelling = parser.add_mutually_exclusive_group()
    labelling.add_argument("--negatives", action="store_true", help="the bag shows no artifact, and needs no labelling")
    labelling.add_argument(
        "--class", dest="classes", action="append", default=[], metavar="NAME", help="one of your own; may be repeated"
    )
    parser.add_argument("--topic", action="append", default=[], metavar="T", help="default: found in the bag")
    add_settings(parser, default_sensor=None)


def run(args: Namespace) -> None:
    from subt_detection.datasets.labels import class_name
    from subt_detection.formats.atomic import new_folder
    from subt_detection.formats.bags import open_bag
    from subt_detection.offline.batch import logged_search
    from subt_detection.offline.extraction import extract
    from subt_detection.offline.topics import choose_topics, main_sensor
    from subt_detection.pipeline import Pipeline, load_detectors
    from subt_detection.report.text import summarise
    from subt_detection.settings import SENSORS

    if not args.every >= 0:
        raise InputError(f"--every must be 0 or more, not {args.every}")
    if not all(map(class_name, args.classes)):
        raise InputError(f"a class needs a name of letters or digits, not {args.classes}")
    failures: list[str] = []
    with new_folder(args.out) as draft, open_bag(*args.bag) as bag:
        args.sensor = args.sensor or main_sensor(bag, args.topic)
        settings = run_settings(args)
        pipeline = Pipeline(settings, load_detectors(settings, [args.sensor]))
        classes = dict.fromkeys([*pipeline.detectors[args.sensor].thresholds, *map(class_name, args.classes)])
        asked = {sensor: args.topic if sensor == args.sensor else ["none"] for sensor in SENSORS}
        results = until_failure(
            logged_search(bag, choose_topics(bag, settings, asked, args.sensor), pipeline), failures
        )
        labels = extract(results, pipeline, draft, [] if args.negatives else list(classes), args.every)
        if not labels:
            raise InputError("\n".join(failures) or "the bag gave no window with points")
    print(summarise(pipeline.mission.frame_id, pipeline.mission.finds.ranked()))
    if args.negatives:
        print(f"Wrote {len(labels)} windows to {args.out}, in which any such find is taught as a false alarm")
    else:
        boxes = sum(len(one.names) for one in labels)
        print(f"Wrote {len(labels)} windows with {boxes} boxes to {args.out}; start labelCloud there to correct them")
    if failures:
        raise InputError("\n".join(failures))
