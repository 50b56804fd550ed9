"""This script checks the coverage by experiment, in simulated scenes.

A rover drives through a cluttered scene with nobody in it, which gives the coverage. People are then laid on cells that
it calls searched, and the same drive is made again. A person is found if a confirmed person lies within a metre.
"""

import math
from argparse import ArgumentParser
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import cycle, product

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from subt_detection.detectors.detection import SURVIVOR, kind_of
from subt_detection.formats.pointcloud2 import Sweep
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.axes import OPTICAL_TO_BODY
from subt_detection.geometry.points import returns
from subt_detection.geometry.pose_buffer import Transform
from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import SENSORS, Sensor, Settings, settings_from
from subt_detection.simulation.camera import DepthCamera
from subt_detection.simulation.lidar import SWEEP_S, Lidar
from subt_detection.simulation.mesh import Mesh
from subt_detection.simulation.placement import TRACK_WIDTH_M
from subt_detection.simulation.props import PropFactory
from subt_detection.simulation.rays import Hits, RayCaster
from subt_detection.simulation.rover import Rover
from subt_detection.simulation.scan_patterns import SCAN_PATTERNS
from subt_detection.simulation.scene import Scene, build_scene
from subt_detection.simulation.worlds import WORLDS
from subt_detection.tracking.floor_view import CELL_M
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.mosaic import SEARCHED

_TRACK_M, _SPEED_MPS, _SENSOR_HEIGHT_M = 12.0, 1.0, 0.6
_PEOPLE, _APART_M, _FOUND_M = 10, 2.5, 1.0
_NEAR_M = 5.0
_START_S = 1000.0
_CAMERA = DepthCamera(320, 240, field_of_view_rad=np.radians(87), smoothing_px=1, flying=1, noise_at_1m=0.002)
_CAMERA_MOUNT = np.eye(4)
_CAMERA_MOUNT[:3] = np.column_stack([Rotation.from_euler("y", 0.26).as_matrix() @ OPTICAL_TO_BODY, [0.4, 0, 0.8]])


class _WithPeople(RayCaster):
    """A _WithPeople is a scene's surfaces with bodies added, which count as part of the world's mesh."""

    def __init__(self, surfaces: RayCaster, bodies: list[Mesh]) -> None:
        super().__init__(bodies)
        self._surfaces = surfaces

    def cast(self, origins: Array, directions: Array) -> Hits:
        bodies, rest = super().cast(origins, directions), self._surfaces.cast(origins, directions)
        on_body = bodies.ranges_m < rest.ranges_m
        return Hits(
            np.minimum(bodies.ranges_m, rest.ranges_m),
            np.where(on_body, 0, rest.meshes),
            np.where(on_body[..., None], bodies.normals, rest.normals),
            np.where(on_body, bodies.darkness, rest.darkness),
        )


def drive(rng: Generator, scene: Scene, rover: Rover, lidar: Lidar | None, pipeline: Pipeline) -> Mission:
    """Returns the mission of a drive with the LiDAR, or else with the camera at 5 Hz."""
    pipeline.poses.add(Transform.of("base_link", "sensor", None, lidar.mount if lidar else _CAMERA_MOUNT))
    for step in range(round(_TRACK_M / _SPEED_MPS / SWEEP_S) + 1):
        time_s = step * SWEEP_S
        ticks_s = time_s + SWEEP_S * np.linspace(-0.8, 0, 5)
        for tick_s, pose in zip(ticks_s, poses := rover.poses(ticks_s), strict=True):
            pipeline.poses.add(Transform.of("odom", "base_link", _START_S + tick_s, pose))
        if not step or (step % 2 and not lidar):
            continue
        if lidar:
            scan = lidar.scan(rng, scene, rover, time_s)
            returned = np.isfinite(scan.points[..., 0])
            points, offsets_s = scan.points[returned], scan.times_s[np.nonzero(returned)[0]] - time_s
        else:
            points = returns(_CAMERA.frame(rng, scene.surfaces, poses[-1] @ _CAMERA_MOUNT).reshape(-1, 3))
            offsets_s = None
        sweep = Sweep(points.astype(np.float32), offsets_s, round((_START_S + time_s) * 1e9), "sensor")
        pipeline.add_cloud("/sensor", "lidar" if lidar else "rgbd", partial(replace, sweep), time_s)
        list(pipeline.results(time_s))
    list(pipeline.results(math.inf))
    return pipeline.mission


def searched_places(mission: Mission) -> Array:
    """Returns the centres (N, 2) of the searched cells."""
    grid = mission.coverage.grid(10**6)
    return np.asarray(grid.corner_m + grid.cell_m * (np.argwhere(grid.values == SEARCHED) + 0.5))


