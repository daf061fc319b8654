"""The batched play loop: agents by seat, and one episode at each table."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yaniv_agents.evaluation.blame import act, illegal_move
from yaniv_env.agent import Actions, Agent
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.rulebook import Episode
from yaniv_env.errors import IllegalActionError
from yaniv_env.rules import Rules

Indices = NDArray[np.int64]
Watcher = Callable[[Engine, Indices, Indices, Actions], None]
"""Called before each step with an engine, its rows in play, their table numbers and the actions."""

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
    engine = Engine(rules, len(seeds), episode=episode, auto_reset=False, seeds=seeds)
    return play_out(engine, agents, seats, names=names, watchers=watchers)


def play_out(
    engine: Engine,
    agents: Sequence[Agent],
    seats: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    watchers: Sequence[Watcher] = (),
) -> Outcomes:
    """As ``play``, from wherever the tables of ``engine`` stand. That engine is not changed."""
    seating = np.broadcast_to(seats, (len(engine), engine.rules.players))
    labels = names or [type(agent).__name__ for agent in agents]
    places = np.zeros(seating.shape, np.int8)
    log: dict[str, list[NDArray[Any]]] = {name: [] for name in ("table", *_LOGGED)}
    tables = np.flatnonzero(~engine.done)
    engine, rows = engine.fork(tables, auto_reset=False), np.arange(len(tables))
    with _one_torch_thread():
        while len(rows):
            if 2 * len(rows) <= len(engine):
                # Finished tables are dropped, so that the rest stay close together in memory.
                engine, rows = engine.fork(rows), np.arange(len(rows))
            movers = seating[tables, engine.to_move[rows]]
            actions = _choose(agents, labels, engine, rows, movers)
            for watcher in watchers:
                watcher(engine, rows, tables, actions)
            try:
                result = engine.step(actions, rows)
            except IllegalActionError:
                raise illegal_move(engine, rows, actions, [labels[n] for n in movers]) from None
            if len(ended := np.flatnonzero(result.hand_over)):
                log["table"].append(tables[ended])
                for name in _LOGGED:
                    log[name].append(getattr(result, name)[ended])
                places[tables[ended]] = result.places[ended]
                playing = ~result.done
                rows, tables = rows[playing], tables[playing]
    order = np.argsort(np.concatenate(log["table"]), kind="stable")
    return Outcomes(places=places, **{name: np.concatenate(log[name])[order] for name in log})


def _choose(
    agents: Sequence[Agent], names: Sequence[str], engine: Engine, rows: Indices, movers: Indices
) -> Actions:
    actions = np.empty(len(rows), np.int64)
    for number, agent in enumerate(agents):
        if len(own := np.flatnonzero(movers == number)):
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
