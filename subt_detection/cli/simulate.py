"""Simulate a labelled data set, or a bag of one drive."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.cli.options import add_jobs, add_recipe, chosen_recipe, given
from subt_detection.errors import InputError
from subt_detection.formats.atomic import check_new
from subt_detection.schema import updated
from subt_detection.simulation.plan import SENSOR_NAMES, WORLD_NAMES


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder that does not exist yet")
    add_recipe(parser)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--scenes", type=int)
    parser.add_argument("--world", dest="worlds", action="append", choices=WORLD_NAMES, help="may be repeated")
    parser.add_argument(
        "--sensor", dest="sensors", action="append", help=f"{', '.join(SENSOR_NAMES)} or a .yaml file; may be repeated"
    )
    parser.add_argument(
        "--mesh", dest="meshes", action="append", metavar="CLASS=FILE", help="an object of your own; may be repeated"
    )
    parser.add_argument(
        "--site", dest="sites", action="append", metavar="FILE", help="a mesh of your own place; may be repeated"
    )
    parser.add_argument(
        "--background",
        dest="backgrounds",
        action="append",
        metavar="DIR",
        help="real clouds with no artifact, to cast things into; give a camera's --sensor depth; may be repeated",
    )
    parser.add_argument(
        "--decoys", dest="decoy_meshes", action="append", metavar="DIR", help="meshes of things that are no artifact"
    )
    parser.add_argument(
        "--held-out-shapes", action="store_const", const=True, help="take the shapes that no shipped model trained on"
    )
    parser.add_argument(
        "--shard",
        type=int,
        nargs=2,
        default=(1, 1),
        metavar=("K", "N"),
        help="make only the Kth of N shares of the scenes",
    )
    add_jobs(parser, os.cpu_count() or 1, "processes (default: one a core)")
    parser.add_argument(
        "--bag", type=float, metavar="SECONDS", help="write a ROS 2 bag of the first world, LiDAR and camera"
    )


def run(args: Namespace) -> None:
    plan = updated(
        chosen_recipe(args).simulation,
        given(
            args,
            "seed",
            "scenes",
            "worlds",
            "sensors",
            "meshes",
            "sites",
            "backgrounds",
            "decoy_meshes",
            "held_out_shapes",
        ),
    )
    check_new(args.out)
    shard, shards = args.shard
    if not 1 <= shard <= shards <= plan.scenes:
        raise InputError(f"--shard K N needs 1 <= K <= N <= {plan.scenes} scenes, not {shard} {shards}")
    if args.bag is None:
        from subt_detection.simulation.data_set import write_data_set

        write_data_set(args.out, plan, range(shard - 1, plan.scenes, shards), args.jobs)
    else:
        from subt_detection.simulation.drive import write_drive

        write_drive(args.out, plan, args.bag)
    print(f"Wrote {args.out}")
