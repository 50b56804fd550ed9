"""The simulation's half of a recipe says which scenes are made, and by which sensors they are seen."""

from dataclasses import dataclass

from subt_detection.datasets.labels import class_name
from subt_detection.detectors.detection import ARTIFACTS, LABELS
from subt_detection.errors import InputError
from subt_detection.schema import option
from subt_detection.simulation.user_sensor import SUFFIXES, UserCamera, read_sensor

WORLD_NAMES = ("tunnel", "cave", "corridor", "room", "car_park", "open_ground")
LIDAR_NAMES = ("vlp16", "hdl32", "os1_64", "os1_128")
CAMERA_NAMES = ("depth", "depth_ideal", "depth_harsh")
SENSOR_NAMES = LIDAR_NAMES + CAMERA_NAMES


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
        if not all(label and path for label, path in self.user_objects):
            raise InputError(f"a mesh is given as CLASS=FILE, such as helmet=helmet.stl, not {list(self.meshes)}")

    @property
    def user_objects(self) -> list[tuple[str, str]]:
        """Each one's class and file."""
        return [(class_name(name), path) for name, _, path in (mesh.partition("=") for mesh in self.meshes)]

    @property
    def lidars(self) -> list[str]:
        return [name for name in self.sensors if name not in self.cameras]

    @property
    def cameras(self) -> list[str]:
        own = [name for name in self.sensors if name.endswith(SUFFIXES) and isinstance(read_sensor(name), UserCamera)]
        return [name for name in self.sensors if name in (*CAMERA_NAMES, *own)]
