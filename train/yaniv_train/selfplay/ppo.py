"""Which decisions are learnt from, and PPO's loss on them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from yaniv_agents.network.features.encode import Floats, Indices
from yaniv_agents.network.features.fields import SECRET, column
from yaniv_agents.network.model import Belief, Network
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.rollout import Experience

STATISTICS = ("entropy", "kl", "value_loss", "belief_loss")
_LOWEST = column(SECRET, "lowest")
_LAST_ROUND_WEIGHT = 0.2


def choose_rows(
    importance: Floats, count: int, random: np.random.Generator
) -> tuple[Indices, Floats]:
    """``count`` rows in random order, and for every row the weight that undoes the choice.

    Half are chosen evenly, and half by ``importance``.
    """
    if count >= len(importance):
        return random.permutation(len(importance)), np.ones_like(importance)
    chances = 1 + importance / max(float(importance.mean()), 1e-12)
    chances /= chances.mean()
    ends = np.cumsum(chances, dtype=np.float64)
    rows = np.searchsorted(ends, (np.arange(count) + random.random()) * ends[-1] / count)
    return random.permutation(rows), np.reciprocal(chances, dtype=np.float32)


def minibatches(
    rollout: Experience, size: int, keep: float, random: np.random.Generator
) -> list[Experience]:
    """A share ``keep`` of a rollout, ``size`` rows at a time, with standardised advantages.

    Most choices are certain already, or make no difference, and carry almost no gradient.
    """
    advantages = rollout.advantages - rollout.advantages.mean()
    advantages /= advantages.std() + 1e-6
    importance = np.abs(advantages) * -np.expm1(rollout.log_probability)
    count = max(round(keep * len(advantages) / size), 1)
    rows, weights = choose_rows(importance, count * size, random)
    rollout = rollout._replace(advantages=advantages, weights=weights)
    return [rollout.take(some) for some in np.split(rows, count)]


def objective(
    network: Network, batch: Experience, config: TrainConfig, entropy_bonus: Tensor
) -> tuple[Tensor, Tensor]:
    """The loss, and the ``STATISTICS``. Nothing here waits for a device or changes shape."""
    tensor, summary = network.tensor, network(batch.inputs)
    logits = network.logits(batch.inputs, summary).log_softmax(1)
    change = logits.gather(1, tensor(batch.chosen)[:, None])[:, 0] - tensor(batch.log_probability)
    ratio, advantages = change.exp(), tensor(batch.advantages)
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    gain = torch.minimum(ratio * advantages, clipped * advantages)
    entropy = -(logits.exp() * logits).sum(1)
    values, luck = network.criticise(batch.inputs, summary, batch.secrets)
    errors = values + (luck * tensor(batch.luck)[:, None]).sum(2) - tensor(batch.returns)
    by_row = [entropy, change.detach().square() / 2, errors.square().mean(1)]
    by_row += [_belief_loss(network, network.belief(summary), batch), gain]
    means = (torch.stack(by_row) * tensor(batch.weights)).mean(1)
    entropy, _, value_loss, belief_loss, gain = means.unbind()
    loss = config.value_weight * value_loss + config.belief_weight * belief_loss
    return loss - gain - entropy_bonus * entropy, means.detach()[:-1]


def _belief_loss(network: Network, belief: Belief, batch: Experience) -> Tensor:
    tensor = network.tensor
    beaten = 1 - tensor(batch.secrets)[:, 0, _LOWEST]
    loss = binary_cross_entropy_with_logits(belief.beaten, beaten, reduction="none")
    if batch.inputs.last_round:
        failed, asaf = tensor(batch.failed), belief.beaten.detach() + belief.last_round
        called = (failed >= 0).float()
        wrong = binary_cross_entropy_with_logits(asaf, failed * called, reduction="none")
        loss = loss + _LAST_ROUND_WEIGHT * wrong * called * len(called) / called.sum().clamp(1)
    # Each hidden card is a draw from the unseen cards, weighted by rank.
    hidden, unseen = tensor(batch.hidden)[:, 1:], tensor(batch.inputs.unseen)[:, None]
    totals = (belief.ranks.exp() * unseen).sum(2, keepdim=True).add(1e-6).log()
    surprise = ((totals - belief.ranks) * hidden).sum((1, 2))
    return loss + surprise * len(hidden) / hidden.sum().clamp(1)
