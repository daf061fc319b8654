"""When ``greedy`` and ``lookahead`` call: whenever they may, unless the rules allow too much."""

import numpy as np

from yaniv_env.engine.jit import Record, inline
from yaniv_env.engine.rulebook import ANY_TOTAL

# By players dealt in, from 2 to 8. `python -m yaniv_agents.baselines.tuning` finds them.
OPENING = np.array([15, 15, 15, 15, 15, 15, 15])
"""For an opening call above the ordinary limit."""
NO_LIMIT = np.array([8, 8, 8, 8, 8, 8, 8])
"""Where any total may call."""
NO_LIMIT_LAST_ROUND = np.array([8, 8, 8, 8, 8, 8, 8])
"""Where any total may call, and the others then get one more turn."""


@inline
def calls(rules: Record, view: Record, seats: Record) -> bool:
    """Whether to make a call that is allowed."""
    column = -2
    for seat in range(len(seats)):
        column += int(seats[seat].active)
    if rules.highest_call == ANY_TOTAL:
        return bool(view.total <= (NO_LIMIT_LAST_ROUND if rules.last_round else NO_LIMIT)[column])
    return bool(view.total <= max(rules.highest_call, OPENING[column]))
