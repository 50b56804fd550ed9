import json
import subprocess
import sys

from subt_detection.cli.main import main
from subt_detection.paths import DEMO_BAG

COMMANDS_IN_A_NEW_PROCESS = """
import sys
from subt_detection.cli.main import main
bag, out = sys.argv[1:]
assert main(["extract", bag, "--out", f"{out}/set"]) == 0
assert main(["inspect", f"{out}/set", "--out", f"{out}/pictures", "--pictures", "1"]) == 0
assert main(["evaluate", f"{out}/set", "--out", out]) == 0
assert not {"torch", "open3d", "anny", "onnx", "safetensors", "sklearn", "tensorboard"} & set(sys.modules)
"""


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def test_extract_inspect_and_evaluate_need_no_torch(tmp_path):
    subprocess.run([sys.executable, "-c", COMMANDS_IN_A_NEW_PROCESS, DEMO_BAG, tmp_path], check=True, timeout=300)
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("pictures/*")] == [b"PNG"]
    assert json.loads((tmp_path / "metrics.json").read_text())["map"] > 0.5


def test_the_default_model_scores_well_on_the_demos_true_labels(demo_folder, tmp_path):
    run("evaluate", demo_folder, "--out", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert all(row["artifacts"] >= 3 and row["ap"] > 0.8 for row in metrics["classes"].values())
    assert (tmp_path / "precision_recall.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_counts_the_false_alarms_of_a_bag_of_negatives(tmp_path):
    run("extract", DEMO_BAG, "--negatives", "--out", tmp_path / "set")
    run("evaluate", tmp_path / "set", "--against", "votenet", "--out", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["map"] is None
    assert metrics["classes"]["survivor"]["false_per_cloud"] > 0.5
