import numpy as np
import pytest

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.sample import Sample
from test.samples import box


@pytest.mark.parametrize(("seen_m", "counted"), [((0.5, 0.4), False), ((1.7, 0.03), False), ((1.2, 0.4), True)])
def test_a_casualty_of_whom_little_is_seen_is_ignored(seen_m, counted):
    points = np.random.default_rng(0).uniform(0, [*seen_m, 0.1], (2000, 3)) - [0.9, 0.2, 0]
    assert Sample.labelled(points, box(size=(1.8, 0.5, 0.3))[None], ["casualty"]).truth.counted.tolist() == [counted]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(["casualty"], ["casualty"]), (["backpack", "survivor"], ["survivor", "survivor", "backpack"])],
)
def test_each_network_reads_the_labels_its_own_way(tmp_path, classes, expected):
    for folder in ("points", "labels"):
        (tmp_path / folder).mkdir()
    np.save(tmp_path / "points/a.npy", np.ones((9, 3)))
    (tmp_path / "labels/a.txt").write_text(
        "".join(f"0 0 0 1 1 1 0 {n}\n" for n in ("Casualty", "survivor", "backpack"))
    )
    assert DataSet.read([tmp_path], classes)[0].truth.labels.tolist() == expected
