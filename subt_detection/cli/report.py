"""Make report.html from the finds that the node or `detect` saved, of one run or of several in one frame."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from subt_detection.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="*",
        type=Path,
        metavar="RUN",
        help="a finds.json, or a folder with one in or below it (default: the node's last)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default for one run: report.html, beside its finds")


def run(args: Namespace) -> None:
    from subt_detection.report.page import PAGE_FILE, write_saved_page
    from subt_detection.report.runs import finds_files
    from subt_detection.tracking.finds_file import finds_home, newest_finds_file

    files = finds_files(args.runs or [newest_finds_file(finds_home(""))])
    if len(files) > 1 and not args.out:
        raise InputError("give --out FILE for the page of several runs")
    out = args.out or files[0].with_name(PAGE_FILE)
    write_saved_page(files, out)
    print(f"Wrote {out}")
