"""The same two-player tables put at chosen match scores, and played to the end both ways."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from studies.when_to_call.every_seat import without_calling
from studies.when_to_call.thumbs import RULES_OF_THUMB, by_thumb
from yaniv_agents.chart.situations import situations
from yaniv_agents.jobs.parts import Arrays
from yaniv_agents.jobs.play import Indices, play, play_out, win_shares
from yaniv_agents.stats.intervals import Floats
from yaniv_env import Engine, Rules
from yaniv_env.actions import CALL
from yaniv_env.specs.protocol import Actions, Agent


class Standing(NamedTuple):
    """Two scores. With ``after_asaf``, ``own`` is the score that a failed call would lead to."""

    own: int
    other: int
    after_asaf: bool = False


class Chance(NamedTuple):
    """A table at which the seat to move may call. ``safe`` means that the rules of thumb would."""

    position: dict[str, Any]
    seed: int
    total: int
    safe: bool


def find_chances(agent: Agent, rules: Rules, seeds: Indices) -> list[Chance]:
    """Each hand's first doubtful chance, and the first safe one of half as many hands."""
    found: dict[tuple[int, bool], Chance] = {}
    calls = by_thumb(RULES_OF_THUMB, rules.players)

    def note(engine: Engine, rows: Indices, deals: Indices, actions: Actions) -> None:
        may_call = engine.action_mask(rows)[:, CALL]
        seen = situations(engine.view(rows[may_call]))
        columns = (rows[may_call], deals[may_call], seen["total"], calls(seen))
        for row, deal, total, safe in zip(*(each.tolist() for each in columns), strict=True):
            if (deal, safe) not in found:
                found[deal, safe] = Chance(engine.position(row), int(seeds[deal]), total, safe)

    play([agent], 0, rules, seeds, watchers=[note])
    chances = [found[key] for key in sorted(found)]
    doubtful = [chance for chance in chances if not chance.safe]
    return doubtful + [chance for chance in chances if chance.safe][: len(doubtful) // 2 + 1]


def seated(chances: Sequence[Chance], rules: Rules, standings: Sequence[Standing]) -> Engine:
    """A match for each chance and then each standing."""
    engine = Engine(rules, len(chances) * len(standings), auto_reset=False)
    for number, chance in enumerate(chances):
        for column, (own, other, after_asaf) in enumerate(standings):
            scores = [other, other]
            failure = rules.asaf_penalty + chance.total
            scores[chance.position["to_move"]] = own - failure * after_asaf
            table = number * len(standings) + column
            engine.set_position({**chance.position, "scores": scores}, table, chance.seed)
    return engine


def play_at_scores(
    agent: Agent, rules: Rules, seeds: Indices, standings: Sequence[Standing]
) -> Arrays:
    """By chance and standing: whether the agent ``calls``, and a call's ``gain`` in matches."""
    chances = find_chances(agent, rules, seeds)
    engine = seated(chances, rules, standings)
    tables = np.arange(len(engine))
    calls = agent.act(engine.view(), engine.action_mask()) == CALL
    called = _matches_won(agent, engine, np.full(len(engine), CALL))
    played_on = _matches_won(agent, engine, without_calling(agent, engine, tables))
    return {
        "safe": np.array([chance.safe for chance in chances]),
        "calls": calls.reshape(len(chances), -1),
        "gain": (called - played_on).reshape(len(chances), -1),
    }


def _matches_won(agent: Agent, engine: Engine, actions: Actions) -> Floats:
    """The share of each match that the seat to move wins after ``actions``."""
    fork = engine.fork()
    places = fork.step(actions).places.copy()
    if (going_on := ~fork.done).any():
        places[going_on] = play_out(fork, [agent], 0).places[going_on]
    return win_shares(places)[np.arange(len(engine)), engine.to_move]
