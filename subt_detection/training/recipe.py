"""A recipe: all that decides a model, from the simulated worlds to the last training step."""

import math
from dataclasses import dataclass
from pathlib import Path

from subt_detection.detectors.detection import ARTIFACTS, LABELS
from subt_detection.errors import InputError
from subt_detection.formats.labels import class_name
from subt_detection.formats.schema import option, read_yaml, updated
from subt_detection.pipeline.settings import Settings
from subt_detection.training.own_sensor import SUFFIXES, OwnCamera, read_sensor

WORLD_NAMES = ("tunnel", "cave", "corridor", "room", "car_park", "open_ground")
LIDAR_NAMES = ("vlp16", "hdl32", "os1_64", "os1_128")
CAMERA_NAMES = ("depth", "depth_ideal", "depth_harsh")
SENSOR_NAMES = LIDAR_NAMES + CAMERA_NAMES
NETWORK_NAMES = ("parta2", "votenet", "resqnet")
PRESET_NAMES = ("compact", "paper", "rover")
ALIGNING_METHODS = ("geodesic", "point_dan", "at", "at_as")
METHODS = ("only_syn", "only_real", "syn_and_real", *ALIGNING_METHODS)


@dataclass(frozen=True)
class Simulation:
    """In `worlds`, `sensors`, `sweeps` and `labels`, an entry that is repeated is drawn more often."""

    seed: int = option(0, "Decides every scene.", low=0)
    scenes: int = option(100, "Furnished worlds.", low=1)
    views: int = option(4, "Clouds taken of each scene, each by a sensor of its own.", low=1)
    worlds: tuple[str, ...] = option(WORLD_NAMES, "The kinds of place, taken in turn.", choices=WORLD_NAMES)
    sites: tuple[str, ...] = option((), "Meshes of your own places, to take in turn instead of the worlds.")
    sensors: tuple[str, ...] = option(("vlp16",), "LiDARs or cameras to draw from: names, or YAML files.")
    sensor_height_m: tuple[float, float] = option((0.35, 2.0), "Least and most, above the floor.", low=0.1, high=2.2)
    sweeps: tuple[int, ...] = option((1, 5), "Sweeps a window, to draw from.", low=1, high=10)
    parked_share: float = option(0.3, "The share of windows from a rover that stands still.", low=0, high=1)
    artifacts: int = option(9, "Artifacts tried in each scene.", low=0, high=50)
    labels: tuple[str, ...] = option(ARTIFACTS, "What they are drawn from.", choices=LABELS)
    meshes: tuple[str, ...] = option((), "Your own objects, each as CLASS=FILE, to draw from besides.")
    paper_bodies: bool = option(False, "In their place, one body of the ResQNet paper's grid a scene.")
    sitters: int = option(0, "Further survivors, who sit but otherwise look like casualties.", low=0, high=50)
    decoys: int = option(0, "Things that could pass for a casualty, tried in each scene.", low=0, high=50)
    clutter: tuple[int, int] = option((8, 90), "Least and most other things tried in each scene.", low=0, high=500)
    range_m: float = option(8.5, "Points beyond this are not stored.", low=3, high=10)

    def __post_init__(self) -> None:
        for name in ("sensor_height_m", "clutter"):
            least, most = getattr(self, name)
            if least > most:
                raise InputError(f"{name} must give the least first, not {[least, most]}")
        for name in self.sensors:
            if name not in SENSOR_NAMES and not name.endswith(SUFFIXES):
                raise InputError(f"a sensor is one of {', '.join(SENSOR_NAMES)} or a .yaml file, not {name!r}")
        if not all(label and path for label, path in self.own_objects):
            raise InputError(f"a mesh is given as CLASS=FILE, such as helmet=helmet.stl, not {list(self.meshes)}")

    @property
    def own_objects(self) -> list[tuple[str, str]]:
        """Each one's class and file."""
        return [(class_name(name), path) for name, _, path in (mesh.partition("=") for mesh in self.meshes)]

    @property
    def lidars(self) -> list[str]:
        return [name for name in self.sensors if name not in self.cameras]

    @property
    def cameras(self) -> list[str]:
        own = [name for name in self.sensors if name.endswith(SUFFIXES) and isinstance(read_sensor(name), OwnCamera)]
        return [name for name in self.sensors if name in (*CAMERA_NAMES, *own)]


