"""The batched play loop: agents by seat, and one episode at each table."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yaniv_env.engine.batch import Engine
from yaniv_env.engine.result import StepResult
from yaniv_env.engine.rulebook import Episode
from yaniv_env.engine.state import Outcome, Records
from yaniv_env.errors import IllegalActionError
from yaniv_env.rules import Rules
from yaniv_env.specs.blame import act, illegal_move
from yaniv_env.specs.protocol import Actions, Agent

Indices = NDArray[np.int64]
Watcher = Callable[[Engine, Indices, Indices, Actions], None]
"""Called before each step with an engine, its rows in play, their table numbers and the actions."""

_TABLES_AT_ONCE = 512
"""Enough to hide Python's share of a step, and few enough to stay in the processor's cache."""
_LOGGED = ("caller", "winner", "asaf", "stalled", "turns", "hand_totals", "hand_points", "dealt_in")


@dataclass(frozen=True)
class Outcomes:
    """Every hand played, by table and then in order: with single hands, one row a table.

    The fields are those of ``StepResult``. ``places`` alone always has one row a table.
    """

    table: Indices
    caller: NDArray[np.int8]
    winner: NDArray[np.int8]
    asaf: NDArray[np.bool_]
    stalled: NDArray[np.bool_]
    turns: NDArray[np.int16]
    hand_totals: NDArray[np.int16]
    hand_points: NDArray[np.int16]
    dealt_in: NDArray[np.bool_]
    places: NDArray[np.int8]

    @property
    def margins(self) -> NDArray[np.float64]:
        """For each hand and seat, the others' mean points less one's own; 0 for whoever is out."""
        points = self.hand_points.astype(np.float64)
        others = self.dealt_in.sum(axis=1, keepdims=True) - 1
        margins = (points.sum(axis=1, keepdims=True) - points) / others - points
        return np.where(self.dealt_in, margins, 0.0)


def win_shares(places: NDArray[np.int8]) -> NDArray[np.float64]:
    """Each seat's share of its table's win. Players who tie for first place split it."""
    shares: NDArray[np.float64] = (places == 1) / (places == 1).sum(axis=1, keepdims=True)
    return shares


def play(
    agents: Sequence[Agent],
    seats: ArrayLike,
    rules: Rules,
    seeds: Indices,
    episode: Episode = "hand",
    *,
    names: Sequence[str] | None = None,
    watchers: Sequence[Watcher] = (),
) -> Outcomes:
    """Play one hand or match for each table seed.

    ``seats`` says which of ``agents`` sits where: one row for all tables, or one for each.
    An agent that fails raises ``AgentError``, with its entry in ``names`` and the position.
    """
    first = seeds[:_TABLES_AT_ONCE]
    engine = Engine(rules, len(first), episode=episode, auto_reset=False, seeds=first)
    seating = np.broadcast_to(seats, (len(seeds), rules.players))
    queue = _Queue(engine, np.arange(len(first)), seeds, len(first))
    return _run(queue, agents, seating, names, watchers)


def play_out(
    engine: Engine,
    agents: Sequence[Agent],
    seats: ArrayLike,
    *,
    first: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    watchers: Sequence[Watcher] = (),
) -> Outcomes:
    """As ``play``, from wherever the tables of ``engine`` stand. That engine is not changed.

    ``first`` is an action, or one for each table in play, to take before the agents go on.
    """
    seating = np.broadcast_to(seats, (len(engine), engine.rules.players))
    tables = np.flatnonzero(~engine.done)
    queue = _Queue(engine.fork(tables, auto_reset=False), tables, np.zeros(0, np.int64), 0)
    return _run(queue, agents, seating, names, watchers, first)


class _Queue:
    """The tables in play, at ``rows`` of ``engine``, and the seeds of those that wait for a row."""

    def __init__(self, engine: Engine, tables: Indices, seeds: Indices, started: int) -> None:
        self.engine, self.tables, self.rows = engine, tables, np.arange(len(tables))
        self._seeds, self._started = seeds, started

    def replace(self, finished: Indices) -> None:
        """Start waiting tables in place of finished ones, given as positions in ``rows``."""
        seeds = self._seeds[self._started : self._started + len(finished)]
        reused, dropped = finished[: len(seeds)], finished[len(seeds) :]
        if len(reused):
            self.engine.reset(self.rows[reused], seeds)
            self.tables = self.tables.copy()  # A watcher may have kept the old array.
            self.tables[reused] = np.arange(self._started, self._started + len(seeds))
            self._started += len(seeds)
        if len(dropped):
            self.rows, self.tables = np.delete(self.rows, dropped), np.delete(self.tables, dropped)
            if 0 < 2 * len(self.rows) <= len(self.engine):
                self.engine, self.rows = self.engine.fork(self.rows), np.arange(len(self.rows))


def _run(
    queue: _Queue,
    agents: Sequence[Agent],
    seating: Indices,
    names: Sequence[str] | None,
    watchers: Sequence[Watcher],
    first: ArrayLike | None = None,
) -> Outcomes:
    labels = names or [type(agent).__name__ for agent in agents]
    endings: list[tuple[Indices, Records]] = []
    with _one_torch_thread():
        while len(queue.rows):
            engine, rows, tables = queue.engine, queue.rows, queue.tables
            movers = seating[tables, engine.to_move[rows]]
            if first is None:
                actions = _choose(agents, labels, engine, rows, movers)
            else:
                actions, first = np.full(len(rows), first), None
            for watcher in watchers:
                watcher(engine, rows, tables, actions)
            try:
                result = engine.step(actions, rows)
            except IllegalActionError:
                raise illegal_move(engine, rows, actions, [labels[n] for n in movers]) from None
            if len(ended := result.hand_over.nonzero()[0]):
                # One copy of whole records costs less than one for each field.
                endings.append((tables[ended], result.records.take(ended).view(np.uint8)))
                queue.replace(ended[result.done[ended]])
    return _outcomes(endings, *seating.shape)


def _outcomes(endings: Sequence[tuple[Indices, Records]], tables: int, players: int) -> Outcomes:
    table, data = (np.concatenate(column) for column in zip(*endings, strict=True))
    order = np.argsort(table, kind="stable")
    table, hands = table[order], StepResult(data.view(Outcome.dtype).take(order), players)
    places = np.zeros((tables, players), np.int8)
    places[table[hands.done]] = hands.places[hands.done]
    return Outcomes(table, places=places, **{name: getattr(hands, name).copy() for name in _LOGGED})


def _choose(
    agents: Sequence[Agent], names: Sequence[str], engine: Engine, rows: Indices, movers: Indices
) -> Actions:
    actions = np.empty(len(rows), np.int64)
    for number, agent in enumerate(agents):
        if len(own := (movers == number).nonzero()[0]):
            actions[own] = act(agent, names[number], engine, rows[own])
    return actions


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Torch's sums depend on its thread count. It is loaded only if an agent has asked for it."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
