"""These tests put more people in one window than any graph lists in one run."""

import numpy as np
import pytest

from subt_detection.detectors.kinds import detector_for
from subt_detection.detectors.model import Model, load_model
from test.drives import Drive, ahead, hall, pose, run

HEIGHT_M = 2.0


def crowd(*rings):
    """Returns a parked rover among rings, each a radius and a count, of people who face it. None hides another."""
    people = [pose(yaw=360 * i / count) @ pose(radius_m, yaw=180) for radius_m, count in rings for i in range(count)]
    beams_deg = np.linspace(-45, -5, 48)
    return Drive(people, hall(9), ahead(0), seconds=1.5, beams_deg=beams_deg, mount=pose(z=HEIGHT_M))


def people_found(centres, drive):
    """Returns how many people have a box, once it is checked that each box is of another person."""
    distances_m = np.linalg.norm(np.array(centres)[:, None, :2] - drive.centres[:, :2], axis=2)
    assert distances_m.min(axis=1).max() < 0.45  # They sit 0.94 m apart or more.
    assert len(set(distances_m.argmin(axis=1))) == len(centres)
    return len(centres)


# parta2_compact scores a few of these people below its threshold, also when it is exported without a limit.
@pytest.mark.parametrize(("model", "expected"), [("parta2", 60), ("votenet", 60), ("parta2_compact", 54)])
def test_sixty_people_get_a_box_each(model, expected):
    drive = crowd((3, 20), (6.3, 40))
    detections = detector_for(load_model(model, "cpu", 1), None).detect(drive.sweep(), level=True).detections
    assert {found.label for found in detections} == {"survivor"}
    assert people_found([found.centre for found in detections], drive) >= expected


def test_each_of_forty_people_is_confirmed(pipeline, tmp_path):
    drive = crowd((3, 12), (6.3, 28))
    run(pipeline, drive.entries(), tmp_path)
    assert people_found([find.box[:3] for find in pipeline.mission.finds.confirmed()], drive) == 40


def test_a_few_people_cost_one_run_of_each_stage(detectors, monkeypatch):
    stages, run_stage = [], Model.run

    def counted(model, arrays, outputs, stage=0):
        stages.append(stage)
        return run_stage(model, arrays, outputs, stage)

    monkeypatch.setattr(Model, "run", counted)
    assert len(detectors["lidar"].detect(crowd((4, 8)).sweep(), level=True).detections) == 8
    assert stages == [0, 1]
