"""Turn a bag into a data set for labelCloud, pre-labelled by the current model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.cli.options import add_settings, run_settings
from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("bag", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder that does not exist yet")
    parser.add_argument("--every", type=float, default=1.0, metavar="SECONDS", help="between windows (default: 1)")
    labelling = parser.add_mutually_exclusive_group()
    labelling.add_argument("--negatives", action="store_true", help="the bag shows no artifact, and needs no labelling")
    labelling.add_argument(
        "--class", dest="classes", action="append", default=[], metavar="NAME", help="one of your own; may be repeated"
    )
    parser.add_argument("--topic", action="append", default=[], metavar="T", help="default: found in the bag")
    add_settings(parser)


def run(args: Namespace) -> None:
    from subt_detection.datasets.labels import class_name
    from subt_detection.formats.atomic import new_folder
    from subt_detection.offline.batch import bag_results
    from subt_detection.offline.extraction import extract
    from subt_detection.pipeline import Pipeline, load_detectors
    from subt_detection.report.text import summarise
    from subt_detection.settings import SENSORS

    if not args.every >= 0:
        raise InputError(f"--every must be 0 or more, not {args.every}")
    if not all(map(class_name, args.classes)):
        raise InputError(f"a class needs a name of letters or digits, not {args.classes}")
    settings = run_settings(args)
    pipeline = Pipeline(settings, load_detectors(settings, [args.sensor]))
    classes = dict.fromkeys([*pipeline.detectors[args.sensor].model.manifest.classes, *map(class_name, args.classes)])
    topics = {sensor: args.topic if sensor == args.sensor else ["none"] for sensor in SENSORS}
    with new_folder(args.out) as draft:
        results = bag_results(args.bag, pipeline, args.sensor, topics)
        labels = extract(results, pipeline, draft, [] if args.negatives else list(classes), args.every)
    print(summarise(pipeline.mission.frame_id, pipeline.mission.finds.ranked()))
    if args.negatives:
        print(f"Wrote {len(labels)} windows to {args.out}, in which any such find is taught as a false alarm")
    else:
        boxes = sum(len(one.names) for one in labels)
        print(f"Wrote {len(labels)} windows with {boxes} boxes to {args.out}; start labelCloud there to correct them")
