"""Every way a hand could end for a player who chooses when to call, from playing it once.

Until it calls, an agent plays the same whatever its rule for calling. So a hand is played with a
patient agent, and at each chance the table is forked and the call is made in the copy. Any
threshold or chart then gets its exact result on that deal: the first ending at which it calls.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.chart.policy import Flags
from yaniv_agents.chart.situations import SITUATION, situations
from yaniv_agents.jobs.play import Indices, play_out
from yaniv_agents.stats.intervals import Floats
from yaniv_env.actions import CALL
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.state import NOBODY, Records
from yaniv_env.specs.memory import Memories
from yaniv_env.specs.protocol import Actions, Agent

STUDIED = 0
"""The number of the agent whose chances to call are forked."""

ENDING = np.dtype(
    [
        *SITUATION.descr,
        ("table", np.int32),
        ("chance_for", np.int8),  # the seat that may call, or NOBODY where the hand ended by itself
        ("called", np.bool_),  # this and the rest are from the side of the table's own seat
        ("asaf", np.bool_),
        ("hands_won", np.bool_),
        ("points", np.int16),
        ("margin", np.float64),
    ]
)


def find_endings(
    engine: Engine, agents: Sequence[Agent], seats: Indices, names: Sequence[str], highest: int
) -> Records:
    """``ENDING`` records by table and then by time; each table's last is the hand as played.

    ``engine`` holds single hands. A table's own seat is the first in which ``STUDIED`` sits.
    Chances with a total above ``highest`` are left out.
    """
    own = (seats == STUDIED).argmax(axis=1)
    found: list[Records] = []
    memories = Memories(engine, agents)

    def fork_chances(live: Engine, rows: Indices, tables: Indices, actions: Actions) -> None:
        chosen = np.flatnonzero(seats[tables, live.to_move[rows]] == STUDIED)
        mask = live.action_mask(rows[chosen])
        may_call = np.flatnonzero(mask[:, CALL])
        chosen = chosen[may_call[mask[may_call].sum(axis=1) > 1]]
        if not len(chosen):
            return
        seen = situations(live.view(rows[chosen]))
        chosen, seen = chosen[seen["total"] <= highest], seen[seen["total"] <= highest]
        fork, where = memories.fork(rows[chosen]), tables[chosen]
        callers = fork.engine.to_move
        endings = endings_of(fork.step(np.full(len(where), CALL)), where, own[where])
        if len(last_round := np.flatnonzero(~fork.engine.done)):
            rest = where[last_round]
            outcomes = play_out(fork, agents, seats[where], names=names)
            endings[last_round] = endings_of(outcomes, rest, own[rest])
        endings[list(SITUATION.names or ())] = seen
        endings["chance_for"] = callers
        found.append(endings)

    played = play_out(memories, agents, seats, names=names, watchers=[fork_chances])
    everything = np.concatenate([*found, endings_of(played, played.table, own)])
    return everything.take(np.argsort(everything["table"], kind="stable"))


def endings_of(hands: Any, tables: Indices, own: Indices | int) -> Records:
    """Finished hands, as a ``StepResult`` or ``Outcomes`` holds them, from the side of ``own``."""
    endings = np.zeros(len(tables), ENDING)
    points = hands.hand_points[np.arange(len(tables)), own]
    others = (hands.hand_points.sum(axis=1) - points) / (hands.dealt_in.sum(axis=1) - 1)
    endings["table"], endings["chance_for"] = tables, NOBODY
    endings["called"] = hands.caller == own
    endings["asaf"] = endings["called"] & hands.asaf
    endings["hands_won"] = hands.winner == own
    endings["points"], endings["margin"] = points, others - points
    return endings


def next_endings(endings: Records, calls: Flags) -> Indices:
    """For each ending, the first from there on that a rule with these ``calls`` stops at."""
    stops = calls | (endings["chance_for"] == NOBODY)
    return np.minimum.accumulate(np.where(stops, np.arange(len(stops)), len(stops))[::-1])[::-1]


def first_endings(endings: Records, calls: Flags) -> Indices:
    """For each table, the ending that a rule with these ``calls`` reaches."""
    starts = np.flatnonzero(np.diff(endings["table"], prepend=-1))
    return next_endings(endings, calls)[starts]


def by_deal(values: NDArray[Any], rotations: int) -> Floats:
    """Add up the tables of each deal, which lie together along the first axis."""
    sums: Floats = values.reshape(-1, rotations, *values.shape[1:]).sum(axis=1, dtype=np.float64)
    return sums
