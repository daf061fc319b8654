"""``threshold=k``: any agent's play, with a fixed rule for calling."""

import numpy as np

from yaniv_env.actions import CALL
from yaniv_env.errors import AgentError, reported_as, whole_number
from yaniv_env.rules import Rules
from yaniv_env.specs.memory import Memory, ask, recall_of
from yaniv_env.specs.protocol import Actions, Agent, Masks
from yaniv_env.view import View


class Threshold:
    """Calls exactly when it may and holds ``threshold`` points or less, or has no other move."""

    def __init__(self, agent: Agent, rules: Rules, threshold: object) -> None:
        self.agent, self.recall = agent, recall_of(agent)
        with reported_as(AgentError):
            self.threshold = whole_number("threshold", threshold, 0)
        if rules.highest_call is not None:
            highest = max(rules.highest_call, rules.opening_call_limit or 0, 0)
            if self.threshold > highest:
                raise AgentError(
                    f"threshold={self.threshold} is above every call limit of these rules: "
                    f"use 0 to {highest}, or raise call_limit"
                )

    def act(self, view: View, mask: Masks, memory: Memory | None = None) -> Actions:
        """The call where it is due, and elsewhere the agent's choice among the other actions."""
        others = np.array(mask, np.bool_)
        rows = np.flatnonzero(others[:, CALL])
        others[rows, CALL] = False
        forced = ~others[rows].any(axis=1)
        others[rows[forced], CALL] = True
        actions = np.array(ask(self.agent, view, others, memory), np.int64)
        actions[rows[forced | (view.total[rows] <= self.threshold)]] = CALL
        return actions
