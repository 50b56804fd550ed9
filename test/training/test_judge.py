from copy import deepcopy

import numpy as np
import pytest
import torch

from subt_detection.datasets.sample import GroundTruth, Sample
from subt_detection.detectors.artifacts import JudgedDetector
from subt_detection.detectors.close_ups import close_ups
from subt_detection.detectors.detection import ARTIFACTS
from subt_detection.detectors.model import load_model
from subt_detection.errors import InputError
from subt_detection.geometry.overlap import iou
from subt_detection.training.fit import fit
from subt_detection.training.judging import lesson
from subt_detection.training.judging.calibration import calibrate
from subt_detection.training.judging.examples import Examples, as_met, for_training
from subt_detection.training.networks.judge import Judge
from subt_detection.training.networks.targets import SKIN_M, outside_m
from subt_detection.training.recipe import Recipe, Training
from subt_detection.training.sources import Sources
from subt_detection.training.starting_point import read_weights, starting_point


@pytest.fixture(scope="module")
def detector():
    return JudgedDetector(load_model("parta2", "cpu", 1))


@pytest.fixture(scope="module")
def examples(detector, data):
    return Examples.joined(for_training(np.random.default_rng(i), detector, data[i]) for i in range(len(data)))


def verdicts(judge, examples):
    with torch.no_grad():
        return judge(examples.clumps.float(), examples.subjects, examples.priors)


def test_an_untrained_judge_keeps_the_proposals_and_their_order(examples):
    boxes, scores = verdicts(Judge(32, 1, 3), examples)
    np.testing.assert_allclose(iou(boxes.numpy(), examples.subjects.numpy()).diagonal(), 1, atol=1e-3)
    assert (scores.flatten()[examples.priors.flatten().argsort()].diff() >= -1e-6).all()


@pytest.mark.parametrize("count", [1, 7])
def test_the_shipped_judge_in_onnx_matches_torch(detector, data, count):
    points = data[0].points
    boxes, priors = (np.resize(one, (count, one.shape[1])) for one in detector.proposed(points))
    inputs = close_ups(points, boxes) | {"priors": priors}
    with torch.no_grad():
        expected = read_weights("parta2").judge(*map(torch.from_numpy, inputs.values()))
    for ours, torchs in zip(detector.model.run(inputs, ["boxes", "scores"]), expected, strict=True):
        np.testing.assert_allclose(ours, torchs, atol=2e-3)


def test_the_judge_turns_down_a_confident_proposal_of_bare_floor(detector):
    floor = np.random.default_rng(0).uniform([2, -2, -0.61], [6, 2, -0.6], (5000, 3))
    inputs = close_ups(floor, np.array([[4, 0, -0.4, 0.3, 0.3, 0.45, 0]])) | {"priors": np.full((1, 3), 0.9, "f4")}
    assert detector.model.run(inputs, ["scores"])[0].max() < 0.1


def test_every_counted_artifact_is_an_example_and_no_ignored_one_is(detector, data):
    cloud = max((data[i] for i in range(len(data))), key=lambda one: one.truth.counted.sum())
    wanted = for_training(np.random.default_rng(0), detector, cloud).wanted.numpy()
    for column, label in enumerate(ARTIFACTS):
        assert (wanted[:, column] > 0).sum() >= (cloud.truth.labels[cloud.truth.counted] == label).sum()
    met = as_met(detector, cloud)
    ignored = GroundTruth(cloud.truth.boxes, cloud.truth.labels, np.zeros_like(cloud.truth.counted))
    left = as_met(detector, Sample(cloud.points, ignored))
    assert not left.wanted.any()
    assert len(left.wanted) <= len(met.wanted) - (met.wanted == 1).sum() < len(met.wanted)


def test_a_cloud_with_nothing_in_range_gives_no_example_and_leaves_the_calibration_alone(detector):
    far, judge = Sample.labelled(np.full((5, 3), 20, np.float32), np.empty((0, 7)), []), Judge(32, 1, 3)
    assert not len(for_training(np.random.default_rng(0), detector, far).wanted)
    calibrate(judge, as_met(detector, far))
    assert not judge.offsets.any()


def test_augmenting_keeps_an_objects_points_in_its_box(examples):
    def on_object(batch):
        points = batch.clumps.float().flatten(1, 2) + batch.subjects[:, None, :3]
        return (outside_m(points, batch.boxes[:, None]) < SKIN_M).float().mean(1)

    torch.manual_seed(0)
    right = examples.at(examples.wanted.amax(1) == 1)
    assert on_object(right).mean() > 0.15
    assert (on_object(lesson._augmented(right)) - on_object(right)).abs().mean() < 0.04


def test_calibration_brings_the_scores_to_how_often_they_are_right(examples):
    torch.manual_seed(0)
    judge, many = Judge(32, 1, 3), examples.at(torch.arange(1500) % len(examples.wanted))
    rates = torch.tensor([0.1, 0.3, 0.6])
    calibrate(judge, many._replace(wanted=(torch.rand(1500, 3) < rates).float()))
    assert verdicts(judge, many)[1].mean(0).tolist() == pytest.approx(rates.tolist(), abs=0.05)


def test_the_judge_learns_after_the_proposer_and_each_leaves_the_other_alone(data, tmp_path):
    plan = Training(preset="rover", steps=2, crops=2, mined_crops=0, judge_share=30, judge_batch=16, validations=1)
    start = starting_point(tmp_path, Recipe(training=plan), read_weights("parta2"))
    start.network.judge = Judge(*start.network.preset.judge, 3)
    states, losses = [deepcopy(start.network.state_dict())], []
    for step, figures in enumerate(fit(start, Sources(data), tmp_path), start=1):
        losses.append(figures.get("verdicts"))
        if step in (plan.steps, plan.total_steps):
            states.append(deepcopy(start.network.state_dict()))
    for before, after, judges in ((*states[:2], False), (*states[1:], True)):
        changed = [name for name in before if not torch.equal(before[name], after[name])]
        assert {name.startswith("judge.") for name in changed} == {judges}
    assert np.mean(losses[-10:]) < 0.5 * losses[plan.steps]


def test_only_parta2_has_a_rover_preset():
    with pytest.raises(InputError, match="'rover' is for parta2"):
        Training(network="votenet", preset="rover")
