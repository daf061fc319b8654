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
        calling, others = self.overrule(view, mask)
        return np.where(calling, CALL, ask(self.agent, view, others, memory))

    def overrule(self, view: View, mask: Masks) -> tuple[Masks, Masks]:
        """The rows that call, and the mask that the agent is shown."""
        others = np.array(mask, np.bool_)
        may_call = others[:, CALL].copy()
        others[:, CALL] = False
        others[:, CALL] = may_call & ~others.any(axis=1)
        return others[:, CALL] | (may_call & (view.total <= self.threshold)), others
