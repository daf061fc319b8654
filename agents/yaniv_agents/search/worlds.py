"""Worlds: whole tables that agree with all that one seat knows, made from its view alone.

Worlds are spread evenly over the lowest rival total and over the next card in the stock, the two
things that matter most, so a few of them say as much as many independent ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.dealing import card_value, give, seat_at, shuffle_stock
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.native.bits import RANK_BITS, RANK_OF, RANKS, below, has, mix
from yaniv_env.engine.native.jit import helper, inline, kernel
from yaniv_env.engine.native.records import BySeat, Rows
from yaniv_env.engine.rulebook import Rulebook, rulebook
from yaniv_env.engine.state import Records, Table
from yaniv_env.engine.viewing import count_unseen, decision_key, lay_out
from yaniv_env.layout import ViewSeat, ViewTable
from yaniv_env.view import View

__all__ = ["Beliefs", "draw_worlds", "shuffled_copies", "skip_draws"]

_PROPOSALS, _FEWEST_PROPOSALS = 4, 256
"""Sets of hidden hands to choose from, for each world and in all."""
_PROPOSING, _SELECTING, _SUITS, _STOCKS = range(4)
_MOST_SWAPS = 2000
_GOLDEN = (5**0.5 - 1) / 2

Array = NDArray[Any]


class Beliefs(NamedTuple):
    """What each row's viewer makes of the hidden cards. Seats are in the order of the view."""

    kept: Array
    """``(rows, players, 14)``: the weight of an unseen card of each rank as a card kept in hand."""
    fresh: Array
    """``(rows, players)``: how many hidden cards are just drawn, and so could be anything."""
    beaten: Array
    """The chance that another player's total is as low as the viewer's."""

    def take(self, rows: Indices) -> "Beliefs":
        """Those of some rows."""
        return Beliefs(*(field[rows] for field in self))


def draw_worlds(view: View, beliefs: Beliefs, count: int, seed: int) -> Engine:
    """``count`` tables for each row in turn, which depend on that row and ``seed`` alone."""
    engine = Engine(view.rules, episode="match", reward="margin", auto_reset=False)
    tables = np.zeros(len(view) * count, Table.dtype)
    kept, beaten = (np.ascontiguousarray(x, np.float64) for x in (beliefs.kept, beliefs.beaten))
    fresh = np.ascontiguousarray(beliefs.fresh, np.int64)
    seen = rulebook(view.rules), view.table_records, view.seat_records
    _draw(*seen, kept, fresh, beaten, seed, count, tables)
    return engine.with_records(tables)


def shuffled_copies(engine: Engine, rows: Indices, count: int, seed: int) -> Engine:
    """``count`` copies of each table at ``rows``, each with its stock in a new order."""
    tables = engine.records.take(np.repeat(rows, count))
    _reshuffle(rulebook(engine.rules), tables, count, seed)
    copies = engine.with_records(tables)
    copies.auto_reset = False
    return copies


def skip_draws(engine: Engine, rows: Indices) -> None:
    """Another name for ``engine.bury_top(rows)``."""
    engine.bury_top(rows)


