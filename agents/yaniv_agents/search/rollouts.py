"""Playing worlds on for a few turns, and asking the critic how they stand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.network.features.encode import Indices
from yaniv_agents.network.features.table import POINTS
from yaniv_agents.network.model import Network
from yaniv_agents.search.policy import NO_ACTION, likeliest, worth
from yaniv_agents.standing import hand_rewards
from yaniv_agents.stats.intervals import Floats
from yaniv_env.actions import DRAW, TAKE
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.result import StepResult
from yaniv_env.specs.protocol import Actions

_CHUNK = 2048
_OPINIONS = 4
"""How often the critic is asked along the way. Early answers vary less, late ones err less."""


class Results(NamedTuple):
    """How each plan fared in each of its worlds."""

    values: Floats
    """The mover's margin in points; once there are scores, weighted by its worth in the match."""
    asaf: NDArray[np.bool_]
    """Whether the hand was seen to end in a failed call."""


def roll_out(
    network: Network, worlds: Engine, chosen: Indices, plans: Actions, rounds: int
) -> Results:
    """Play each plan in its row of the ``chosen`` worlds, and then the network for everyone."""
    tables, plans = chosen.ravel(), np.repeat(plans, chosen.shape[1], axis=0)
    parts = [
        _Rollout(network, worlds.fork(tables[at : at + _CHUNK]), rounds).run(
            plans[at : at + _CHUNK]
        )
        for at in range(0, len(tables), _CHUNK)
    ]
    values, asaf = (np.concatenate(each).reshape(chosen.shape) for each in zip(*parts, strict=True))
    return Results(values, asaf)


class _Rollout:
    def __init__(self, network: Network, engine: Engine, rounds: int) -> None:
        self.network, self.engine = network, engine
        self.seats = engine.to_move
        self.scores = engine.scores()
        self.horizon = rounds * engine.view().active.sum(axis=1)
        self.turns, self.asked = np.zeros((2, len(engine)), np.int64)
        self.results = Results(np.zeros(len(engine)), np.zeros(len(engine), np.bool_))

    def run(self, plans: Actions) -> Results:
        for actions in plans.T:
            rows = np.flatnonzero(actions != NO_ACTION)
            self._step(rows, actions[rows])
        while len(rows := np.flatnonzero(self.asked < _OPINIONS)):
            mask = self.engine.action_mask(rows)
            due = np.minimum(self.turns[rows] * _OPINIONS // self.horizon[rows], _OPINIONS)
            # The critic was trained only where there is a choice.
            ask = (due > self.asked[rows]) & (np.count_nonzero(mask, axis=1) > 1)
            if len(judged := rows[ask]):
                values = worth(self.network, self.engine, judged, self.seats[judged])
                self._note(judged, values, due[ask])
            going = self.asked[rows] < _OPINIONS
            self._step(rows[going], likeliest(self.network, self.engine, rows[going], mask[going]))
        return self.results

    def _note(self, rows: Indices, values: NDArray[np.floating], asked: Indices | int) -> None:
        self.results.values[rows] += values * (asked - self.asked[rows]) / _OPINIONS
        self.asked[rows] = asked

    def _step(self, rows: Indices, actions: Actions) -> None:
        # So later turns draw the same cards in each copy of a world, whatever was played before.
        self.engine.bury_top(rows[(actions >= TAKE) & (actions != DRAW)])
        result = self.engine.step(actions, rows)
        self.turns[rows] += result.turn_over
        if len(ended := np.flatnonzero(result.hand_over)):
            self._note(rows[ended], self._rewards(result, ended, rows[ended]), _OPINIONS)
            self.results.asaf[rows[ended]] = result.asaf[ended]

    def _rewards(self, result: StepResult, ended: Indices, rows: Indices) -> Floats:
        """As in training. A view does not tell the first hand of a match from a lone hand."""
        rewards, before = result.rewards[ended], self.scores[rows]
        if before.any():
            after = result.scores[ended], result.dealt_in[ended], result.places[ended]
            standing = hand_rewards(self.engine.rules, before, *after) / POINTS
            rewards = np.where(before.any(axis=1, keepdims=True), standing, rewards)
        return rewards[np.arange(len(rows)), self.seats[rows]]
