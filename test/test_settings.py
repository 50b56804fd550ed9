from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from subt_detection.errors import InputError
from subt_detection.settings import Settings, read_settings

ROOT = Path(__file__).parents[1]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    return read_settings(tmp_path / "a.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "max_range_m: 70e-1\r\nlidar_topics: /a\r\n",
        "/**:\n  ros__parameters: {max_range_m: 7.0, lidar_topics: [/a], use_sim_time: true}",
        "rover:\n  subt_detection:\n    ros__parameters: {max_range_m: 7}\n"
        "/**:\n  ros__parameters: {max_range_m: 9, lidar_topics: [/a]}\n"
        "slam:\n  ros__parameters: {other: 1}",
    ],
)
def test_plain_and_ros_files_agree(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == Settings(max_range_m=7.0, lidar_topics=("/a",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_range: 7", "unknown setting 'max_range'; did you mean 'max_range_m'"),
        ("max_range_m: 700", "max_range_m must be from 1 to 30"),
        ("max_range_m: .nan", "max_range_m must be from"),
        ("max_range_m: 7,5", "max_range_m must be a number"),
        ("window_sweeps: true", "window_sweeps must be a whole number"),
        ("device: gpu", "device must be one of auto, cpu, cuda"),
        ("body_min_m: [1, 2]", "body_min_m needs 3 values"),
        ("body_min_m: [1, 0, 0]", "body_min_m .* must not exceed"),
        ("min_range_m: 9", "min_range_m .* must be below max_range_m"),
        ("threads: 1\nthreads: 2", "line 2 gives 'threads' a second time"),
        ("slam:\n  ros__parameters: {a: 1}", "no parameters for 'subt_detection'"),
        ("rgbd_topics: /velodyne_points", "is in both lidar_topics and rgbd_topics"),
        ("static_transforms: base lidar 0 0 1", "needs 'parent child x y z roll pitch yaw'"),
        ("static_transforms: base lidar 0 0 1 180 0 0", "seem to be degrees"),
        ("run_name: ../other", "run_name must be of letters"),
        ("threads: [", "not valid YAML"),
        ("threads = 2", "name: value"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_the_manual_has_a_row_for_every_setting():
    manual = (ROOT / "docs/node.md").read_text()
    for one in fields(Settings):
        default = list(one.default) if isinstance(one.default, tuple) else one.default
        shown = yaml.safe_dump(default, default_flow_style=True).splitlines()[0]
        assert f"| `{one.name}` | `{shown}` | {one.metadata['doc']} |" in manual
