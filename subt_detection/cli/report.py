"""Make report.html from the finds that the node or `detect` saved."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "finds",
        nargs="?",
        type=Path,
        help="a finds.json, or a folder with one in or below it (default: the node's last)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: report.html, beside the finds")


def run(args: Namespace) -> None:
    from subt_detection.report.page import write_saved_page
    from subt_detection.tracking.finds_file import finds_home, newest_finds_file

    finds = args.finds if args.finds and not args.finds.is_dir() else newest_finds_file(args.finds or finds_home(""))
    print(f"Wrote {write_saved_page(finds, args.out)}")
