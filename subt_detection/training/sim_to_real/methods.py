"""This module builds what each method adds to the training. The first three differ only in their `Sources`."""

from subt_detection.training.networks.parta2 import PartA2
from subt_detection.training.networks.proposal_network import ProposalNetwork
from subt_detection.training.recipe import ALIGNING_METHODS, Training
from subt_detection.training.sim_to_real.adversary import Adversary
from subt_detection.training.sim_to_real.alignment import Alignment
from subt_detection.training.sim_to_real.critics import Critic, PointCritic, VoxelCritic
from subt_detection.training.sim_to_real.distances import Geodesic, LocalMmd

_LOCAL_LEVEL = 2


def build_alignment(config: Training, network: ProposalNetwork) -> Alignment | None:
    """Returns the method's alignment on the network's device, or None if it aligns nothing."""
    if config.method not in ALIGNING_METHODS:
        return None
    if config.method == "geodesic":
        return Geodesic(config.level)
    if config.method == "point_dan":
        return LocalMmd(_LOCAL_LEVEL)
    width, adaptive = network.widths[config.level - 1], config.method == "at_as"
    critic: Critic = (
        VoxelCritic(width, network.preset.voxel_m * 2 ** (config.level - 1), adaptive=adaptive)
        if isinstance(network, PartA2)
        else PointCritic(width, adaptive=adaptive)
    )
    return Adversary(critic.to(next(network.parameters()).device), config)


def alpha_at(step: int, config: Training) -> float:
    """Returns the alignment's weight. It starts at 0, so that the encoder and the critic first learn their tasks."""
    return config.alpha * min(step / (config.alpha_ramp * config.steps), 1)
