"""``find_endings`` for a table of copies of one agent, for every seat from one play of the deal.

Until somebody wants to call, the hand is the same whichever seat is studied. That first call is
made in a fork, and ends the hand for the other seats. The table itself plays on for the sake of
the seat that wanted it, until another one calls.
"""

import numpy as np

from yaniv_agents.calling.endings import ENDING, endings_of
from yaniv_agents.chart.situations import SITUATION, situations
from yaniv_agents.jobs.play import Indices, Outcomes, play, play_out
from yaniv_env import Engine, Rules
from yaniv_env.actions import CALL
from yaniv_env.engine.state import NOBODY, Records
from yaniv_env.specs.protocol import Actions, Agent


def endings_for_every_seat(agent: Agent, rules: Rules, seeds: Indices, highest: int) -> Records:
    """``ENDING`` records, with a table for each deal and seat, and no chance above ``highest``."""
    players = rules.players
    first = np.full(len(seeds), NOBODY)
    found: list[Records] = []

    def fork_chances(engine: Engine, rows: Indices, deals: Indices, actions: Actions) -> None:
        mask = engine.action_mask(rows)
        chances = np.flatnonzero(mask[:, CALL])
        chances = chances[mask[chances].sum(axis=1) > 1]
        rows, deals = rows[chances], deals[chances]
        movers = engine.to_move[rows]
        unwanted = first[deals] == NOBODY
        studied = unwanted | (first[deals] == movers)
        if not studied.any():
            return
        seen = situations(engine.view(rows))
        held_back = studied & (actions[chances] == CALL)
        noted, opens = studied & (seen["total"] <= highest), held_back & unwanted
        if (forked := noted | opens).any():
            called = play_out(engine.fork(rows[forked]), [agent], 0, first=CALL)
            endings = np.zeros((len(rows), players), ENDING)
            endings[forked] = _by_seat(called, deals[forked])
            own = movers[:, None] == np.arange(players)
            mine = endings[own]
            mine[list(SITUATION.names or ())] = seen
            mine["chance_for"] = movers
            found.extend([mine[noted], endings[opens[:, None] & ~own]])
        if held_back.any():
            first[deals[held_back]] = movers[held_back]
            actions[chances[held_back]] = without_calling(agent, engine, rows[held_back])

    played = play([agent], 0, rules, seeds, watchers=[fork_chances])
    unfinished = (first[:, None] == NOBODY) | (first[:, None] == np.arange(players))
    everything = np.concatenate([*found, _by_seat(played, played.table)[unfinished]])
    return everything.take(np.argsort(everything["table"], kind="stable"))


def without_calling(agent: Agent, engine: Engine, rows: Indices) -> Actions:
    """The agent's choice among its other actions."""
    mask = engine.action_mask(rows)
    mask[:, CALL] = False
    return agent.act(engine.view(rows), mask)


def _by_seat(hands: Outcomes, deals: Indices) -> Records:
    """Finished hands from the side of each seat: ``(hands, players)``."""
    players = hands.hand_points.shape[1]
    sides = (endings_of(hands, deals * players + seat, seat) for seat in range(players))
    return np.column_stack(list(sides))
