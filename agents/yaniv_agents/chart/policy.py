"""A call chart, and any agent's play with another rule for calling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.chart.situations import OFF_THE_CHART, Grid, situations
from yaniv_env.actions import CALL
from yaniv_env.engine.state import Records
from yaniv_env.rules import Rules
from yaniv_env.specs.memory import Memory, ask, recall_of
from yaniv_env.specs.protocol import Actions, Agent, Masks
from yaniv_env.view import View

Flags = NDArray[np.bool_]

# A cell's move.
BY_THRESHOLD, PLAY_ON, CALL_NOW = range(3)


@dataclass(frozen=True, eq=False)
class Chart:
    """A move for each cell of ``grid``, and the threshold that decides wherever it has none.

    ``rules`` are those it was made for; None lets it play under any.
    """

    rules: Rules | None
    grid: Grid
    threshold: int
    moves: NDArray[np.int8]

    def calls(self, seen: Records) -> Flags:
        """Whether to call in each situation."""
        cells = self.grid.cells(seen)
        moves = np.where(cells == OFF_THE_CHART, BY_THRESHOLD, self.moves.ravel()[cells])
        return np.where(moves == BY_THRESHOLD, seen["total"] <= self.threshold, moves == CALL_NOW)


class Caller:
    """``agent``, calling in the situations that ``rule`` picks, and where it has no other move."""

    def __init__(self, agent: Agent, rule: Callable[[Records], Flags]) -> None:
        self.agent, self.recall = agent, recall_of(agent)
        self.rule = rule

    def act(self, view: View, mask: Masks, memory: Memory | None = None) -> Actions:
        """One legal action for each row."""
        calling, allowed = self.overrule(view, mask)
        return np.where(calling, CALL, ask(self.agent, view, allowed, memory))

    def overrule(self, view: View, mask: Masks) -> tuple[Masks, Masks]:
        """The rows that call, and the mask that the agent is shown."""
        allowed = np.array(mask, np.bool_)
        if len(rows := np.flatnonzero(allowed[:, CALL])):
            forced = allowed[rows].sum(axis=1) == 1
            allowed[rows, CALL] = forced | self.rule(situations(view[rows]))
        return allowed[:, CALL].copy(), allowed
