"""What a sensor cannot see is said, with when, where and for how far; and nothing is said of a healthy one."""

import re
from dataclasses import replace

import numpy as np
import pytest

from subt_detection.formats.bag_writer import Entry
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.frontend.checks.spells import listed_extent
from subt_detection.geometry.poses import transform_points
from subt_detection.pipeline import Pipeline
from subt_detection.settings import Settings
from test.drives import START_S, WIDE, Drive, ahead, hall, pose, run
from test.samples import CAMERA_TOPIC, LIDAR_TOPIC, cloud, in_order, restamped, stamp_of
from test.spoilers import black_smoke, covered, during, dust, fog, repeating, silent

GROUND = [(-90, -90, -1), (90, 90, 0)]
LIDAR = Drive(people=(), route=ahead(1.5), seconds=3.0)
CAMERA = replace(LIDAR, lidar=False, camera=True, route=ahead(0.8))
PARKED = replace(LIDAR, route=ahead(0))


def tunnel(half_width_m, height_m, start_m=-40, end_m=60):
    walls = [[(start_m, y, 0), (end_m, y + 3, height_m)] for y in (half_width_m, -half_width_m - 3)]
    return [*walls, [(start_m, -half_width_m, height_m), (end_m, half_width_m, height_m + 1)]]


def weaving(time_s):
    return pose(1.2 * time_s, yaw=25 * np.sin(2 * time_s))


@pytest.fixture
def problems(detectors, tmp_path):
    """Returns a function from a drive, or its entries, to its problems. The model runs seldom, to save time."""

    def problems_of(drive):
        pipeline = Pipeline(Settings(stride_sweeps=100), detectors)
        run(pipeline, drive.entries() if isinstance(drive, Drive) else drive, tmp_path)
        return pipeline.mission.tally.problems

    return problems_of


def extent(entry):
    """Returns a spell's start and end in the drive's time, the robot's x at each, and the metres driven."""
    found = re.search(r"and (\S+) m, from (\S+) s at \((\S+), \S+\) to (\S+) s at \((\S+), \S+\) in 'odom'$", entry)
    driven_m, start_s, start_m, end_s, end_m = map(float, found.groups())
    return start_s - START_S, end_s - START_S, start_m, end_m, driven_m


def test_a_covered_side_is_told_with_when_where_and_how_far(pipeline, tmp_path):
    drive = replace(LIDAR, seconds=4.5, spoil=covered(lambda bearings, *_: bearings > 0, 1.0, 3.5))
    results = run(pipeline, drive.entries(), tmp_path)
    (entry,) = pipeline.mission.tally.problems
    assert entry.startswith(f"{LIDAR_TOPIC}: covered or blinded: no returns in 50% of its view, on the left")
    assert "bearings 0 to 180 degrees" in entry
    assert extent(entry) == pytest.approx((1.0, 3.4, 1.5, 5.1, 3.6), abs=0.35)
    assert pipeline.mission.tally.take_news() == [entry]
    warned_s = [one.sweep.stamp_s - START_S for one in results if "covered" in one.problem]
    assert warned_s == pytest.approx(np.arange(1.8, 3.7, 0.2))


def test_covered_lower_beams_raise_no_doubt_about_the_axes(problems):
    (entry,) = problems(with_lidar(covered(lambda _, elevations, __: elevations < 0, 0.85)))
    assert "covered" in entry


def test_each_spell_has_its_own_entry(problems):
    first, second = dust(1, 0.5, 2.0), dust(1, 4.0, 5.5)
    drive = replace(LIDAR, seconds=6, spoil=lambda time_s, *rest: (first if time_s < 3 else second)(time_s, *rest))
    times_s = [extent(entry)[:2] for entry in problems(drive)]
    np.testing.assert_allclose(times_s, [(0.5, 2.0), (4.0, 5.5)], atol=0.25)


def test_bearings_are_the_robots_and_not_the_sensors(problems):
    drive = replace(LIDAR, mount=pose(z=0.6, yaw=90), spoil=covered(lambda bearings, *_: abs(bearings) < 30))
    assert "on the left (bearings 60 to 120 degrees)" in problems(drive)[0]


