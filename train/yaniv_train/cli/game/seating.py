"""Who sits where. A record names the person's seat ``human``, and the others by their specs."""

from collections.abc import Sequence

from yaniv_env.errors import AgentError, RecordError, brief
from yaniv_env.io.files import PathLike
from yaniv_env.record import GameRecord
from yaniv_env.rules import Rules
from yaniv_env.seeds import derive_seed
from yaniv_env.specs import make_agent
from yaniv_env.specs.protocol import Agent
from yaniv_env.specs.text import names_code

HUMAN = "human"


def seat_players(opponents: Sequence[str], players: int, seat: int = 0) -> list[str]:
    """A name for each seat, with the person at ``seat``. One opponent fills all the others."""
    if len(opponents) not in (1, players - 1):
        raise AgentError(
            f"{len(opponents)} opponents do not fit a table of {players}: "
            "name one for each other seat, or one for them all"
        )
    if HUMAN in opponents:
        raise AgentError(f"only one person can play: name an agent in place of {HUMAN!r}")
    others = list(opponents) * ((players - 1) // len(opponents))
    return [*others[:seat], HUMAN, *others[seat:]]


def reseat_players(record: GameRecord, opponents: Sequence[str], source: PathLike) -> list[str]:
    """The players of a saved game: ``opponents`` if any are given, and otherwise its own."""
    players = record.players
    if record.finished:
        raise RecordError(f"the game in {source} is over: see it with `yaniv replay`")
    if players.count(HUMAN) != 1:
        raise RecordError(
            f"{source} has no single seat for you: name one of its players {HUMAN!r}, "
            "as `yaniv play` does"
        )
    if opponents:
        return seat_players(opponents, len(players), players.index(HUMAN))
    for spec in players:
        if names_code(spec):
            raise AgentError(
                f"{source} names the agent {brief(spec)}, and a file never runs code: "
                "name the opponents again, as in `yaniv play AGENT --resume FILE`"
            )
    return players


def opponents_to_repeat(players: Sequence[str]) -> list[str]:
    """The arguments that resuming needs: none, unless an opponent is code."""
    return [spec for spec in players if spec != HUMAN] if any(map(names_code, players)) else []


def seat_agents(players: Sequence[str], rules: Rules, seed: int) -> dict[int, Agent]:
    """The agent of each seat but the person's."""
    return {
        seat: make_agent(spec, rules, derive_seed(seed, f"play/{seat}"))
        for seat, spec in enumerate(players)
        if spec != HUMAN
    }
