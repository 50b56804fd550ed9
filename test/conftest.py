import pytest
from hypothesis import settings

from subt_detection.pipeline import Pipeline, load_detectors
from subt_detection.settings import Settings

pytest_plugins = ["test.simulated_data"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_ros_home(tmp_path, monkeypatch):
    """A node saves its finds there."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))


@pytest.fixture(scope="session")
def detectors():
    return load_detectors(Settings())


@pytest.fixture
def pipeline(detectors):
    pipeline = Pipeline(Settings(), detectors)
    yield pipeline
    pipeline.retune(Settings())
