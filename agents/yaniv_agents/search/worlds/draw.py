"""From views and beliefs to an engine full of worlds."""

from typing import NamedTuple

import numpy as np

from yaniv_agents.search.worlds.dealing import (
    RANKS,
    Array,
    cards_by_value,
    deal_rank,
    propose,
    restock,
    select,
)
from yaniv_agents.search.worlds.layout import lay_out
from yaniv_env.cards import CARDS
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.native.bits import RANK_OF, mix
from yaniv_env.engine.native.jit import Record, helper, kernel
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.engine.seats import seat_at
from yaniv_env.engine.state import TABLE, Records
from yaniv_env.view import View

_PROPOSALS, _FEWEST_PROPOSALS = 4, 256
"""Sets of hidden hands to choose from, for each world and in all."""
_PROPOSING, _SELECTING, _SUITS, _STOCKS = range(4)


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
    tables = np.zeros(len(view) * count, TABLE)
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
def _reshuffle(book: Records, tables: Records, count: int, seed: int) -> None:
    for index in range(len(tables)):
        table, left = tables[index], np.zeros(CARDS, np.int64)
        for depth in range(table.stock_size):
            left[table.stock[depth]] += 1
        by_value = cards_by_value(book[0], table)
        restock(book[0], table, by_value, left, mix(seed, index // count), index % count)


@helper
def _unseen(rules: Record, view: Record, table: Record) -> tuple[Array, Array]:
    """The cards that a laid-out table lacks, by id and by rank."""
    cards, ranks = np.zeros(CARDS, np.int64), np.zeros(RANKS, np.int64)
    for card in range(CARDS):
        cards[card] = rules.copies[card] - view.throw[card] - view.offer[card] - view.pile[card]
        for seat in range(rules.players):
            cards[card] -= table.hand[seat, card]
        ranks[RANK_OF[card]] += cards[card]
    return cards, ranks


@helper
def _slots(
    rules: Record, players: Records, table: Record, kept: Array, fresh: Array
) -> tuple[Array, Array]:
    """Each hidden card's holder and weights: kept cards round the table, then fresh ones."""
    seats, hidden = np.zeros(rules.players, np.int64), np.zeros(rules.players, np.int64)
    for offset in range(rules.players):
        seats[offset] = seat_at(rules, int(table.to_move), offset)
        hidden[offset] = players[offset].cards - table.cards[seats[offset]]
    holders, weights = np.empty(hidden.sum(), np.int64), np.ones((hidden.sum(), RANKS))
    first, last = 0, len(holders) - 1
    for card in range(hidden.max()):
        for offset in range(rules.players):
            if card < min(fresh[offset], hidden[offset]):
                holders[last] = seats[offset]
                last -= 1
            elif card < hidden[offset]:
                holders[first] = seats[offset]
                for rank in range(RANKS):
                    weights[first, rank] = kept[offset, rank]
                first += 1
    return holders, weights


@helper
def _lowest_rivals(view: Record, table: Record, holders: Array, ranks: Array) -> Array:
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
    book: Records,
    views: Records,
    players: Records,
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
        # The view's key lasts a whole turn, and each decision in it needs worlds of its own.
        key = mix(int(view.key) ^ seed, 2 * int(view.throw_size) + int(view.end_call))
        known = tables[start]
        lay_out(rules, view, players[row], known)
        cards, unseen = _unseen(rules, view, known)
        holders, weights = _slots(rules, players[row], known, kept[row], fresh[row])
        ranks = np.empty((max(_PROPOSALS * count, _FEWEST_PROPOSALS), len(holders)), np.int64)
        propose(weights, unseen, mix(key, _PROPOSING), ranks)
        lowest = _lowest_rivals(view, known, holders, ranks)
        select(lowest, int(view.total), beaten[row], mix(key, _SELECTING), chosen)
        by_value = cards_by_value(rules, known)
        for world in range(1, count):
            tables[start + world] = known
        for world in range(count):
            table, suits = tables[start + world], mix(mix(key, _SUITS), world)
            for card in range(CARDS):
                left[card] = cards[card]
            for slot in range(len(holders)):
                rank = ranks[chosen[world], slot]
                deal_rank(rules, table, holders[slot], rank, left, mix(suits, slot))
            restock(rules, table, by_value, left, mix(key, _STOCKS), world)