def camera_covered(where, start_s):
    return replace(CAMERA, spoil=covered(where, start_s, topic=CAMERA_TOPIC))


def with_lidar(spoil, **changes):
    return replace(LIDAR, spoil=spoil, **changes)


@pytest.mark.parametrize(
    ("drive", "words"),
    [
        (with_lidar(covered(lambda b, *_: abs(b) < 20, returns_m=0.05)), "covered .* ahead .bearings -20 to 20"),
        (with_lidar(covered(lambda _, up, __: up > 0)), "covered .* upper part, all round"),
        (with_lidar(covered(lambda _, up, __: up < -6), route=weaving), "covered .* lower part, all round"),
        (with_lidar(covered(lambda b, *_: b < 999)), "covered .* in all of its view"),
        (with_lidar(covered(lambda b, _, time_s: abs(b) < 15 * time_s, 0.5), seconds=4), "covered .* ahead"),
        (with_lidar(covered(lambda b, *_: b < 0), blocks=[GROUND], beams_deg=WIDE), "covered .* on the right"),
        (with_lidar(covered(lambda b, *_: b < 0, 0)), "covered since the start.* on the right"),
        (with_lidar(covered(lambda b, *_: abs(b) < 45, 0)), "covered since the start.* ahead"),
        (with_lidar(covered(lambda _, up, __: up < 0, 0)), "covered since the start.* lower part"),
        (with_lidar(covered(lambda _, up, __: up > 0, 0, returns_m=0.06)), "covered since the start.* upper part"),
        (with_lidar(dust(0.3)), "dust.* in all of its view"),
        (with_lidar(dust(15), route=ahead(0)), "dust"),
        (with_lidar(dust(2, 1.0), blocks=[GROUND]), "dust"),
        (with_lidar(dust(1, 1.0, from_m=2, where=lambda p: p[:, 0] > abs(p[:, 1]))), "dust.* ahead"),
        (with_lidar(dust(0.02, from_m=1.2)), "smoke: nothing is seen beyond 1.4 m"),
        (with_lidar(black_smoke(3)), "smoke: nothing is seen beyond [23]"),
        (with_lidar(fog(1.0)), "few beams return"),
        (with_lidar(repeating(1.0)), "same frame again"),
        (with_lidar(repeating(1.0), route=ahead(0)), "same frame again"),
        (replace(LIDAR, odometry=lambda *_: pose()), "do not align with their poses, by 1.5 m/s"),
        (replace(LIDAR, route=ahead(0.3), seconds=4, odometry=lambda *_: pose()), "do not align .* by 0.3 m/s"),
        (
            replace(LIDAR, route=lambda t: pose(yaw=30 * t), odometry=lambda *_: pose()),
            "do not align .* (29|30|31) degrees/s",
        ),
        (replace(LIDAR, odometry=lambda t, _: pose(2.2 * t)), "do not align .* by 0.[678] m/s"),
        (replace(LIDAR, mount_error=pose(yaw=180)), "do not align .* by 3.0 m/s"),
        (replace(LIDAR, route=weaving, odometry=lambda t, _: weaving(t - 0.4)), "do not align .* clock"),
        (camera_covered(lambda b, *_: b > 0, 1.0), "covered .* .bearings 0 to"),
        (camera_covered(lambda b, *_: b > 0, 0), "covered since the start.* .bearings 0 to"),
        (camera_covered(lambda _, up, __: up < 0, 1.0), "covered .* lower part"),
        (camera_covered(lambda b, *_: b < 999, 1.0), "covered .* in all of its view"),
        (replace(CAMERA, spoil=dust(1, topic=CAMERA_TOPIC)), "dust"),
        (replace(CAMERA, spoil=repeating(1.0, CAMERA_TOPIC)), "same frame again"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_once(problems, drive, words):
    (entry,) = filter(listed_extent, problems(drive))
    assert re.search(words, entry)


@pytest.mark.parametrize(
    ("spoil", "words", "expected"),
    [
        (silent(1.05, 2.95), "interrupted: no cloud came", (1, 3, 1.5, 4.5, 3)),
        (silent(1.05, 4.95), "interrupted: no cloud came", (1, 5, 1.5, 7.5, 6)),
        (silent(1.05), "dead or cut off", (1, 5.5, 1.5, 8.2, 6.7)),
        (silent(4.05), "dead or cut off", (4, 5.5, 6, 8.2, 2.2)),
        (silent(0, 3.95), "started late", (0, 4, 0, 6, 6)),
        (
            during(1.05, 9, lambda points, time_s: None if round(10 * time_s) % 5 else points),
            "at 2.0 Hz instead of 10 Hz",
            (1, 5.5, 1.5, 8.2, 6.7),
        ),
    ],
)
def test_missing_clouds_are_told_by_the_other_messages(problems, spoil, words, expected):
    (entry,) = problems(with_lidar(spoil, seconds=5.5, beams_deg=[-15, -9, -3, 3]))
    assert words in entry
    assert extent(entry) == pytest.approx(expected, abs=0.25)


def test_a_lidar_that_dies_with_its_poses_is_told_by_a_topic_that_is_not_read(problems):
    entries = replace(LIDAR, seconds=1).entries()
    (entry,) = problems([*entries, Entry("/other", START_S + 6, entries[0].message)])
    assert "dead or cut off: no more clouds came; for 5.0 s" in entry


def test_a_camera_that_dies_is_told_while_the_lidar_goes_on(problems):
    (entry,) = problems(with_lidar(silent(0.5, topic=CAMERA_TOPIC), camera=True))
    assert entry.startswith(f"{CAMERA_TOPIC}: dead")


@pytest.mark.parametrize("later_s", [-999, -37, -1.5, 2, 37])
def test_a_clock_that_is_off_against_tf_is_named(problems, later_s):
    entries = replace(LIDAR, seconds=4, beams_deg=[-15, -9, -3, 3]).entries()
    found = problems([restamped(one, later_s) if one.topic == LIDAR_TOPIC else one for one in entries])
    assert any("sensor's clock is" in entry for entry in found)
    assert extent(found[-1])[-1] > 2


def test_tf_that_stops_for_a_while_is_a_spell(problems):
    entries = replace(LIDAR, seconds=4.5).entries()
    found = problems([one for one in entries if one.topic != "/tf" or not 1 < one.time_s - START_S < 3.5])
    (entry,) = filter(listed_extent, found)
    assert "dropped for lack of poses" in entry


def non_repeating(bearings, elevations, time_s):
    """Leaves out patches that are elsewhere in each sweep."""
    return np.sin(0.3 * bearings + 37 * time_s) * np.sin(0.5 * elevations + 23 * time_s) > 0


def foliage(points, time_s):
    """Scatters the returns that are behind the faces of two hedges."""
    depths = np.random.default_rng(round(10 * time_s)).uniform(1, 2, len(points))
    return points * np.where((abs(points[:, 1]) > 0.75) & (points[:, 2] > -0.5), depths, 1)[:, None]


HEALTHY = {
    "forward only": with_lidar(covered(lambda b, *_: abs(b) > 50, 0)),
    "solid state, with y forward": with_lidar(covered(lambda b, *_: abs(b - 90) > 60, 0)),
    "facing backwards": with_lidar(covered(lambda b, *_: abs(b) > 60, 0), mount=pose(z=0.6, yaw=180)),
    "a mast": with_lidar(covered(lambda b, *_: abs(b - 120) < 17, 0, returns_m=0.1)),
    "a non-repeating pattern": with_lidar(covered(non_repeating, 0), beams_deg=np.linspace(-7, 52, 20)),
    "out of a hall": replace(LIDAR, blocks=[GROUND, *tunnel(2, 3, end_m=2)], route=ahead(3), camera=True),
    "past a wall's end": replace(LIDAR, blocks=[GROUND, [(-30, 1.5, 0), (1, 2, 3)]], route=ahead(3)),
    "onto a bridge": replace(LIDAR, blocks=[[(-90, -90, -1), (2, 90, 0)], [(2, -1, -1), (90, 1, 0)]], route=ahead(3)),
    "into a narrow tunnel": with_lidar(
        during(0, 9, lambda points, _: points[np.linalg.norm(points, axis=1) > 0.5]),
        blocks=[*hall(), *tunnel(0.38, 1.2, start_m=1.5)],
        seconds=4,
    ),
    "between hedges": with_lidar(during(0, 9, foliage), blocks=[GROUND, *tunnel(0.8, 2)[:2]]),
    "parked": replace(PARKED, camera=True),
    "weaving": replace(LIDAR, route=weaving, camera=True),
    "an odometry jump": replace(LIDAR, odometry=lambda t, true: pose(0.7 * (t > 1.5), 0.4 * (t > 1.5)) @ true),
    "a lost cloud or two": with_lidar(silent(1.05, 1.35)),
    "a camera up to a wall": replace(
        CAMERA, blocks=[*hall(), [(2.5, -4, 0), (3, 4, 3)]], route=lambda t: pose(min(1.5 * t, 1.8)), seconds=4
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_sensor_gets_no_warning(problems, name):
    assert problems(HEALTHY[name]) == []


@pytest.mark.parametrize("blocks", [[GROUND], hall()], ids=["under the sky", "in a hall"])
def test_people_who_walk_by_are_no_fault(problems, blocks):
    def moment(time_s):
        places = [(-2 + 1.2 * time_s, 0.9), (-3 + 1.2 * time_s, -1.2), (1.2, -2 + time_s)]
        walkers = [[(x - 0.15, y - 0.25, 0), (x + 0.15, y + 0.25, 1.8)] for x, y in places]
        entries = replace(PARKED, blocks=[*blocks, *walkers], seconds=0.1, camera=True).entries()
        clouds = [one for one in entries if not one.topic.startswith("/tf")]
        return [replace(restamped(one, time_s), time_s=one.time_s + time_s) for one in clouds]

    poses = replace(PARKED, camera=True, seconds=4, spoil=lambda *_: None, blocks=[]).entries()
    assert problems(in_order(*poses, *(entry for tenth in range(39) for entry in moment(tenth / 10)))) == []


@pytest.mark.parametrize(("spoil", "words"), [(covered(lambda b, *_: b > 0), "covered"), (dust(1), "dust")])
def test_a_sensor_that_no_frame_is_named_for_is_judged_too(problems, spoil, words):
    drive = with_lidar(
        lambda *arguments: spoil(*arguments) + np.array([0.1, 0, 0.7]), mount=pose(), frames=("odom", "x")
    )
    entries = replace(drive, mount_error=pose(0.1, z=0.7)).entries()
    entries[0].message.transforms[0].child_frame_id = "base_link"
    for entry in entries:
        if entry.topic == LIDAR_TOPIC:
            entry.message.header.frame_id = "base_link"
    (entry,) = problems(entries)
    assert words in entry


def test_a_looped_bag_is_no_fault(problems):
    entries = replace(LIDAR, seconds=2).entries()
    assert problems([*entries, *(replace(one, time_s=one.time_s + 2.5) for one in entries)]) == []


def test_clouds_that_a_recorder_held_back_are_no_fault(problems):
    def held_back(entry):
        is_held = entry.topic == LIDAR_TOPIC and START_S + 1 < entry.time_s < START_S + 4.5
        return replace(entry, time_s=START_S + 4.5 + (entry.time_s - START_S) / 1e4) if is_held else entry

    assert problems(in_order(*map(held_back, replace(LIDAR, seconds=5).entries()))) == []


def test_a_simulator_without_noise_may_repeat_itself_while_parked(problems):
    assert problems(replace(PARKED, spoil=repeating(0))) == []


@pytest.mark.parametrize("frame_id", ["odom", "base_link"])
@pytest.mark.parametrize(("start_s", "count"), [(9, 0), (1, 1)])
def test_clouds_in_another_frame_are_judged_from_their_sensor(problems, frame_id, start_s, count):
    drive = with_lidar(covered(lambda bearings, *_: bearings > 0, start_s), route=weaving)

    def registered(entry):
        stamp_s = stamp_of(entry.message)
        base = drive.route(stamp_s - START_S) if frame_id == "odom" else pose()
        points = transform_points(decode_cloud(entry.message).points, base @ drive.mount)
        return Entry(entry.topic, entry.time_s, cloud(points, frame_id, stamp_s))

    found = problems([registered(one) if one.topic == LIDAR_TOPIC else one for one in drive.entries()])
    assert ["bearings 0 to 180" in entry for entry in found] == [True] * count
