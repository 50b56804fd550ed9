"""This module draws the batches of Part-A2 and VoteNet.

A batch has crops round artifacts, round the model's own false alarms and at random, laid out as one scene.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator

from subt_detection.datasets.dataset import DataSet
from subt_detection.datasets.sample import GroundTruth, Sample
from subt_detection.errors import InputError
from subt_detection.geometry.arrays import Array
from subt_detection.geometry.overlap import containment
from subt_detection.settings import Settings
from subt_detection.training.data.augmentation import Crop, augment, crop_cylinder, paste_object, whole_window
from subt_detection.training.data.sources import Sources
from subt_detection.training.networks.proposal_network import ProposalNetwork
from subt_detection.training.recipe import ALIGNING_METHODS, Training

_ARTIFACT_SHARE = 0.8  # of the clouds, and of their crops
_PASTE_SHARE = 0.1
_CROPS_PER_CLOUD = 2
_GAP_M = 2.5  # Between crops: more than the coarsest convolution bridges.
_MAX_ATTEMPTS = 100


@dataclass(frozen=True)
class Batch:
    """A Batch is one scene of crops that lie apart along x."""

    inputs: dict[str, Array]  # the network's
    truth: GroundTruth
    shifts_m: Array  # (crops,): the x of each crop's axis
    real: Array  # (crops,)


def draw_batch(rng: Generator, sources: Sources, config: Training, network: ProposalNetwork) -> Batch:
    """Returns a batch. The network, in evaluation mode, finds the false alarms."""
    real_count = round(config.crops * sources.real_share(config))
    if config.method in ALIGNING_METHODS:
        real_count = min(max(real_count, bool(sources.real)), config.crops - 1)
    crops = [(crop, True) for crop in islice(_crops(rng, sources.real, config), real_count)]
    crops += [(crop, False) for crop in islice(_crops(rng, sources.synthetic, config), config.crops - real_count)]
    if config.mined_crops:
        data = sources.draw_source(rng, config)
        cloud = _random_cloud(rng, data)
        centres = _false_alarms(network, cloud)[: config.mined_crops]
        crops += [(_crop(rng, cloud, centre, config), data is sources.real) for centre in centres]
    if sources.unlabelled:
        crops += [(crop, True) for crop in _unlabelled_crops(rng, sources.unlabelled, config, network)]
    return _collate(crops, 1.4 * config.crop_m + _GAP_M, network)


def _crops(rng: Generator, data: DataSet, config: Training) -> Iterator[Crop]:
    """Yields crops without end. Most real clouds show no artifact, so a class is drawn first, and then its cloud."""
    weights = np.array([config.class_weight(name) for name in data.showing])
    while True:
        if len(weights) and rng.random() < _ARTIFACT_SHARE:
            showing = list(data.showing.values())[rng.choice(len(weights), p=weights / weights.sum())]
            cloud = _random_cloud(rng, data, showing)
        else:
            cloud = _random_cloud(rng, data)
        if rng.random() < _PASTE_SHARE:
            cloud = paste_object(rng, _random_cloud(rng, data), cloud)
        if config.whole_windows:
            yield augment(rng, whole_window(cloud))
            continue
        targets = cloud.truth[cloud.truth.counted]
        order = np.argsort([rng.exponential() / config.class_weight(name) for name in targets.labels])
        centres = [targets.boxes[i] for i in order[:_CROPS_PER_CLOUD] if rng.random() < _ARTIFACT_SHARE]
        for centre in (*centres, *_random_centres(rng, cloud, _CROPS_PER_CLOUD - len(centres))):
            yield _crop(rng, cloud, centre, config)


def _unlabelled_crops(rng: Generator, data: DataSet, config: Training, network: ProposalNetwork) -> Iterator[Crop]:
    """Yields crops round what the network proposes. The detection loss ignores all that is in them.

    Were they all of bare walls, a critic would tell them by the lack of artifacts.
    """
    cloud, side_m = _random_cloud(rng, data), 1.4 * config.crop_m + _GAP_M / 2
    centres = [*_false_alarms(network, cloud), *_random_centres(rng, cloud, config.unlabelled_crops)]
    for centre in centres[: config.unlabelled_crops]:
        yield replace(_crop(rng, cloud, centre, config), truth=GroundTruth.ignoring([0, 0, 0, side_m, side_m, 20, 0]))


def _random_cloud(rng: Generator, data: DataSet, among: list[int] | None = None) -> Sample:
    for _ in range(_MAX_ATTEMPTS):
        cloud = data[among[rng.integers(len(among))] if among else int(rng.integers(len(data)))]
        if len(whole_window(Sample(cloud.points, cloud.truth[[]])).points):
            return cloud
    raise InputError(f"nearly every cloud has no point within {Settings.max_range_m:g} m of its origin, the sensor")


def _random_centres(rng: Generator, cloud: Sample, count: int) -> Array:
    """Returns points of the cloud, drawn by their squared range, as they crowd near the sensor."""
    some = cloud.points[rng.integers(len(cloud.points), size=64)]
    ranges_m = np.hypot(some[:, 0], some[:, 1]).astype(float)
    weights = ranges_m**2 * (ranges_m < Settings.max_range_m + 1) + 1e-6
    return np.asarray(some[rng.choice(64, count, p=weights / weights.sum())])


def _crop(rng: Generator, cloud: Sample, centre: Array, config: Training) -> Crop:
    """Returns an augmented crop that is not empty: a centre with no points round it gives way to another."""
    while not len((crop := crop_cylinder(cloud, centre[:2] + rng.normal(0, 0.2, 2), _radius_m(rng, config))).points):
        centre = rng.choice(cloud.points)
    return augment(rng, crop)


def _radius_m(rng: Generator, config: Training) -> float:
    return config.crop_m / 2 * rng.uniform(0.8, 1.2)


def _false_alarms(network: ProposalNetwork, cloud: Sample) -> Array:
    """Returns the centres of the boxes that the network wrongly proposes in a whole cloud, strongest first."""
    whole = whole_window(cloud)
    with torch.no_grad():
        boxes = network.candidates(network.tensors(network.inputs([whole.points], whole.sensor[None]))).cpu().numpy()
    return np.asarray(boxes[~(containment(boxes, cloud.truth.boxes) > 0.05).any(axis=1), :3])


def _collate(drawn: list[tuple[Crop, bool]], pitch_m: float, network: ProposalNetwork) -> Batch:
    """Returns the crops side by side in one scene, which needs no batch index anywhere in the network."""
    crops, real = zip(*drawn, strict=True)
    shifts = np.zeros((len(crops), 3), np.float32)
    shifts[:, 0] = pitch_m * (np.arange(len(crops)) - len(crops) // 2)
    placed = list(zip(crops, shifts, strict=True))
    clouds, sensors = [crop.points + shift for crop, shift in placed], [crop.sensor + shift for crop, shift in placed]
    truths = [replace(crop.truth, boxes=crop.truth.boxes + np.r_[shift, 0, 0, 0, 0]) for crop, shift in placed]
    return Batch(network.inputs(clouds, np.array(sensors)), GroundTruth.joined(truths), shifts[:, 0], np.array(real))
