import re
import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import zstandard

from subt_detection.errors import InputError
from subt_detection.formats.bag_writer import Entry, tf_message, write_bag
from subt_detection.formats.bags import open_bag
from subt_detection.formats.storage.base import offers_transient_local
from test.samples import cloud, link, stamp_of, write_ros1_bag, write_ros1_mcap, write_ros2_bag

POINTS = np.random.default_rng(0).uniform(-9, 9, (10_000, 3))
STATIC = Entry("/tf_static", 1, tf_message([link("base_link", "velodyne")]))
WRITERS = {
    "plain.bag": write_ros1_bag,
    "lz4.bag": partial(write_ros1_bag, compression="LZ4"),
    "bz2.bag": partial(write_ros1_bag, compression="BZ2"),
    "ros1.mcap": write_ros1_mcap,
    "mcap": write_bag,
    "sqlite": write_ros2_bag,
}


def clouds(count, start_s=1):
    return [Entry("/points", time_s, cloud(POINTS, stamp_s=time_s)) for time_s in range(start_s, start_s + count)]


def read(*paths):
    """Returns the clouds' stamps, and the error that came after them."""
    stamps_s = []
    try:
        with open_bag(*paths) as bag:
            stamps_s.extend(stamp_of(record.message()) for record in bag.records(["/points"]))
    except InputError as error:
        return stamps_s, str(error)
    return stamps_s, ""


def stored_file(path):
    return path if path.is_file() else next(one for one in path.iterdir() if one.suffix != ".yaml")


@pytest.mark.parametrize("name", WRITERS)
def test_a_bag_cut_by_a_power_loss_gives_what_was_written_and_names_the_repair(tmp_path, name):
    WRITERS[name](tmp_path / name, clouds(30))
    assert read(tmp_path / name) == (list(range(1, 31)), "")
    file = stored_file(tmp_path / name)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    (file.parent / "metadata.yaml").write_text("")
    stamps_s, error = read(tmp_path / name)
    assert len(stamps_s) >= 17
    assert stamps_s == list(range(1, len(stamps_s) + 1))
    assert all(words in error for words in (f"{file.name} is cut short", "mcap recover", "rosbag reindex"))


def test_an_active_ros1_bag_is_read_into_its_unfinished_chunk(tmp_path):
    write_ros1_bag(tmp_path / "a.bag", clouds(3))
    whole = bytearray((tmp_path / "a.bag").read_bytes())
    at = whole.index(b"index_pos=") + 10
    (index_at,), whole[at : at + 8] = struct.unpack_from("<Q", whole, at), bytes(8)
    chunk_at = 13 + 4096
    length_at = chunk_at + 4 + struct.unpack_from("<I", whole, chunk_at)[0]
    whole[length_at : length_at + 4] = bytes(4)  # The recorder fills both in when it is done.
    (tmp_path / "a.bag.active").write_bytes(whole[: index_at - 1000])
    stamps_s, error = read(tmp_path / "a.bag.active")
    assert (stamps_s, "rosbag reindex" in error) == ([1, 2], True)


