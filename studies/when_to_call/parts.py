"""The pieces of play. A part's fields hold all that its result depends on, and are its key."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from studies.when_to_call.thumbs import RULES_OF_THUMB, by_thumb
from yaniv_agents import arena, make_agent
from yaniv_agents.calling.choices import HAND_OBJECTIVES, highest_threshold
from yaniv_agents.calling.endings import STUDIED, find_endings, worths
from yaniv_agents.chart.policy import Caller
from yaniv_agents.chart.situations import KNOWN, SITUATION, situations
from yaniv_agents.jobs.parts import Arrays, Part
from yaniv_agents.jobs.play import Indices, play, play_out, win_shares
from yaniv_agents.network.champion import CHAMPION_V1, champion_file
from yaniv_agents.stats.intervals import Floats
from yaniv_env import Engine, Rules
from yaniv_env.actions import CALL
from yaniv_env.errors import AgentError
from yaniv_env.specs.protocol import Actions, Agent

SEED = 0
CHAMPION = CHAMPION_V1
HIGHEST_WITHOUT_LIMIT = 15


class MatchScore(NamedTuple):
    """Two scores. With ``after_asaf``, ``own`` is the score that a failed call would lead to."""

    own: int
    other: int
    after_asaf: bool = False


@dataclass(frozen=True)
class Table:
    """Copies of one agent, playing one game."""

    agent: str
    rules: Rules = field(repr=False)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "digest", self._digest())

    def _digest(self) -> str:
        weights = (
            champion_file(self.rules, CHAMPION).read_bytes() if self.agent == CHAMPION else b""
        )
        rules = json.dumps(self.rules.identity(), separators=(",", ":"))
        return hashlib.sha256(rules.encode() + weights).hexdigest()

    @property
    def highest(self) -> int:
        """The highest total at which a call is tried."""
        limit = highest_threshold(self.rules)
        return HIGHEST_WITHOUT_LIMIT if limit is None else limit

    def player(self) -> Agent:
        """The agent, with the very weights that ``digest`` stands for."""
        agent = make_agent(self.agent, self.rules, SEED)
        if self._digest() != self.digest:
            raise AgentError("the champion's weights changed during the study: run it again")
        return agent


@dataclass(frozen=True)
class Hands(Part):
    """Every ending of some deals. ``fresh`` ones measure what the others have picked."""

    table: Table
    fresh: bool

    def play(self) -> Arrays:
        """Play the part."""
        table, agent = self.table, self.table.player()
        seeds = self.seeds(SEED, f"study{' fresh' * self.fresh}")
        engine = Engine(table.rules, self.deals, episode="hand", auto_reset=False, seeds=seeds)
        endings = find_endings(
            engine,
            [Caller(agent, lambda view: np.zeros(len(view)))],
            np.full((self.deals, table.rules.players), STUDIED),
            [table.agent],
            table.highest,
            lambda view, mask: agent.act(view, mask) == CALL,
        )
        return {"endings": endings} | {
            name: worths(endings, name, engine) for name in HAND_OBJECTIVES
        }


@dataclass(frozen=True)
class Matches(Part):
    """Whole matches, in which one seat calls by some of the rules of thumb."""

    table: Table
    rules_used: int
    thumbs: str = field(default_factory=lambda: _thumbs_digest())

    @property
    def matches(self) -> int:
        """Each deal is played in every seating."""
        return self.deals * self.table.rules.players

    def play(self) -> Arrays:
        """Play the part."""
        rules, agent = self.table.rules, self.table.player()
        calls = by_thumb(self.rules_used, rules.players)
        studied = Caller(agent, lambda view: calls(situations(view)))
        result = arena(studied, agent, rules=rules, matches=self.matches, seed=SEED, workers=1)
        won = result.win_rate
        return {"won": np.array([won.mean, won.low, won.high])}


@dataclass(frozen=True)
class Scores(Part):
    """The chances to call in some deals, each played to the match's end from each standing."""

    table: Table
    standings: tuple[MatchScore, ...]
    thumbs: str = field(default_factory=lambda: _thumbs_digest())

    def play(self) -> Arrays:
        """Play the part."""
        seeds = self.seeds(SEED, "study scores")
        return play_at_scores(self.table.player(), self.table.rules, seeds, self.standings)


def _thumbs_digest() -> str:
    """Changes if the rules of thumb do."""
    cases = itertools.product(range(16), range(1, 16), range(9), range(len(KNOWN)), [0])
    seen = np.array(list(cases), SITUATION)
    calls = [by_thumb(used, players)(seen) for used in range(4) for players in (2, 4)]
    return hashlib.sha256(np.array(calls).tobytes()).hexdigest()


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


def seated(chances: Sequence[Chance], rules: Rules, standings: Sequence[MatchScore]) -> Engine:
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
    agent: Agent, rules: Rules, seeds: Indices, standings: Sequence[MatchScore]
) -> Arrays:
    """By chance and standing: whether the agent ``calls``, and a call's ``gain`` in matches."""
    chances = find_chances(agent, rules, seeds)
    engine = seated(chances, rules, standings)
    calls = agent.act(engine.view(), engine.action_mask()) == CALL
    called = _matches_won(agent, engine, np.full(len(engine), CALL))
    others = engine.action_mask()
    others[:, CALL] = False
    played_on = _matches_won(agent, engine, agent.act(engine.view(), others))
    return {
        "safe": np.array([chance.safe for chance in chances]),
        "calls": calls.reshape(len(chances), -1),
        "gain": (called - played_on).reshape(len(chances), -1),
    }


def _matches_won(agent: Agent, engine: Engine, actions: Actions) -> Floats:
    """The share of each match that the seat to move wins after ``actions``."""
    places = play_out(engine, [agent], 0, first=actions).places
    return win_shares(places)[np.arange(len(engine)), engine.to_move]
