"""When ``greedy`` and ``lookahead`` call: whenever they may, unless the rules allow too much."""

import numpy as np

from yaniv_env.engine.native.jit import Record, inline
from yaniv_env.engine.rulebook import ANY_TOTAL
from yaniv_env.engine.state import Records

# By players dealt in, from 2 to 8. `python -m yaniv_agents.baselines.tuning` finds them.
OPENING = np.array([15, 15, 15, 15, 15, 15, 15])
"""For an opening call above the ordinary limit."""
NO_LIMIT = np.array([12, 1, 1, 1, 1, 1, 1])
"""Where any total may call."""
NO_LIMIT_LAST_ROUND = np.array([13, 1, 2, 0, 0, 0, 0])
"""Where any total may call, and the others then get one more turn."""


@inline
def count_active(seats: Records) -> int:
    """How many players were dealt into this hand."""
    count = 0
    for seat in range(len(seats)):
        count += int(seats[seat].active)
    return count


@inline
def calling_total(rules: Record, seats: Records) -> int:
    """The highest total at which an ordinary call is made."""
    if rules.highest_call != ANY_TOTAL:
        return int(rules.highest_call)
    column = count_active(seats) - 2
    return int(NO_LIMIT_LAST_ROUND[column] if rules.last_round else NO_LIMIT[column])


@inline
def calls(rules: Record, view: Record, seats: Records) -> bool:
    """Whether to make a call that is allowed."""
    if view.total <= calling_total(rules, seats):
        return True
    return bool(rules.highest_call < view.total <= OPENING[count_active(seats) - 2])
