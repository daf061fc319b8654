"""The few whole turns that are worth comparing at a decision."""

from typing import NamedTuple

import numpy as np

from yaniv_agents.network.features.encode import Floats, Indices
from yaniv_agents.network.model import Network
from yaniv_agents.search.policy import likeliest
from yaniv_env.actions import TAKE
from yaniv_env.engine.batch import Engine
from yaniv_env.specs.protocol import Actions

NO_ACTION = -1


class Candidates(NamedTuple):
    """Ways to finish a turn, row by row, each row's own favourite first."""

    rows: Indices
    plans: Actions
    """The actions of each, padded with ``NO_ACTION``."""
    gaps: Floats
    """How far the logit of its first action is below the favourite's."""

    def take(self, chosen: Indices) -> "Candidates":
        """Some of them."""
        return Candidates(self.rows[chosen], self.plans[chosen], self.gaps[chosen])


def complete_turns(network: Network, engine: Engine, actions: Actions) -> Actions:
    """Play one action at each table, and list it with the network's way to end that turn."""
    columns = [actions]
    while len(rows := np.flatnonzero((columns[-1] != NO_ACTION) & (columns[-1] < TAKE))):
        engine.step(columns[-1][rows], rows)
        columns.append(np.full(len(engine), NO_ACTION))
        columns[-1][rows] = likeliest(network, engine, rows, engine.action_mask(rows))
    return np.stack(columns, axis=1)


def distinct(candidates: Candidates, most: int) -> Candidates:
    """The first ``most`` of each row that differ by more than the order of the cards thrown."""
    keys = np.column_stack([candidates.rows, np.sort(candidates.plans, axis=1)])
    kept = np.sort(np.unique(keys, axis=0, return_index=True)[1])
    rows = candidates.rows[kept]
    return candidates.take(kept[np.arange(len(rows)) - np.searchsorted(rows, rows) < most])
