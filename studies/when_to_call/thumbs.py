"""The three rules of thumb. Each includes those before it. They were chosen on seed 100."""

from collections.abc import Callable

import numpy as np

from yaniv_agents.chart.policy import Flags
from yaniv_agents.chart.situations import KNOWN
from yaniv_env.engine.state import Records

RULES_OF_THUMB = 3
PER_CARD = 2
STEP = 2
"""How far a sighting or a late hand moves the bar."""
LATE_ROUND = 7


def by_thumb(rules_used: int, players: int) -> Callable[[Records], Flags]:
    """Calling by the first ``rules_used`` rules; with none, at every chance."""

    def calls(seen: Records) -> Flags:
        if not rules_used:
            return np.ones(len(seen), np.bool_)
        bar = PER_CARD * seen["fewest"].astype(np.int64)
        if rules_used >= 2:
            bar += STEP * (seen["known"] == KNOWN.index("high"))
            bar -= STEP * (seen["known"] == KNOWN.index("low"))
        if rules_used >= 3 and players > 2:
            bar -= STEP * (seen["round"] >= LATE_ROUND)
        flags: Flags = (seen["total"] < bar) | (seen["total"] == 0)
        return flags

    return calls
