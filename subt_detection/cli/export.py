"""Write a checkpoint as one ONNX file to run, with its weights beside it to fine-tune."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from subt_detection.cli.options import add_folders
from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="such as the best.safetensors of 'train'")
    parser.add_argument("--out", type=Path, required=True, metavar="NAME.onnx")
    add_folders(parser, "--validation", "held-out data to set the thresholds on (default: as in training)")
    parser.add_argument(
        "--false-alarms", type=float, metavar="RATE", help="the most per cloud of that data (default: the best F1)"
    )


def run(args: Namespace) -> None:
    from subt_detection.datasets.dataset import DataSet
    from subt_detection.training.checkpoint import Checkpoint
    from subt_detection.training.export import export
    from subt_detection.training.validation import validate

    if args.out.suffix != ".onnx":
        raise InputError(f"--out must name an .onnx file, not {args.out}")
    if args.false_alarms is not None and not (args.validation and args.false_alarms >= 0):
        raise InputError("--false-alarms needs a rate of 0 or more, and --validation clouds to count them in")
    checkpoint, weights = Checkpoint.load(args.checkpoint), args.out.with_suffix(".safetensors")
    if args.validation:
        checkpoint = validate(checkpoint, DataSet.read(args.validation, checkpoint.spec.classes), args.false_alarms)
    thresholds = export(checkpoint, args.out)
    if weights.resolve() != args.checkpoint.resolve():
        replace(checkpoint, training_state={}).save(weights)
    print(f"Wrote {args.out} with thresholds", ", ".join(f"{label} {value}" for label, value in thresholds.items()))
    if untuned := [
        label for label in thresholds if not (checkpoint.validation and label in checkpoint.validation.thresholds)
    ]:
        print(f"No validation cloud set those of {', '.join(untuned)}; --validation takes a data set that shows them")
