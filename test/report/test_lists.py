import json
import os
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from subt_detection.cli.main import main
from subt_detection.errors import InputError
from subt_detection.formats.bags import open_bag
from subt_detection.offline.replay import replay, replay_records
from subt_detection.paths import DEMO_BAG
from subt_detection.pipeline import Pipeline
from subt_detection.ros.autosave import Lists
from subt_detection.settings import Settings
from subt_detection.tracking.records import finds_record
from subt_detection.tracking.stored import resumable_record, resumed_mission
from test.samples import LIDAR_TOPIC, confirmed_finds

RUN, LIDAR = Settings(run_name="a"), {LIDAR_TOPIC: "lidar"}


def kept(pipeline, lists, windows=12):
    """The clock stands still, so no routine save is ever due."""
    pipeline.mission = lists.start(RUN)
    with open_bag(DEMO_BAG) as bag:
        for _ in islice(replay(bag, LIDAR, pipeline), windows):
            lists.keep(pipeline.mission, now_s=-1)
            yield pipeline.mission


def test_a_find_is_on_disk_as_soon_as_it_is_confirmed(pipeline):
    lists = Lists(RUN, "/rover")
    for mission in kept(pipeline, lists):
        assert {one["id"] for one in confirmed_finds(lists.folder)} == {one.id for one in mission.finds.confirmed()}
    assert confirmed_finds(lists.folder)
    assert lists.folder == Path(os.environ["ROS_HOME"], "subt_detection/rover/a/1")


def test_a_list_is_taken_up_whole_and_only_by_its_own_run(pipeline):
    *_, mission = kept(pipeline, lists := Lists(RUN, "/"))
    lists.close(mission)
    lists.flush()
    resumed = Lists(RUN, "/").resumed(RUN)
    assert resumable_record(resumed) == resumable_record(mission)
    assert (resumed.track.samples == mission.track.samples).all()
    np.testing.assert_allclose(resumed.finds.ranked()[0].points, mission.finds.ranked()[0].points, atol=1e-3)
    assert [Lists(Settings(), "/").resumed(RUN), Lists(RUN, "/other").resumed(RUN)] == [None, None]


def test_after_a_reset_the_new_list_is_taken_up_and_the_old_one_stays(pipeline):
    *_, mission = kept(pipeline, lists := Lists(RUN, "/"))
    first = lists.folder
    lists.close(mission)
    lists.start(RUN)
    lists.flush()
    assert not Lists(RUN, "/").resumed(RUN).finds.ranked()
    assert len(confirmed_finds(first)) == len(mission.finds.confirmed()) > 0
    assert (first / "report.html").exists()


def test_kiss_icp_starts_anew_where_the_robot_was_last_and_doubles_no_find(detectors):
    settings = Settings(run_name="a", lidar_odometry=True)
    with open_bag(DEMO_BAG) as bag:
        records = list(bag.records([LIDAR_TOPIC, "/tf_static"]))
    lists, first, second = Lists(settings, "/"), Pipeline(settings, detectors), Pipeline(settings, detectors)
    first.mission = lists.start(settings)
    list(replay_records(records[:21], LIDAR, first))
    lists.close(first.mission)
    lists.flush()
    second.take_up(lists.resumed(settings))
    list(replay_records(records[:1] + records[21:], LIDAR, second))
    assert {one.id for one in second.mission.finds.confirmed()} >= {one.id for one in first.mission.finds.confirmed()}
    labels = [one.label for one in second.mission.finds.confirmed()]
    assert [labels.count(label) for label in ("backpack", "fire_extinguisher")] == [1, 1]
    assert 1 <= labels.count("survivor") <= 2  # The one who lies is faint to a LiDAR.


def test_finds_that_tf_placed_are_not_shifted_by_kiss_icp_while_tf_is_late(pipeline, detectors):
    *_, mission = kept(pipeline, Lists(RUN, "/"))
    before, again = finds_record(mission)["finds"], Pipeline(Settings(lidar_odometry=True), detectors)
    again.take_up(mission)
    with open_bag(DEMO_BAG) as bag:
        assert not any(result.posed for result in replay_records(islice(bag.records([LIDAR_TOPIC]), 3), LIDAR, again))
    assert finds_record(mission)["finds"] == before


def test_a_folder_that_cannot_be_written_is_told(tmp_path, pipeline):
    (tmp_path / "file").touch()
    lists = Lists(Settings(finds_dir=str(tmp_path / "file")), "/")
    *_, mission = kept(pipeline, lists)
    lists.close(mission)
    lists.flush()
    assert "cannot be saved in" in lists.problem


def test_a_damaged_list_is_named(pipeline):
    list(kept(pipeline, lists := Lists(RUN, "/"), windows=1))
    lists.flush()
    (lists.folder / "finds.json").write_text('{"format": 1, "fin')
    with pytest.raises(InputError, match=r"finds\.json cannot be read"):
        Lists(RUN, "/").resumed(RUN)


def test_report_takes_the_nodes_last_list(pipeline, capsys):
    assert main(["report"]) == 1
    assert "there is no finds.json" in capsys.readouterr().err
    list(kept(pipeline, lists := Lists(RUN, "/rover")))
    lists.flush()
    assert main(["report"]) == 0
    assert '"label":"backpack"' in (lists.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2}, "upgrade"), ({"finds": [{"id": 1}]}, "cannot be read as a list of finds")]
)
def test_report_refuses_what_it_cannot_read(tmp_path, pipeline, capsys, change, message):
    (tmp_path / "finds.json").write_text(json.dumps(finds_record(pipeline.mission) | change))
    assert main(["report", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_a_list_of_format_1_is_taken_up():
    """These files stand for what users have stored, and must never be written anew."""
    (find,) = resumed_mission(Path(__file__).with_name("format_1"), RUN).finds.confirmed()
    assert (find.label, len(find.points) > 0) == ("survivor", True)
