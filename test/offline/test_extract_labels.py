"""These tests check the labels that `extract` writes."""

import numpy as np

from subt_detection.cli.main import main
from subt_detection.datasets.dataset import DataSet
from subt_detection.detectors.detection import LABELS
from subt_detection.formats.bag_writer import Entry, tf_message, write_bag
from subt_detection.geometry.ground import find_ground
from subt_detection.paths import DEMO_BAG
from test.samples import CAMERA_TOPIC, DEMO_TRUTH, demo_entries, link


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def test_a_camera_is_extracted_level_with_its_casualty_with_or_without_tf(tmp_path):
    write_bag(tmp_path / "no_tf", demo_entries(CAMERA_TOPIC))
    for number, bag in enumerate((DEMO_BAG, tmp_path / "no_tf")):
        run("extract", bag, "--sensor", "rgbd", "--every", 0.5, "--out", tmp_path / str(number))
        data = DataSet.read([tmp_path / str(number)], LABELS)
        samples = [sample for sample in (data[index] for index in range(len(data))) if sample.truth.counted.any()]
        assert len(samples) >= 2
        for sample in samples:
            assert set(sample.truth.labels) == {"casualty"}
            assert find_ground(sample.points, level=True).levelling[2, 2] > 0.995


def test_boxes_stay_on_their_objects_when_the_map_comes_midway(tmp_path):
    entries = demo_entries()
    late_s = entries[0].time_s + 2
    entries.append(Entry("/tf", late_s, tf_message([link("map", "odom", late_s, at=(500, -40, 3), yaw=2)])))
    write_bag(tmp_path / "bag", sorted(entries, key=lambda entry: entry.time_s))
    labels = []
    for number, bag in enumerate((DEMO_BAG, tmp_path / "bag")):
        run("extract", bag, "--out", tmp_path / str(number))
        labels.append([entry.labels for entry in DataSet.read([tmp_path / str(number)], LABELS).entries])
    assert sum(len(one.names) for one in labels[0]) > 2 * len(DEMO_TRUTH.names)
    for plain, mapped in zip(*labels, strict=True):
        np.testing.assert_allclose(mapped.boxes[:, :6], plain.boxes[:, :6], atol=0.01)


def test_extract_never_writes_over_a_folder_and_leaves_none_when_it_fails(tmp_path, capsys):
    assert main(["extract", str(DEMO_BAG), "--out", str(tmp_path)]) == 1
    assert "exists already" in capsys.readouterr().err
    assert main(["extract", str(DEMO_BAG), "--topic", "/nothing", "--out", str(tmp_path / "set")]) == 1
    assert not list(tmp_path.iterdir())
