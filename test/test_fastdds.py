from pathlib import Path

import pytest

from subt_detection.ros.fastdds import profile_environment

CONFIG = Path(__file__).parents[1] / "config"


@pytest.mark.parametrize(
    ("environment", "profile"),
    [
        ({}, "fastdds.xml"),
        ({"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", "ROS_LOCALHOST_ONLY": "0"}, "fastdds.xml"),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastdds_localhost.xml"),
        ({"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, None),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "own.xml"}, None),
        ({"FASTDDS_DEFAULT_PROFILES_FILE": "own.xml"}, None),
        ({"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}, None),
    ],
)
def test_our_profile_is_applied_unless_the_user_has_chosen(environment, profile):
    files = set(profile_environment(environment, CONFIG).values())
    assert files == ({str(CONFIG / profile)} if profile else set())
    assert all(Path(file).is_file() for file in files)


@pytest.mark.parametrize(
    ("distro", "variable"), [("jazzy", "FASTRTPS_DEFAULT_PROFILES_FILE"), ("kilted", "FASTDDS_DEFAULT_PROFILES_FILE")]
)
def test_only_the_variable_that_the_distribution_reads_is_set(distro, variable):
    assert list(profile_environment({"ROS_DISTRO": distro}, CONFIG)) == [variable]


def test_a_profile_in_the_working_directory_is_the_users_choice_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert profile_environment({}, CONFIG) == {}
