"""Writing a labelled data set of LiDAR windows or of depth frames."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from subt_detection.datasets.labels import Labels, write_labels
from subt_detection.datasets.layouts import CLASS_LIST
from subt_detection.detectors.detection import CASUALTY, LABELS
from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.boxes import inside
from subt_detection.simulation.camera import draw_camera
from subt_detection.simulation.casualties import sitter
from subt_detection.simulation.frames import depth_frame, something_to_see
from subt_detection.simulation.paper_bodies import paper_body
from subt_detection.simulation.people import body_model
from subt_detection.simulation.placement import Prop
from subt_detection.simulation.plan import Simulation
from subt_detection.simulation.scene import Scene, build_scene
from subt_detection.simulation.user_meshes import read_object, read_site, user_prop
from subt_detection.simulation.windows import TRACK_M, lidar_window
from subt_detection.simulation.workers import worker_pool

_PAPER_ORIENTATIONS = 8


def write_data_set(folder: Path, plan: Simulation, numbers: range, jobs: int) -> None:
    """Those of the scenes, a subfolder each. One depends on the seed and its number alone, not on who makes it."""
    if plan.lidars and plan.cameras:
        raise InputError(f"a data set is of LiDARs or of cameras, but the sensors are {', '.join(plan.sensors)}")
    for path in plan.sites:
        read_site(path)
    for _, path in plan.user_objects:
        read_object(path)
    folder.mkdir(parents=True)
    if own := sorted({label for label, _ in plan.user_objects} - set(LABELS)):
        (folder / CLASS_LIST).write_text("\n".join([*own, ""]), encoding="utf-8")
    body_model()  # Fills anny's cache once, before the workers would race to.
    with worker_pool(jobs, 1) as pool:
        written = pool.map(partial(_write_scene, folder, plan), numbers)
        for _ in tqdm(written, "simulating", len(numbers), unit="scene"):
            pass


def _write_scene(folder: Path, plan: Simulation, number: int) -> None:
    rng = np.random.default_rng([plan.seed, number])
    worlds, kinds = plan.sites or plan.worlds, [*plan.labels, *plan.user_objects]
    world, drawn = worlds[number % len(worlds)], [kinds[i] for i in rng.choice(len(kinds), plan.artifacts)]
    labels: list[str | Prop] = [kind if isinstance(kind, str) else user_prop(rng, *kind) for kind in drawn]
    labels += [sitter(rng) for _ in range(plan.sitters)]
    scene = build_scene(
        rng,
        world,
        track_m=TRACK_M,
        labels=[Prop(paper_body(rng, number), CASUALTY)] if plan.paper_bodies else labels,
        clutter_count=int(rng.integers(plan.clutter[0], plan.clutter[1] + 1)),
        decoy_count=plan.decoys,
        span_m=plan.range_m - 1.5,
    )
    place = f"{Path(world).stem}_{plan.seed}_{number:05}"
    for kind in ("points", "labels"):
        (folder / kind / place).mkdir(parents=True)
    for view, (points, truth) in enumerate((_frames if plan.cameras else _windows)(rng, scene, plan)):
        write_labels(folder / "labels" / place / f"{view}.txt", truth)
        np.save(folder / "points" / place / f"{view}.npy", points)


def _windows(rng: Generator, scene: Scene, plan: Simulation) -> Iterator[tuple[Array, Labels]]:
    for _ in range(plan.views):
        points, boxes = lidar_window(rng, scene, plan)
        yield points, Labels(boxes, scene.labels)


def _frames(rng: Generator, scene: Scene, plan: Simulation) -> Iterator[tuple[Array, Labels]]:
    """Only what is in view is labelled. Half precision, 2 mm at 4 m, is finer than any depth camera."""
    for view in range(plan.views):
        target, bearing = something_to_see(rng, scene), None
        if plan.paper_bodies:
            turn, other = divmod(view, 2)
            target = rng.choice(scene.other_boxes if other or not scene.labels else scene.boxes)
            bearing = 2 * np.pi * turn / _PAPER_ORIENTATIONS
        points, boxes = depth_frame(rng, scene, plan, draw_camera(rng, rng.choice(plan.cameras)), target, bearing)
        seen = [i for i, box in enumerate(boxes) if inside(points, box, 0.0).any()]
        yield points.astype(np.float16), Labels(boxes[seen], [scene.labels[i] for i in seen])
