"""PPO's targets and loss. Each hand is one episode to it, also within a match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from yaniv_agents.network.features.encode import Floats
from yaniv_agents.network.features.fields import SECRET, column
from yaniv_agents.network.model import Belief, Network
from yaniv_env.actions import CALL
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.rollout import Step

STATISTICS = ("entropy", "kl", "value_loss", "belief_loss")
_LOWEST = column(SECRET, "lowest")
_UNKNOWN = -1


class Minibatch(NamedTuple):
    """A step with its targets."""

    step: Step
    advantages: Floats
    """The mover's, standardised."""
    returns: Floats
    """Every player's, in the step's order."""
    failed: Floats
    """For a call whose hand ended within the rollout, whether it failed; otherwise negative."""


def with_targets(steps: Sequence[Step], last_values: Floats, gae_lambda: float) -> list[Minibatch]:
    """Estimate every seat's advantage at every step, whoever is to move."""
    following, gain = last_values, np.zeros_like(last_values)
    asaf = np.full(len(last_values), _UNKNOWN, np.float32)
    batches = []
    for step in reversed(steps):
        ending = step.ending
        future = (following + gae_lambda * gain) * ~ending.over[:, None]
        gain, following = ending.rewards + future - step.values, step.values
        asaf = np.where(ending.over, ending.asaf, asaf)
        failed = np.where(step.actions == CALL, asaf, _UNKNOWN)
        returns = step.by_turn(gain + step.values)
        batches.append(Minibatch(step, step.by_turn(gain)[:, 0], returns, failed))
    advantages = np.array([batch.advantages for batch in batches])
    standard = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
    return [batch._replace(advantages=row) for batch, row in zip(batches, standard, strict=True)]


class Objective(nn.Module):
    """The whole loss as one module, which is what ``DistributedDataParallel`` wraps."""

    def __init__(self, network: Network, config: TrainConfig) -> None:
        super().__init__()
        self.network = network
        self.config = config

    def forward(self, batch: Minibatch, entropy_bonus: float) -> tuple[Tensor, Tensor]:
        """The loss, and the ``STATISTICS``."""
        network, config, step = self.network, self.config, batch.step
        summary = network(step.inputs)
        logits = network.logits(step.inputs, summary).log_softmax(1)
        chosen = logits.gather(1, network.tensor(step.chosen[:, None]))[:, 0]
        change = chosen - network.tensor(step.log_probability)
        ratio, advantages = change.exp(), network.tensor(batch.advantages)
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
        entropy = -(logits.exp() * logits).sum() / len(logits)
        values = network.values(step.inputs, summary, step.secrets.hands)
        value_loss = mse_loss(values, network.tensor(batch.returns))
        belief_loss = self._belief_loss(network.belief(summary), batch)
        loss = config.value_weight * value_loss + config.belief_weight * belief_loss
        with torch.no_grad():
            statistics = torch.stack([entropy, change.square().mean() / 2, value_loss, belief_loss])
        return loss - gain - entropy_bonus * entropy, statistics

    def _belief_loss(self, belief: Belief, batch: Minibatch) -> Tensor:
        tensor, inputs, secrets = self.network.tensor, batch.step.inputs, batch.step.secrets
        beaten = tensor(1 - secrets.hands[:, 0, _LOWEST])
        loss = binary_cross_entropy_with_logits(belief.beaten, beaten)
        if (called := batch.failed >= 0).any() and inputs.last_round:
            asaf = (belief.beaten.detach() + belief.last_round)[tensor(called)]
            loss = loss + 0.2 * binary_cross_entropy_with_logits(asaf, tensor(batch.failed[called]))
        # Each hidden card is a draw from the unseen cards, weighted by rank.
        hidden = secrets.hidden[:, 1:]
        totals = (belief.ranks.exp() * tensor(inputs.unseen[:, None])).sum(2).add(1e-6).log()
        surprise = (totals * tensor(hidden.sum(axis=2))).sum() - (
            belief.ranks * tensor(hidden)
        ).sum()
        return loss + surprise / max(float(hidden.sum()), 1)
