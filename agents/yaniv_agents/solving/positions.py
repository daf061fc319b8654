"""Every position that a hand can reach and every move between them, found by forking the engine.

A move is a whole turn: the cards thrown and the draw, take or pass that ends it, or a call.
Many histories lead to one position, so the engine plays a small share of the game's tree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.solving.size import MAX_POSITIONS, too_large
from yaniv_env.actions import TAKE
from yaniv_env.chance import Floats, force_draws, list_draws, stack_padded
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.kernels import Indices

ENDED = -1
_CHUNK = 2048


class Numbering:
    """Numbers rows of small integers from 0, in the order in which they are first seen."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def __call__(self, *columns: NDArray[np.generic]) -> Indices:
        """The number of each row of ``columns``, laid side by side."""
        rows, numbers = np.column_stack(columns), self._numbers
        keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


class Moves:
    """Numbers the moves, and their beginnings. Move 0 has no action yet."""

    def __init__(self) -> None:
        self._actions: list[tuple[int, ...]] = [()]
        self._numbers: dict[tuple[int, ...], int] = {(): 0}

    def extend(self, moves: Indices, actions: Indices) -> Indices:
        """Each move with one more action."""
        pairs, inverse = np.unique(moves << 8 | actions, return_inverse=True)
        numbers = [self._number((*self._actions[pair >> 8], pair & 255)) for pair in pairs.tolist()]
        return np.array(numbers, np.int64)[inverse]

    def _number(self, actions: tuple[int, ...]) -> int:
        if actions not in self._numbers:
            self._numbers[actions] = len(self._actions)
            self._actions.append(actions)
        return self._numbers[actions]

    def actions(self) -> Indices:
        """A row for each move, padded with -1."""
        return stack_padded([np.array([each], np.int64) for each in self._actions])


class Links(NamedTuple):
    """One row for each way that a move can go, in order of position and then of move."""

    position: Indices
    move: Indices
    probability: Floats
    payoff: Floats
    """Seat 0's margin, if the hand ends."""
    to: Indices
    """The position in the next layer, or ``ENDED``."""
    reshuffled: NDArray[np.bool_]
    drawn: Indices


class Layer(NamedTuple):
    """The positions after some number of moves."""

    mover: Indices
    offer: Indices
    """A number for the offer, which shows the card turned up and any slap-down."""
    seen: Indices
    """For each seat, a number for what only it sees: its hand, and what it has spied."""
    links: Links


def explore(deals: Engine, moves: Moves) -> Iterator[Layer]:
    """The layers of the game that starts with ``deals``, from the first."""
    tables = deals
    while len(tables):
        links, reached = _links(tables, moves)
        seen = np.array([Numbering()(_private(tables, seat)) for seat in (0, 1)])
        yield Layer(tables.to_move, Numbering()(tables.view().offer_order), seen, links)
        tables = reached


def _links(tables: Engine, moves: Moves) -> tuple[Links, Engine]:
    """Every move from each of ``tables``, and one table for each position that they reach."""
    positions, found, reached = Numbering(), [], []
    for rows, chosen, before, actions in _last_actions(tables, moves):
        ways = list_draws(before, actions)
        after = before.fork(ways.tables)
        force_draws(after, ways.cards)
        result = after.step(actions[ways.tables])
        stock = before.records["stock_size"][ways.tables] - after.records["drawn_count"]
        to, known = np.full(len(after), ENDED), len(positions)
        to[~result.done] = positions(_position(after.fork(~result.done)))
        numbers, firsts = np.unique(to, return_index=True)
        reached.append(after.records.take(firsts[numbers >= known]))
        if len(positions) > MAX_POSITIONS:
            raise too_large(tables.rules, f"one turn has over {MAX_POSITIONS:,} positions")
        start = rows[ways.tables], chosen[ways.tables]
        found.append((*start, ways.probabilities, result.rewards[:, 0], to, stock < 0, ways.cards))
    *columns, drawn = zip(*found, strict=True)
    links = Links._make([*map(np.concatenate, columns), stack_padded(drawn)])
    order = np.lexsort((links.move, links.position))
    return Links._make(each[order] for each in links), tables.with_records(np.concatenate(reached))


def _last_actions(
    engine: Engine, moves: Moves
) -> Iterator[tuple[Indices, Indices, Engine, Indices]]:
    """In batches: a position, a move, the table before the move's last action, and that action."""
    for start in range(0, len(engine), _CHUNK):
        rows = np.arange(start, min(start + _CHUNK, len(engine)))
        tables, begun = engine.fork(rows), np.zeros(len(rows), np.int64)
        while len(rows):
            source, actions = np.nonzero(tables.action_mask())
            rows, begun = rows[source], moves.extend(begun[source], actions)
            last = actions >= TAKE
            if last.any():
                yield rows[last], begun[last], tables.fork(source[last]), actions[last]
            rows, begun, tables = rows[~last], begun[~last], tables.fork(source[~last])
            tables.step(actions[~last])


def _private(tables: Engine, seat: int) -> NDArray[np.int8]:
    hand = tables.hands()[:, seat]
    return np.hstack([hand, tables.view(seat=seat).known[:, 1]]) if tables.rules.spy else hand


def _position(tables: Engine) -> NDArray[np.int8]:
    """All on which the rest of the hand depends. The stock is whatever is nowhere else."""
    view, records = tables.view(), tables.records
    progress = [records[name] for name in ("phase", "to_move", "turn", "caller", "offer_by")]
    parts = [view.pile, view.offer_order, _private(tables, 0), _private(tables, 1)]
    return np.column_stack([*progress, records["wild_rank"], *parts]).astype(np.int8)
