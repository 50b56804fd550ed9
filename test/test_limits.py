from dataclasses import replace

import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.cloud_files import read_cloud
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.limits import CLOUD_POINTS, MODEL_BYTES, WINDOW_VOXELS
from subt_detection.pipeline import load_detectors
from subt_detection.settings import Settings
from test.formats.test_files import PCD, PLY
from test.samples import cloud

TOO_MANY = CLOUD_POINTS + 1
REFUSAL = "has 10,000,001 points, and the limit is 10,000,000"


def hollow(path, size):
    with path.open("wb") as file:
        file.truncate(size)


WRITERS = {
    "a.npy": lambda path: np.lib.format.open_memmap(path, "w+", np.float32, (TOO_MANY, 3)),
    "a.bin": lambda path: hollow(path, 16 * TOO_MANY),
    "a.pcd": lambda path: path.write_bytes((PCD % b"binary_compressed").replace(b"POINTS 3", b"POINTS %d" % TOO_MANY)),
    "a.ply": lambda path: path.write_bytes((PLY % b"ascii").replace(b"vertex 3", b"vertex %d" % TOO_MANY)),
    "a.txt": lambda path: path.write_bytes(b"1 2 3\n" * TOO_MANY),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_of_too_many_points_is_refused(tmp_path, name):
    WRITERS[name](tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.* {REFUSAL}"):
        read_cloud(tmp_path / name)


def test_so_is_a_message():
    with pytest.raises(InputError, match=REFUSAL):
        decode_cloud(replace(cloud(np.ones((1, 3))), width=TOO_MANY))


def test_a_window_of_too_many_voxels_is_refused(pipeline):
    fog = np.random.default_rng(0).uniform([-14, -14, -2], [14, 14, 2], (int(1.5 * WINDOW_VOXELS), 3))
    pipeline.retune(Settings(max_range_m=20))
    with pytest.raises(InputError, match="voxels, and the limit is 1,000,000"):
        pipeline.detect_cloud(fog, "lidar")


def test_a_model_of_too_many_bytes_is_refused(tmp_path):
    hollow(tmp_path / "a.onnx", MODEL_BYTES + 1)
    with pytest.raises(InputError, match="bytes, and the limit is 500,000,000"):
        load_detectors(Settings(lidar_model=str(tmp_path / "a.onnx")))


def test_a_1080p_frame_is_well_within_them(pipeline):
    floor = np.random.default_rng(0).uniform([-2, 1, 1], [2, 1.005, 4], (1920 * 1080, 3))
    assert pipeline.detect_cloud(floor, "rgbd").status == "ok"
