import pytest

from subt_detection.cli.main import main
from subt_detection.paths import DEMO_BAG


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """Returns the folder of `detect`'s results on the demo bag."""
    folder = tmp_path_factory.mktemp("demo")
    assert main(["detect", str(DEMO_BAG), "--out", str(folder)]) == 0
    return folder
