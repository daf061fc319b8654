"""The game under way, and who sits where. It hands out only what the person's seat may know."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from yaniv_env.actions import TAKE
from yaniv_env.engine.result import StepResult
from yaniv_env.errors import AgentError, RecordError, brief
from yaniv_env.io.files import PathLike
from yaniv_env.readable import SeatView
from yaniv_env.readable.legality import Legality
from yaniv_env.record import GameRecord, Recorder
from yaniv_env.record.events import Event, witness
from yaniv_env.record.lines import DealLine, Line, StartLine, header_of
from yaniv_env.record.replay import Replay
from yaniv_env.seeds import derive_seed
from yaniv_env.specs import make_agent
from yaniv_env.specs.blame import MisplayError
from yaniv_env.specs.memory import Memories
from yaniv_env.specs.protocol import Agent, Masks
from yaniv_env.specs.text import names_code
from yaniv_env.view import View

HUMAN = "human"
"""A record names the person's seat so, and the others by their specs."""


class Match:
    """The table of ``recorder``, with ``players`` by seat.

    ``record`` is renewed only between moves, so it is whole wherever an interrupt strikes.
    """

    def __init__(self, recorder: Recorder, players: Sequence[str], seed: int) -> None:
        self._recorder, self._engine = recorder, recorder.engine
        self.rules = self._engine.rules
        self.players, self.seat = list(players), players.index(HUMAN)
        self._header = header_of(self.rules, self._engine.episode, self.players)
        self._agents = {
            seat: make_agent(spec, self.rules, derive_seed(seed, f"play/{seat}"))
            for seat, spec in enumerate(players)
            if spec != HUMAN
        }
        self.record = self._snapshot()
        self._memories = self._recollect()
        self._told = 0
        self._untold: deque[Line] = deque()
        lines = iter(self._untold.popleft, None)
        self._events = witness(Replay(self._header), lines, self.seat)

    @property
    def over(self) -> bool:
        """The match has ended."""
        return bool(self._engine.done[0])

    @property
    def my_move(self) -> bool:
        """The person is to move."""
        return int(self._engine.to_move[0]) == self.seat

    def view(self) -> View:
        """What the person knows."""
        return self._engine.view(seat=self.seat)

    def seat_view(self) -> SeatView:
        """The same in words, on the person's move."""
        return SeatView(self.view(), self._engine.action_mask())

    def objection(self, actions: Sequence[int]) -> str | None:
        """The rule that the person would break with ``actions``, if any."""
        return Legality(self.view(), 0, self._engine.action_mask()[0]).objection(actions)

    def news(self) -> list[Event]:
        """What the person has witnessed since this was last asked."""
        lines = self.record.lines[self._told : None if self.over else -1]
        self._told += len(lines)
        self._untold.extend(lines)
        return [next(self._events) for _ in lines]

    def play(self, actions: Iterable[int]) -> None:
        """Make the person's move."""
        for action in actions:
            self._step(action)
        self.record = self._snapshot()

    def play_opponent(self) -> None:
        """Let the agent to move take its whole turn."""
        agent = self._agents[int(self._engine.to_move[0])]
        try:
            while not self._step(self._memories.act(agent)[0]).turn_over[0]:
                pass
        except MisplayError as error:
            # Its table would show the person the agent's hand.
            raise MisplayError(error.name, error.deed) from error
        self.record = self._snapshot()

    def rehearse(self, agent: Agent, throw: Sequence[int] = ()) -> list[int]:
        """The actions that ``agent`` would choose in the person's seat, after any whole ``throw``.

        The last is not played, even on the copy, so no card is drawn.
        """
        table = self._engine.fork()
        for action in throw:
            table.step(action)
        actions: list[int] = []
        while True:
            mask: Masks = table.action_mask()
            mask[:, :TAKE] &= np.bool_(not throw)
            actions.append(int(agent.act(table.view(), mask)[0]))
            if actions[-1] >= TAKE:
                return actions
            table.step(actions[-1])

    def _step(self, action: int) -> StepResult:
        self._recorder.step(action)
        return self._memories.step(action)

    def _recollect(self) -> Memories:
        """A copy of the table, whose seats have seen all that the record has so far."""
        replay = Replay(self._header)
        memories = Memories(replay.engine, self._agents.values())
        replay.step = memories.step
        for line in self.record.lines:
            replay.add(line)
            if isinstance(line, DealLine | StartLine):
                memories.begin()
        memories.engine = self._engine.fork()  # Only this one knows the deals to come.
        return memories

    def _snapshot(self) -> GameRecord:
        return replace(self._recorder.record(), header=self._header)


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
