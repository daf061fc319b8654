"""The pieces of play. A part's fields hold all that its result depends on, and are its key."""

import hashlib
import itertools
from dataclasses import dataclass, field

import numpy as np

from studies.when_to_call.every_seat import endings_for_every_seat
from studies.when_to_call.scores import Standing, play_at_scores
from studies.when_to_call.thumbs import by_thumb
from yaniv_agents import arena, make_agent
from yaniv_agents.calling.choices import highest_threshold
from yaniv_agents.chart.policy import Caller
from yaniv_agents.chart.situations import KNOWN, SITUATION
from yaniv_agents.jobs.parts import Arrays, Part
from yaniv_agents.network.champion import CHAMPION, champion_file
from yaniv_env import Rules
from yaniv_env.errors import AgentError
from yaniv_env.specs.protocol import Agent

SEED = 0
HIGHEST_WITHOUT_LIMIT = 15


@dataclass(frozen=True)
class Table:
    """Copies of one agent, playing one game."""

    agent: str
    rules: Rules = field(repr=False)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "digest", self._digest())

    def _digest(self) -> str:
        weights = champion_file(self.rules).read_bytes() if self.agent == CHAMPION else b""
        return hashlib.sha256(self.rules.model_dump_json().encode() + weights).hexdigest()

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
        table = self.table
        seeds = self.seeds(SEED, f"study{' fresh' * self.fresh}")
        endings = endings_for_every_seat(table.player(), table.rules, seeds, table.highest)
        endings["table"] += self.start * table.rules.players
        return {"endings": endings}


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
        studied = Caller(agent, by_thumb(self.rules_used, rules.players))
        result = arena(studied, agent, rules=rules, matches=self.matches, seed=SEED, workers=1)
        won = result.win_rate
        return {"won": np.array([won.mean, won.low, won.high])}


@dataclass(frozen=True)
class Scores(Part):
    """The chances to call in some deals, each played to the match's end from each standing."""

    table: Table
    standings: tuple[Standing, ...]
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
