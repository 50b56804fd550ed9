"""This module keeps `detect` from writing over results that are not those of the same input."""

import hashlib
import json
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from subt_detection.formats.atomic import replacing
from subt_detection.formats.bag_files import RESULTS_BAG, bag_files
from subt_detection.report.page import PAGE_FILE
from subt_detection.tracking.finds_file import FINDS_FILE
from subt_detection.tracking.scene_file import SCENE_FILE

LINES_FILE, PICTURE_FILE = "detections.jsonl", "finds.png"
_RESULT_FILES = (LINES_FILE, PAGE_FILE, FINDS_FILE, SCENE_FILE, RESULTS_BAG)
_RECEIPT_FILE = ".inputs.json"  # It says which input gave the results. Without it, they are taken for another's.
_DIGEST_BYTES = 1 << 19

_log = logging.getLogger(__name__)


def move_other_results_aside(out: Path, inputs: Sequence[Path]) -> None:
    """Moves the results in `out` to a new folder below it, unless they are just as these inputs left them."""
    with suppress(FileNotFoundError):
        if (out / _RECEIPT_FILE).read_bytes() == _receipt(out, inputs):
            return
    if results := [out / name for name in _RESULT_FILES if (out / name).exists()]:
        written = time.localtime(max(path.stat().st_mtime for path in results))
        name = time.strftime("%Y-%m-%d_%H-%M-%S", written)
        folders = (out / "earlier" / (f"{name}_{number}" if number > 1 else name) for number in count(1))
        folder = next(one for one in folders if not one.exists())
        folder.mkdir(parents=True)
        for path in (*results, *out.glob(PICTURE_FILE)):
            path.rename(folder / path.name)
        _log.warning("%s held the results of another input; they were moved to %s", out, folder)


def write_receipt(out: Path, inputs: Sequence[Path]) -> None:
    with replacing(out / _RECEIPT_FILE) as draft:
        draft.write_bytes(_receipt(out, inputs))


def inputs_digest(inputs: Sequence[Path]) -> str:
    """Returns a short name for the inputs, which any copy of them shares: a hash of each file's size and two ends."""
    digests = []
    for file in filter(Path.is_file, _input_files(inputs)):
        with suppress(OSError), file.open("rb") as stream:  # Reading it in earnest will say what is wrong.
            size, start = file.stat().st_size, stream.read(_DIGEST_BYTES)
            stream.seek(max(size - _DIGEST_BYTES, len(start)))
            digests.append(hashlib.sha256(b"%d " % size + start + stream.read(_DIGEST_BYTES)).digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]


def _input_files(inputs: Sequence[Path]) -> list[Path]:
    files = {file.resolve() for path in inputs for file in bag_files(path) or [path]}
    return sorted(files | {file.with_name(f"{file.name}.zstd") for file in files})


def _receipt(out: Path, inputs: Sequence[Path]) -> bytes:
    """Returns the size and time of each input and result. A new recording under an old name is another input."""
    results = [out / name for name in _RESULT_FILES]
    states = {
        "inputs": {str(file): state for file, state in _states(_input_files(inputs))},
        "results": {file.name: state for file, state in _states(results)},
    }
    return json.dumps(states).encode()


def _states(files: Iterable[Path]) -> list[tuple[Path, list[int]]]:
    return [(file, [file.stat().st_size, file.stat().st_mtime_ns]) for file in files if file.exists()]