def test_what_a_dead_recorder_left_in_sqlites_log_is_read(tmp_path):
    write_ros2_bag(tmp_path / "a", clouds(2))
    with closing(sqlite3.connect(tmp_path / "a/a.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data) SELECT topic_id, timestamp, data FROM messages"
        )
        shutil.copytree(tmp_path / "a", tmp_path / "left")
    assert read(tmp_path / "left") == ([1, 1, 2, 2], "")


@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_split_bag_without_metadata_is_read_in_order_past_a_lost_part(tmp_path, compression):
    (tmp_path / "a").mkdir()
    for part in (2, 10):
        write_ros2_bag(tmp_path / f"a_{part}", clouds(2, part), compression=compression)
        shutil.move(stored_file(tmp_path / f"a_{part}"), tmp_path / "a")
    assert read(tmp_path / "a") == ([2, 3, 10, 11], "")
    (tmp_path / "a/a_5.db3").touch()
    stamps_s, error = read(tmp_path / "a")
    assert (stamps_s, "a_5.db3 cannot be opened" in error) == ([2, 3, 10, 11], True)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("partial_suffix", ["", ".zstd"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_the_whole_one_of_a_file_and_its_compressed_form_is_read(tmp_path, storage, partial_suffix, share):
    write_ros2_bag(tmp_path / "a", clouds(12), storage)
    plain = stored_file(tmp_path / "a")
    plain.with_name(f"{plain.name}.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
    part = plain.with_name(plain.name + partial_suffix)
    part.write_bytes(part.read_bytes()[: int(share * part.stat().st_size)])
    assert read(tmp_path / "a") == (list(range(1, 13)), "")
    (tmp_path / "a/metadata.yaml").unlink()
    assert read(tmp_path / "a") == read(*(tmp_path / "a").iterdir()) == (list(range(1, 13)), "")


@pytest.mark.parametrize("name", ["run_{0}.bag", "run_2024-05-06-10-11-{0:02}_{0}.bag"])
def test_a_split_ros1_run_is_one_bag(tmp_path, name):
    files = [tmp_path / name.format(part) for part in range(12)]
    for part, file in enumerate(files):
        write_ros1_bag(file, [STATIC] * (part == 0) + clouds(2, 1 + 2 * part))
    shutil.copy(files[3], files[3].with_suffix(".orig.bag"))
    assert read(tmp_path) == read(*sorted(files, reverse=True)) == (list(range(1, 25)), "")
    assert read(files[0], files[11]) == ([1, 2, 23, 24], "")


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ([replace(STATIC, time_s=60), *clouds(3, 60)], "apart"),
        (clouds(3), "overlap in time"),
        ([replace(entry, topic="/other") for entry in clouds(3, 4)], "different topics"),
    ],
)
def test_unrelated_bags_are_refused(tmp_path, second, reason):
    write_ros1_bag(tmp_path / "run_0.bag", [STATIC, *clouds(3)])
    write_ros1_bag(tmp_path / "run_1.bag", second)
    for stamps_s, error in (read(tmp_path), read(*tmp_path.iterdir())):
        assert not stamps_s
        assert all(words in error for words in ("not parts of one run", reason, "its own call"))


@pytest.mark.parametrize("name", ["plain.bag", "mcap"])
def test_latched_topics_are_known(tmp_path, name):
    WRITERS[name](tmp_path / name, [STATIC, *clouds(1)])
    with open_bag(tmp_path / name) as bag:
        assert bag.latched == {"/tf_static"}


def test_a_topic_in_sqlite_is_latched_if_all_of_its_publishers_were(tmp_path):
    write_ros2_bag(tmp_path / "a", [STATIC, *clouds(1)])
    with closing(sqlite3.connect(tmp_path / "a/a.db3", isolation_level=None)) as database:
        database.execute("UPDATE topics SET offered_qos_profiles = '- durability: 1' WHERE name = '/points'")
    with open_bag(tmp_path / "a") as bag:
        assert bag.latched == {"/points"}
    assert offers_transient_local("- depth: 1\n  durability: transient_local")
    assert not offers_transient_local("- durability: transient_local\n- durability: volatile")


@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3", "a.mcap.zstd"])
@pytest.mark.parametrize("content", [b"", b"#ROSBAG V2.0\n", POINTS.tobytes()], ids=["empty", "start", "noise"])
def test_a_file_that_is_no_bag_is_refused_in_our_own_words(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert re.match(
        rf"\S+{name} cannot be opened( as a bag|: it is no ROS 1 bag of format 2.0)\. If", read(tmp_path / name)[1]
    )


def test_messages_appended_to_a_ros1_bag_come_at_their_time(tmp_path):
    write_ros1_bag(tmp_path / "a.bag", clouds(20, 11) + clouds(10))
    assert read(tmp_path / "a.bag") == (list(range(1, 31)), "")


@pytest.mark.parametrize("name", ["plain.bag", "mcap", "sqlite"])
def test_four_times_the_messages_take_no_more_memory(tmp_path, name):
    peaks, message = [], tf_message([link("a" * 200, "b" * 200, 1.0)])
    for count in (6_000, 24_000):
        WRITERS[name](path := tmp_path / f"{count}{name}", [Entry("/tf", 1 + i / 100, message) for i in range(count)])
        tracemalloc.start()
        with open_bag(path) as bag:
            assert sum(1 for _ in bag.records(["/tf"])) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 300_000