@kernel
def _reshuffle(book: Rows[Rulebook], tables: Rows[Table], count: int, seed: int) -> None:
    for index in range(len(tables)):
        table, left = tables[index], np.zeros(CARDS, np.int64)
        for depth in range(table.stock_size):
            left[table.stock[depth]] += 1
        by_value = _cards_by_value(book[0], table)
        _restock(book[0], table, by_value, left, mix(seed, index // count), index % count)


@helper
def _slots(
    rules: Rulebook, players: Rows[ViewSeat], table: Table, kept: Array, fresh: Array
) -> tuple[Array, Array, Array]:
    """Each hidden card's holder, weights, and the cards that it cannot be.

    Kept cards come first, round the table, and then fresh ones.
    """
    seats, hidden = np.zeros(rules.players, np.int64), np.zeros(rules.players, np.int64)
    for offset in range(rules.players):
        seats[offset] = seat_at(rules, int(table.to_move), offset)
        hidden[offset] = players[offset].cards - table.cards[seats[offset]]
    holders, weights = np.empty(hidden.sum(), np.int64), np.ones((hidden.sum(), RANKS))
    barred = np.zeros(len(holders), np.int64)
    first, last = 0, len(holders) - 1
    for card in range(hidden.max()):
        for offset in range(rules.players):
            if card >= hidden[offset]:
                continue
            if card < fresh[offset]:
                slot, last = last, last - 1
            else:
                slot, first = first, first + 1
                for rank in range(RANKS):
                    weights[slot, rank] = kept[offset, rank]
            holders[slot] = seats[offset]
            # A hand's first hidden card stands for its latest draw.
            barred[slot] = players[offset].not_drawn if card == 0 else 0
            for rank in range(RANKS):
                weights[slot, rank] *= barred[slot] != RANK_BITS[rank]
    return holders, weights, barred


@helper
def _lowest_rivals(view: ViewTable, table: Table, holders: Array, ranks: Array) -> Array:
    lowest, totals = np.full(len(ranks), 2**15), np.zeros(len(table.total), np.int64)
    for proposal in range(len(ranks)):
        for seat in range(len(totals)):
            totals[seat] = table.total[seat]
        for slot in range(len(holders)):
            totals[holders[slot]] += view.rank_values[ranks[proposal, slot]]
        for seat in range(len(totals)):
            if seat != table.to_move and table.active >> seat & 1:
                lowest[proposal] = min(lowest[proposal], totals[seat])
    return lowest


@kernel
def _draw(
    book: Rows[Rulebook],
    views: Rows[ViewTable],
    players: BySeat[ViewSeat],
    kept: Array,
    fresh: Array,
    beaten: Array,
    seed: int,
    count: int,
    tables: Records,
) -> None:
    rules, chosen, left = book[0], np.empty(count, np.int64), np.empty(CARDS, np.int64)
    for row in range(len(views)):
        view, start = views[row], row * count
        key = decision_key(view, seed)
        known: Table = tables[start]
        lay_out(rules, view, players[row], known)
        cards, unseen = np.zeros(CARDS, np.int64), np.zeros(RANKS, np.int64)
        count_unseen(rules, view, players[row], cards)
        for card in range(CARDS):
            unseen[RANK_OF[card]] += cards[card]
        holders, weights, barred = _slots(rules, players[row], known, kept[row], fresh[row])
        ranks = np.empty((max(_PROPOSALS * count, _FEWEST_PROPOSALS), len(holders)), np.int64)
        _propose(weights, unseen, mix(key, _PROPOSING), ranks)
        lowest = _lowest_rivals(view, known, holders, ranks)
        _select(lowest, int(view.total), beaten[row], mix(key, _SELECTING), chosen)
        by_value, dealt = _cards_by_value(rules, known), np.empty(len(holders), np.int64)
        for world in range(1, count):
            tables[start + world] = known
        for world in range(count):
            table, suits = tables[start + world], mix(mix(key, _SUITS), world)
            for card in range(CARDS):
                left[card] = cards[card]
            for slot in range(len(holders)):
                dealt[slot] = _take_rank(ranks[chosen[world], slot], left, mix(suits, slot))
            _swap_barred(barred, dealt, left, mix(suits, len(holders)))
            for slot in range(len(holders)):
                give(rules, table, holders[slot], dealt[slot])
            _restock(rules, table, by_value, left, mix(key, _STOCKS), world)


@inline
def _uniform(key: int, counter: int) -> float:
    """A number from 0 up to 1."""
    return (mix(key, counter) >> 10) / 2**53


@inline
def _pick(weights: Array, left: Array, share: float) -> int:
    """The rank found ``share`` of the way through the weighted cards that are ``left``."""
    total = 0.0
    for rank in range(RANKS):
        total += weights[rank] * left[rank]
    goal, last = share * total, 0
    for rank in range(RANKS):
        if left[rank] > 0:
            goal, last = goal - weights[rank] * left[rank], rank
            if goal < 0:
                break
    return last


@helper
def _propose(weights: Array, unseen: Array, key: int, ranks: Array) -> None:
    """Fill each row of ``ranks`` with one rank for each hidden card, by that card's weights."""
    left = np.empty(RANKS, np.int64)
    for proposal in range(len(ranks)):
        for rank in range(RANKS):
            left[rank] = unseen[rank]
        for slot in range(len(weights)):
            rank = _pick(weights[slot], left, _uniform(key, proposal * len(weights) + slot))
            ranks[proposal, slot] = rank
            left[rank] -= 1


@helper
def _select(lowest_totals: Array, own_total: int, beaten: float, key: int, chosen: Array) -> None:
    """Choose proposals at even steps, the share ``beaten`` with a rival as low as the viewer.

    Cards drawn one by one get that share wrong, since a real hand's cards go together.
    """
    order = np.argsort(lowest_totals, kind="mergesort")
    low = int((lowest_totals <= own_total).sum())
    high = len(order) - low
    if low == 0 or high == 0:
        beaten = low / len(order)
    for world in range(len(chosen)):
        share = (world + _uniform(key, 0)) / len(chosen)
        if share < beaten:
            place = share / beaten * low
        else:
            place = low + (share - beaten) / (1 - beaten) * high
        chosen[world] = order[min(int(place), len(order) - 1)]


@inline
def _take_rank(rank: int, left: Array, random: int) -> int:
    """Take any one of the cards of ``rank`` that are ``left``."""
    card = CARDS - 1
    if rank != RANKS - 1:
        card = rank
        skipped = below(random, left[rank] + left[rank + 13] + left[rank + 26] + left[rank + 39])
        while skipped >= left[card]:
            skipped -= left[card]
            card += 13
    left[card] -= 1
    return card


@helper
def _swap_barred(barred: Array, dealt: Array, left: Array, key: int) -> None:
    """Swap unseen cards at random until nobody has kept a draw that they would have slapped down.

    The weights rule out a whole rank, but not the ends of a run, nor a rank that alone is left.
    """
    for swap in range(_MOST_SWAPS):
        slot = 0
        while slot < len(dealt) and not has(barred[slot], dealt[slot]):
            slot += 1
        if slot == len(dealt):
            return
        other = below(mix(key, swap), len(dealt) + left.sum())
        if other < len(dealt):
            dealt[slot], dealt[other] = dealt[other], dealt[slot]
            continue
        card, skipped = 0, other - len(dealt)
        while skipped >= left[card]:
            card, skipped = card + 1, skipped - left[card]
        left[dealt[slot]] += 1
        left[card] -= 1
        dealt[slot] = card


@helper
def _restock(
    rules: Rulebook, table: Table, by_value: Array, left: Array, key: int, copy: int
) -> None:
    """Shuffle the cards ``left`` into the stock. Successive copies get unlike cards on top."""
    size = 0
    for card in by_value:
        for _ in range(left[card]):
            table.stock[size] = card
            size += 1
    table.stock_size, table.shuffle_key = size, mix(key, copy + 1)
    if size > 0:
        top = int((_uniform(key, 0) + copy * _GOLDEN) % 1 * size)
        table.stock[top], table.stock[size - 1] = table.stock[size - 1], table.stock[top]
        shuffle_stock(table, size - 1)


@helper
def _cards_by_value(rules: Rulebook, table: Table) -> Array:
    """Every card id, from the cheapest rank to the dearest."""
    order = np.empty(CARDS, np.int64)
    for card in range(CARDS):
        order[card] = card_value(rules, table, card) * RANKS + RANK_OF[card]
    return np.argsort(order, kind="mergesort")
