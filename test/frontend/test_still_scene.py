"""A parked rover searches less while nothing changes, and notices someone who comes all the same."""

import itertools

import numpy as np

from test.drives import START_S, Drive, ahead, pose, run

ARRIVAL_S = 6.25


def test_it_rests_and_wakes_for_someone_who_comes(pipeline, tmp_path):
    first, second = pose(4, 2.5, yaw=-100), pose(-3.5, -2, yaw=20)
    one, two = (Drive(people, route=ahead(0), seconds=ARRIVAL_S + 2).entries() for people in ([first], [first, second]))
    results = run(
        pipeline, [a if a.time_s < START_S + ARRIVAL_S else b for a, b in zip(one, two, strict=True)], tmp_path
    )
    times_s = np.array([result.sweep.stamp_s - START_S for result in results])
    searched = np.array([True, *(new.outcome is not old.outcome for old, new in itertools.pairwise(results))])
    assert searched[(times_s < 3) | (times_s > ARRIVAL_S)].all()
    assert 1 <= searched[(times_s > 4.1) & (times_s < ARRIVAL_S)].sum() <= 3
    assert {len(result.detections) for result, time_s in zip(results, times_s, strict=True) if time_s < ARRIVAL_S} == {
        1
    }
    assert len(pipeline.mission.finds.confirmed()) == 2