@dataclass(frozen=True)
class Augmentations:
    """The ResQNet paper's, each with the share of the clouds that it is applied to."""

    gaussian_noise: float = option(0.0, "On the heightmap image.", low=0, high=1)
    salt_and_pepper: float = option(0.0, "On the heightmap image.", low=0, high=1)
    periodic_noise: float = option(0.0, "On the heightmap image.", low=0, high=1)
    sensor_noise: float = option(0.0, "On the cloud.", low=0, high=1)
    down_sampling: float = option(0.0, "Of the cloud.", low=0, high=1)
    segment_removal: float = option(0.0, "From the cloud.", low=0, high=1)


@dataclass(frozen=True)
class Training:
    seed: int = option(0, "Decides the first weights and every batch.", low=0)
    network: str = option("parta2", "What is trained.", choices=NETWORK_NAMES)
    preset: str = option("compact", "The network's size; rover is Part-A2 with a judge.", choices=PRESET_NAMES)
    classes: tuple[str, ...] = option(ARTIFACTS, "Of Part-A2 and VoteNet. `train` adds the data's own.")
    class_weights: tuple[float, ...] = option(
        (1.2, 1.2, 1.0), "How often each is drawn; further classes get the highest.", low=0.01, high=100
    )
    steps: int = option(10_000, "Optimiser steps.", low=1)
    crops: int = option(12, "Crops a step, round artifacts and at random.", low=1, high=256)
    mined_crops: int = option(4, "Further crops a step, round the network's own false alarms.", low=0, high=32)
    crop_m: float = option(3.0, "A crop's mean diameter; 16 takes whole windows, for a GPU.", low=2, high=16)
    learning_rate: float = option(0.004, "The peak, after the warm-up.", low=1e-6, high=1)
    weight_decay: float = option(0.05, "Of the weight matrices.", low=0, high=1)
    mixed_precision: bool = option(True, "Use bfloat16 products where the processor has them.")
    validations: int = option(10, "Times a run that the held-out clouds are scored.", low=1, high=1000)
    augmentations: Augmentations = Augmentations()
    judge_share: float = option(1.0, "The judge's steps, which follow, as a multiple of those.", low=0.01, high=100)
    judge_batch: int = option(64, "Close-ups a step of the judge's.", low=1, high=8192)

    method: str = option("syn_and_real", "How simulated and real clouds are used.", choices=METHODS)
    real_ratio: float = option(2.0, "Real crops for each simulated one.", low=0.01, high=100)
    unlabelled_crops: int = option(4, "Further crops a step, of unlabelled clouds.", low=1, high=64)
    level: int = option(4, "Of the encoder, whose features are aligned.", low=2, high=4)
    alpha: float = option(0.1, "The alignment's full weight.", low=0, high=1000)
    alpha_ramp: float = option(1.5, "The share of the run in which it rises from 0 to that.", low=0.001, high=10)
    critic_steps: int = option(2, "The critic's updates for each of the network's.", low=1, high=20)
    gradient_penalty: float = option(10.0, "Its weight; with 0, the critic's weights are clipped.", low=0, high=1000)

    def __post_init__(self) -> None:
        if self.preset == "rover" and self.network != "parta2":
            raise InputError(f"the preset 'rover' is for parta2; {self.network} takes compact or paper")
        if self.network == "resqnet" and self.method in ALIGNING_METHODS:
            raise InputError(f"the method '{self.method}' is for parta2 and votenet; resqnet takes syn_and_real")
        if self.crops < 2 and self.method in ALIGNING_METHODS:
            raise InputError(f"the method '{self.method}' needs at least 2 crops, a simulated one and a real one")
        if list(self.classes) != list(dict.fromkeys(filter(None, map(class_name, self.classes)))):
            raise InputError(f"classes must be distinct names, spelled like fire_extinguisher, not {self.classes}")

    @property
    def whole_windows(self) -> bool:
        return self.crop_m >= 2 * Settings.max_range_m

    @property
    def judge_steps(self) -> int:
        return math.ceil(self.steps * self.judge_share) if self.preset == "rover" else 0

    @property
    def total_steps(self) -> int:
        return self.steps + self.judge_steps

    def class_weight(self, name: str) -> float:
        return dict(zip(self.classes, self.class_weights, strict=False)).get(name, max(self.class_weights))


@dataclass(frozen=True)
class Recipe:
    simulation: Simulation = Simulation()
    training: Training = Training()


def read_recipe(path: Path) -> Recipe:
    return updated(Recipe(), read_yaml(path))
