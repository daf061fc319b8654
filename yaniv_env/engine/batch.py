"""The batched engine: many tables of one game, stepped together."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yaniv_env.actions import ACTIONS
from yaniv_env.cards import CARDS, card_name
from yaniv_env.engine import kernels, viewing
from yaniv_env.engine.arguments import (
    check_actions,
    check_numbers,
    check_room,
    check_rows,
    check_scores,
    one_of,
)
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.legal import explain
from yaniv_env.engine.result import StepResult
from yaniv_env.engine.rulebook import Episode, Reward, rulebook
from yaniv_env.engine.state import MAX_DRAWS, OVER, Legal, Outcome, Records, Table, empty_tables
from yaniv_env.errors import IllegalActionError, YanivError, whole_number
from yaniv_env.layout import (
    VIEW_SEAT,
    VIEW_TABLE,
    observation_high,
    observation_scale,
    rule_features,
)
from yaniv_env.position import PositionLike, build_table, describe_table
from yaniv_env.rules import MAX_DECKS, MAX_JOKERS, MAX_PACK, RulesLike, resolve_rules
from yaniv_env.seeds import table_seeds
from yaniv_env.view import View

MAX_TABLES = 10_000_000
TABLE_BYTES = Table.dtype.itemsize + Legal.dtype.itemsize + Outcome.dtype.itemsize + ACTIONS
"""What one table takes, with the result and the mask of a step."""


class Engine:
    """``tables`` independent tables, each with its own seed.

    Most methods take ``tables``: table numbers, or a flag for each table. Arguments and results
    then have one row for each table chosen, in that order, and the others wait. Every array
    returned is new.

    Args:
        rules: ``Rules``, a preset's name or a rules file.
        tables: How many tables.
        seed: Hashed with each table's number into its seed.
        episode: ``"hand"`` or ``"match"``.
        reward: ``"margin"``, ``"points"`` or ``"place"``; by default the margin for hands and the
            place for matches.
        auto_reset: A finished table starts its next episode within the same step. Otherwise it
            shows its final cards, with no legal action, until ``reset``.
        seeds: The tables' own seeds, in place of ``seed``.

    >>> engine = Engine("yaniv", tables=3, episode="hand")
    >>> engine.step(engine.action_mask().argmax(axis=1)).rewards.shape
    (3, 2)
    """

    def __init__(
        self,
        rules: RulesLike = "yaniv",
        tables: int = 1,
        seed: int = 0,
        episode: Episode = "match",
        reward: Reward | None = None,
        *,
        auto_reset: bool = True,
        seeds: ArrayLike | None = None,
    ) -> None:
        self.rules = resolve_rules(rules)
        self.episode: Episode = one_of("episode", episode, Episode)
        default = "margin" if episode == "hand" else "place"
        self.reward: Reward = one_of("reward", default if reward is None else reward, Reward)
        self.auto_reset = bool(auto_reset)
        count = whole_number("tables", tables, 1, MAX_TABLES)
        check_room(count, TABLE_BYTES)
        self._book = rulebook(self.rules, self.episode, self.reward)
        self._scale = observation_scale(self.rules.players)
        self._rule_features = rule_features(self.rules)
        self._hold(empty_tables(count), np.zeros(count, Legal.dtype))
        self.reset(seeds=table_seeds(seed, "engine", count) if seeds is None else seeds)

    def _hold(self, tables: NDArray[Any], legal: NDArray[Any]) -> None:
        self._tables, self._legal = tables, legal
        self._all = np.arange(len(tables), dtype=np.int64)

    def _rows(self, tables: ArrayLike | None, *, distinct: bool = False) -> Indices:
        return self._all if tables is None else check_rows(tables, len(self), distinct=distinct)

    def _viewers(self, seat: ArrayLike | None, rows: Indices) -> Indices:
        if seat is None:
            return viewing.TO_MOVE
        return check_numbers("seat", seat, len(rows), self.rules.players)

    def _row(self, table: int) -> int:
        return whole_number("table", table, 0, len(self) - 1)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"<Engine of {len(self)} {self.rules.name} tables of {self.rules.players}>"

    @property
    def to_move(self) -> NDArray[np.int64]:
        """The seat to move at each table; at a finished one, the last to have moved."""
        return self._tables["to_move"].astype(np.int64)

    @property
    def done(self) -> NDArray[np.bool_]:
        """Which tables wait for a ``reset``. With ``auto_reset``, see ``StepResult.done``."""
        finished: NDArray[np.bool_] = self._tables["phase"] == OVER
        return finished

    def reset(self, tables: ArrayLike | None = None, seeds: ArrayLike | None = None) -> None:
        """Start each table's next episode, or with ``seeds`` the first episode of those seeds."""
        rows = self._rows(tables, distinct=True)
        if seeds is None:
            self._tables["episode"][rows] += 1
        else:
            self._tables["seed"][rows] = check_numbers("seeds", seeds, len(rows), 2**63)
            self._tables["episode"][rows] = 0
        kernels.start(self._book, self._tables, self._legal, rows)

    def step(self, actions: ArrayLike, tables: ArrayLike | None = None) -> StepResult:
        """Play one action at each table. If any is illegal, raise and change no table."""
        rows = self._rows(tables, distinct=True)
        chosen = check_actions(actions, len(rows))
        outcomes = np.zeros(len(rows), Outcome.dtype)
        index = kernels.step(
            self._book, self._tables, self._legal, rows, chosen, outcomes, self.auto_reset
        )
        if index != kernels.ALL_LEGAL:
            where = f"table {rows[index]}: " if len(self) > 1 else ""
            raise IllegalActionError(f"{where}{self.why_illegal(chosen[index], rows[index])}")
        return StepResult(outcomes, self.rules.players)

    def why_illegal(self, action: int, table: int = 0) -> str | None:
        """What ``step`` would say about ``action`` at one table, or None if it is legal."""
        row = self._row(table)
        legal = np.flatnonzero(self.action_mask(row)).tolist()
        action = check_actions(action, 1).item()
        return None if action in legal else explain(self.rules, self._tables[row], legal, action)

    def action_mask(self, tables: ArrayLike | None = None) -> NDArray[np.bool_]:
        """The legal actions of the seat to move: ``(tables, 109)``."""
        rows = self._rows(tables)
        masks = np.empty((len(rows), ACTIONS), np.bool_)
        kernels.fill_masks(self._legal, rows, masks)
        return masks

    def view(self, tables: ArrayLike | None = None, seat: ArrayLike | None = None) -> View:
        """What ``seat`` (one for all tables, or one each) knows; by default the seat to move."""
        rows = self._rows(tables)
        players, viewers = self.rules.players, self._viewers(seat, rows)
        check_room(len(rows), VIEW_TABLE.itemsize + players * VIEW_SEAT.itemsize, "views of ")
        views, seats = np.zeros(len(rows), VIEW_TABLE), np.zeros((len(rows), players), VIEW_SEAT)
        viewing.fill_views(self._book, self._tables, rows, viewers, views, seats)
        return View(self.rules, views, seats)

    def observe(
        self, tables: ArrayLike | None = None, seat: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """``view`` as observation vectors."""
        rows = self._rows(tables)
        viewers = self._viewers(seat, rows)
        check_room(len(rows), self._scale.nbytes, "observations of ")
        observations = np.empty((len(rows), len(self._scale)), np.float32)
        viewing.observe(
            self._book, self._tables, rows, viewers, self._scale, self._rule_features, observations
        )
        return observations

    def scores(self, tables: ArrayLike | None = None) -> NDArray[np.int64]:
        """The running totals of each match by seat, as ``(tables, players)``."""
        return self._tables["score"][self._rows(tables), : self.rules.players].astype(np.int64)

    def set_scores(self, scores: ArrayLike, tables: ArrayLike | None = None) -> None:
        """Change running totals by seat: one row for all tables, or one each. The cards stay.

        No score may put a player out, and whoever is out already keeps their own.
        """
        rows, players = self._rows(tables, distinct=True), self.rules.players
        chosen = check_scores(scores, len(rows), players, self.rules.highest_score)
        playing = self._tables["place"][rows, :players] == 0
        self._tables["score"][rows, :players] = np.where(playing, chosen, self.scores(rows))

    def hands(self, tables: ArrayLike | None = None) -> NDArray[np.int8]:
        """Hidden truth: every hand by seat, as ``(tables, players, 53)`` counts."""
        return self._tables["hand"][self._rows(tables), : self.rules.players]

    def totals(self, tables: ArrayLike | None = None) -> NDArray[np.int64]:
        """Hidden truth: the points in every hand by seat, as ``(tables, players)``."""
        return self._tables["total"][self._rows(tables), : self.rules.players].astype(np.int64)

    def state(self, tables: ArrayLike | None = None) -> NDArray[np.float32]:
        """Hidden truth, for critics: seat 0's observation, ``hands``, then the stock.

        The stock is top first, each card as ``(id + 1) / 53``, padded with 0.
        """
        rows = self._rows(tables)
        check_room(len(rows), 2 * self._scale.nbytes + 32 * MAX_PACK, "states of ")
        depth = self._tables["stock_size"][rows, None] - 1 - np.arange(MAX_PACK)
        cards = np.take_along_axis(self._tables["stock"][rows], np.maximum(depth, 0), axis=1)
        stock = np.where(depth >= 0, (cards + 1) / CARDS, 0)
        hands = self.hands(rows).reshape(len(rows), self.rules.players * CARDS)
        return np.concatenate([self.observe(rows, 0), hands, stock], axis=1, dtype=np.float32)

    def state_high(self) -> NDArray[np.float32]:
        """The upper bound of each entry of ``state``. The lower bound is 0."""
        hands = np.full(self.rules.players * CARDS, MAX_DECKS * MAX_JOKERS)
        parts = [observation_high(self.rules.players), hands, np.ones(MAX_PACK)]
        return np.concatenate(parts, dtype=np.float32)

    def position(self, table: int = 0) -> dict[str, Any]:
        """Hidden truth: one whole table, in the form that ``set_position`` takes."""
        return describe_table(self.rules, self._tables[self._row(table)])

    def set_position(self, position: PositionLike, table: int = 0, seed: int | None = None) -> None:
        """Lay out one table. Its seed, or ``seed``, decides the unnamed cards and later deals."""
        row = self._row(table)
        current = self._tables[row]
        stream = (
            (int(current.seed), int(current.episode))
            if seed is None
            else (whole_number("seed", seed, 0, 2**63 - 1), 0)
        )
        self._tables[row : row + 1], self._legal[row : row + 1] = build_table(
            self.rules, position, *stream
        )

    def fork(self, tables: ArrayLike | None = None, *, auto_reset: bool | None = None) -> "Engine":
        """A new engine with exact copies of the chosen tables. One may be named many times."""
        rows = self._rows(tables)
        check_room(len(rows), TABLE_BYTES, "copies of ")
        twin = copy.copy(self)
        twin._hold(self._tables.take(rows), self._legal.take(rows))
        if auto_reset is not None:
            twin.auto_reset = bool(auto_reset)
        return twin

    @property
    def records(self) -> Records:
        """Hidden truth, for kernels: the live tables, read-only, as ``engine.state`` has them."""
        records = self._tables.view()
        records.flags.writeable = False
        return records

    def with_records(self, records: Records) -> "Engine":
        """A new engine with these settings, which takes over tables that a kernel has laid out.

        Nothing checks that they are possible. ``set_position`` is the checked way.
        """
        if getattr(records, "dtype", None) != self._tables.dtype or records.ndim != 1:
            raise YanivError("records must be a flat array like Engine.records: copy some of those")
        twin = copy.copy(self)
        twin._hold(
            np.require(records, requirements=("C", "W")), np.zeros(len(records), Legal.dtype)
        )
        kernels.fill_legal(twin._book, twin._tables, twin._legal)
        return twin

    def bury_top(self, tables: ArrayLike | None = None) -> None:
        """Put the stock's top card under it. In a shuffled stock that changes no odds."""
        kernels.bury_top(self._tables, self._rows(tables, distinct=True))

    def drawn(self, table: int = 0) -> list[int]:
        """Hidden truth: the cards that the table's last step drew from the stock, in order."""
        record = self._tables[self._row(table)]
        cards: list[int] = record.drawn[: record.drawn_count].tolist()
        return cards

    def drawable(self, tables: ArrayLike | None = None) -> NDArray[np.int64]:
        """Hidden truth: ``(tables, 53)`` counts of the cards that the next draw may bring.

        They are the stock's or, once it is empty, the pile's. Each is as likely as any other.
        """
        rows = self._rows(tables)
        counts = np.zeros((len(rows), CARDS), np.int64)
        kernels.count_drawable(self._tables, rows, counts)
        return counts

    def force_draw(self, cards: ArrayLike, tables: ArrayLike | None = None) -> None:
        """Choose this turn's first draw at each table, from among its ``drawable`` cards."""
        rows = self._rows(tables, distinct=True)
        chosen = check_numbers("cards", cards, len(rows), CARDS)
        for index in np.flatnonzero(self.drawable(rows)[np.arange(len(rows)), chosen] == 0):
            raise YanivError(
                f"table {rows[index]} cannot draw {card_name(chosen[index])}: "
                "choose a card that drawable() counts"
            )
        self._tables["drawn"][rows, 0] = chosen
        self._tables["stacked_count"][rows], self._tables["drawn_count"][rows] = 1, 0

    def stack(self, cards: list[int], table: int = 0) -> None:
        """Make this turn's draws come up as ``cards``, as far as the stock holds them.

        A saved game replays through a reshuffle this way, without the random generator.
        """
        record = self._tables[self._row(table)]
        count = whole_number("the number of cards stacked", len(cards), 0, MAX_DRAWS)
        record.drawn[:count] = check_numbers("cards", cards, count, CARDS)
        record.stacked_count, record.drawn_count = count, 0
