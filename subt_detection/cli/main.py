"""This module is the `subt-detection` command. Each subcommand's docstring is its help."""

import logging
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from subt_detection.cli import demo, detect, evaluate, export, extract, inspect, play, report, simulate, study, train
from subt_detection.errors import InputError

_COMMANDS = (demo, detect, inspect, report, play, simulate, extract, train, evaluate, export, study)
_TRAINING_MODULES = {"torch", "open3d", "anny", "bayes_opt", "safetensors", "onnx", "sklearn", "tensorboard", "trimesh"}


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(
        "subt-detection", description="Find survivors, backpacks and extinguishers in point clouds."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("subt_detection").setLevel(logging.INFO)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"error: this needs the module {error.name}; {_remedy(str(error.name))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _remedy(module: str) -> str:
    if module == "rclpy":
        return "source your ROS 2 installation first"
    if module in _TRAINING_MODULES:
        return "install subt_detection with its 'train' extra"
    return "run scripts/install_pip_dependencies on a rover, or else install subt_detection again with pip"
