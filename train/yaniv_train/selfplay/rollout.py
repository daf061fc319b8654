"""Playing with the network, and estimating how much better than expected each choice turned out.

Each hand is one episode to the estimate, also within a match.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from yaniv_agents.network.features.encode import Floats, Indices, Inputs, encode
from yaniv_agents.network.features.sampling import sample
from yaniv_agents.network.features.secrets import encode_secrets
from yaniv_agents.network.model import Network
from yaniv_agents.stats.luck import MEASURES
from yaniv_env.actions import CALL
from yaniv_train.selfplay.tables import Sequel, Tables

_UNKNOWN = -1


class Question(NamedTuple):
    """What the network is asked at each decision."""

    inputs: Inputs
    secrets: Floats


class Experience(NamedTuple):
    """Decisions to learn from, one a row. Players are in the order of ``inputs.seats``."""

    inputs: Inputs
    secrets: Floats
    hidden: Floats
    chosen: Indices
    """A column of ``inputs.actions``."""
    log_probability: Floats
    luck: Floats
    advantages: Floats
    """The mover's."""
    returns: Floats
    """Every player's, with the luck of this decision's draw left in."""
    failed: Floats
    """For a call whose hand ended within the rollout, whether it failed; otherwise negative."""
    weights: Floats

    @classmethod
    def join(cls, parts: Sequence["Experience"]) -> "Experience":
        """Rows of the same game, end to end."""
        inputs, *arrays = zip(*parts, strict=True)
        return cls(Inputs.join(inputs), *map(np.concatenate, arrays))

    def take(self, rows: Indices) -> "Experience":
        """Some rows, in the order given."""
        arrays: tuple[Any, ...] = self[1:]
        return Experience(self.inputs.take(rows), *(array.take(rows, 0) for array in arrays))


def answer(network: Network, question: Question) -> Tensor:
    """Log-probabilities, then each player's value and weights of luck: one array, to fetch once."""
    summary = network(question.inputs)
    values, luck = network.criticise(question.inputs, summary, question.secrets)
    chances = network.logits(question.inputs, summary).log_softmax(1)
    return torch.cat([chances, torch.cat([values[:, :, None], luck], 2).flatten(1)], 1)


class _Step(NamedTuple):
    question: Question
    hidden: Floats
    seats: Indices
    """Where each player is in a flattened array by table and seat number."""
    chosen: Indices
    actions: Indices
    log_probability: Floats
    values: Floats
    luck_weights: Floats

    def by_seat(self, by_turn: Floats) -> Floats:
        array = np.empty_like(by_turn, order="C")
        array.put(self.seats, by_turn)
        return array


def _decide(tables: Tables, ask: Callable[[Question], Floats]) -> _Step:
    view = tables.engine.view()
    inputs, rows, players = encode(view, tables.mask), np.arange(len(view)), view.rules.players
    secrets, hidden = encode_secrets(view, tables.engine.hands(), inputs.offsets)
    answers = ask(question := Question(inputs, secrets))
    chances = np.ascontiguousarray(answers[:, : inputs.actions.shape[1]])
    verdict = answers[:, -players * (1 + MEASURES) :].reshape(len(view), players, -1)
    chosen = sample(view, chances, inputs.actions, 0, 1)
    seats = view.rules.seat_at(view.seat[:, None], inputs.offsets) + rows[:, None] * players
    taken = inputs.actions[rows, chosen], chances[rows, chosen]
    return _Step(question, hidden, seats, chosen, *taken, verdict[:, :, 0], verdict[:, :, 1:])


def advantages(
    values: Sequence[Floats], rewards: Sequence[Floats], over: Sequence[np.ndarray], decay: float
) -> list[Floats]:
    """The generalised advantage estimate with γ = 1, for every seat, whoever is to move.

    ``values`` has one entry more than the others: that of where the rollout stopped.
    """
    gains = [np.zeros_like(values[-1])]
    for step in reversed(range(len(rewards))):
        future = (values[step + 1] + decay * gains[-1]) * ~over[step][:, None]
        gains.append(rewards[step] + future - values[step])
    return gains[:0:-1]


def roll_out(
    tables: Tables, ask: Callable[[Question], Floats], horizon: int, gae_lambda: float
) -> list[Experience]:
    """Make ``horizon`` decisions at every table. ``ask`` gives the network's ``answer``."""
    steps: list[_Step] = []
    sequels: list[Sequel] = []
    for _ in range(horizon):
        steps.append(_decide(tables, ask))
        sequels.append(tables.step(steps[-1].actions))
    tables.pay()
    values = [step.by_seat(step.values) for step in (*steps, _decide(tables, ask))]
    # Luck has a mean of 0 whatever is played, so taking it out leaves the estimate unbiased.
    windfalls = [
        np.einsum("tpm,tm->tp", step.luck_weights, sequel.luck)
        for step, sequel in zip(steps, sequels, strict=True)
    ]
    rewards = [
        sequel.rewards - step.by_seat(windfall)
        for step, sequel, windfall in zip(steps, sequels, windfalls, strict=True)
    ]
    gains = advantages(values, rewards, [sequel.over for sequel in sequels], gae_lambda)
    asaf, parts = np.full(len(values[0]), _UNKNOWN, np.float32), []
    for step, sequel, windfall, gain in [*zip(steps, sequels, windfalls, gains, strict=True)][::-1]:
        asaf, gain = np.where(sequel.over, sequel.asaf, asaf), gain.take(step.seats)
        part = Experience(
            *step.question,
            hidden=step.hidden,
            chosen=step.chosen,
            log_probability=step.log_probability,
            luck=sequel.luck,
            advantages=gain[:, 0],
            returns=step.values + gain + windfall,
            failed=np.where(step.actions == CALL, asaf, _UNKNOWN),
            weights=np.ones_like(asaf),
        )
        parts.append(part)
    return parts
