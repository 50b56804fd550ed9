"""This module writes small `finds.json` files, with no more keys than the first release wrote unless they are given."""

import json

FIND = {"id": 1, "label": "backpack", "score": 0.9, "center": [-1.5, 2, 0], "size": [1, 1, 1], "confirmed": True}
FIND |= {"orientation": [0, 0, 0, 1], "sightings": 3, "first_seen": 1.0, "last_seen": 2.0}


def saved_run(folder, finds, **record):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "finds.json").write_text(json.dumps({"format": 1, "frame_id": "odom", "finds": finds} | record))
    return folder