def open_places(scene: Scene) -> Array:
    """Returns the centres (N, 2) of the cells near the track that are bare, and that nothing parts from the track."""
    x, y = (np.arange(-reach_m, reach_m, CELL_M) + CELL_M / 2 for reach_m in (_TRACK_M / 2 + _NEAR_M, _NEAR_M))
    places = np.array(list(product(x, y)))
    on_track = places.clip([-_TRACK_M / 2, 0], [_TRACK_M / 2, 0])
    floors_m = scene.ground.floor_heights(places)
    keep = (np.linalg.norm(places - on_track, axis=1) < _NEAR_M) & (abs(floors_m) < 0.7)
    places, on_track, floors_m = places[keep], on_track[keep], floors_m[keep]
    eyes = np.column_stack([on_track, scene.ground.floor_heights(on_track) + _SENSOR_HEIGHT_M])
    is_open = np.ones(len(places), bool)
    for corner in product((-CELL_M / 2, CELL_M / 2), repeat=2):  # A range is in lengths of its direction.
        corners = np.column_stack([places + corner, floors_m + 0.1])
        is_open &= scene.surfaces.cast(eyes, corners - eyes).ranges_m > 1
        is_open &= abs(scene.surfaces.floor_heights(corners[:, :2]) - floors_m) < 0.1
    return np.asarray(places[is_open])


def lay_people(rng: Generator, scene: Scene, places: Array) -> list[Mesh]:
    """Returns bodies, each centred on one of the places (N, 2), where it cuts nothing and leaves the track free."""
    factory = PropFactory(rng)
    bodies, centres, body = [], [], factory.casualty().mesh.on_floor()
    for place in rng.permutation(places)[:400]:
        if any(math.dist(place, other) < _APART_M for other in centres):
            continue
        flat = body.rotate(yaw=rng.uniform(0, 2 * np.pi))
        samples = flat.vertices[:: len(flat.vertices) // 60, :2]
        floors_m = scene.ground.floor_heights(samples + place)
        if abs(samples[:, 1] + place[1]).min() < TRACK_WIDTH_M / 2 or not np.isfinite(floors_m).all():
            continue
        plane = np.linalg.lstsq(np.column_stack([samples, np.ones(len(samples))]), floors_m, rcond=None)[0]
        rises_m = scene.surfaces.floor_heights(samples + place) - samples @ plane[:2] - plane[2]
        spokes = np.column_stack([samples, samples @ plane[:2]])
        is_cut = (scene.surfaces.cast(np.append(place, plane[2] + 0.2), spokes).ranges_m < 1).any()
        if is_cut or abs(rises_m).max() > 0.15:
            continue
        lifts = np.outer(flat.vertices[:, :2] @ plane[:2] + plane[2], [0, 0, 1])
        bodies.append(flat.with_vertices(flat.vertices + lifts).translate(*place))
        centres.append(place)
        if len(bodies) == _PEOPLE:
            break
        body = factory.casualty().mesh.on_floor()
    return bodies


def trial(rng: Generator, world: str, sensor: Sensor, settings: Settings) -> Counter[str]:
    """Returns the counts of one scene."""
    scene = build_scene(rng, world, track_m=_TRACK_M, labels=[], clutter_count=20, span_m=4)
    rover = Rover.random(rng, scene.ground, -_TRACK_M / 2, _SPEED_MPS)
    lidar = Lidar.random(rng, SCAN_PATTERNS["vlp16"], scene, _SENSOR_HEIGHT_M) if sensor == "lidar" else None
    detectors = load_detectors(settings, [sensor])
    searched, open_ = (
        searched_places(drive(rng, scene, rover, lidar, Pipeline(settings, detectors))),
        open_places(scene),
    )
    is_searched = KDTree(searched).query(open_)[0] < CELL_M / 2 if len(searched) else np.zeros(len(open_), bool)
    is_beside = abs(open_[:, 0]) < _TRACK_M / 2
    counts = Counter(open=len(open_), searched=is_searched.sum())
    counts.update(beside=is_beside.sum(), searched_beside=is_searched[is_beside].sum())
    if bodies := lay_people(rng, scene, searched):
        scene = replace(scene, surfaces=_WithPeople(scene.surfaces, bodies))
        finds = drive(rng, scene, rover, lidar, Pipeline(settings, detectors)).finds.ranked()
        for body in bodies:
            centre = (body.vertices.min(axis=0) + body.size / 2)[:2]
            near = [
                one for one in finds if kind_of(one.label) == SURVIVOR and math.dist(one.centre[:2], centre) < _FOUND_M
            ]
            counts.update(people=1, found=any(one.confirmed for one in near), listed=bool(near))
    return counts


def summary(name: str, counts: Counter[str]) -> str:
    return (
        f"{name:12} {counts['found']} of {counts['people']} people confirmed, {counts['listed']} listed; "
        f"of {counts['beside'] * CELL_M**2:.0f} m2 of open floor beside the track, "
        f"{counts['searched_beside'] / counts['beside']:.1%} searched; "
        f"with that beyond its ends, {counts['searched'] / counts['open']:.1%}"
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sensor", choices=SENSORS, default="lidar")
    parser.add_argument("--model", help="default: the sensor's own")
    parser.add_argument("--scenes", type=int, default=2 * len(WORLDS))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    settings = settings_from({f"{args.sensor}_model": args.model} if args.model else {})
    total: Counter[str] = Counter()
    for number, world in zip(range(args.scenes), cycle(WORLDS)):
        counts = trial(np.random.default_rng([args.seed, number]), world, args.sensor, settings)
        print(summary(world, counts), flush=True)
        total.update(counts)
    print(summary("all", total))


if __name__ == "__main__":
    main()
