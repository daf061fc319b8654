"""Copying what one seat may know out of a table. Nothing else passes state to a player."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import NO_CARD
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.native.bits import RANK_OF, has, mix
from yaniv_env.engine.native.jit import Record, inline, kernel
from yaniv_env.engine.native.lanes import copy, flag_cards, flag_equal
from yaniv_env.engine.native.schedule import fetch_for_view
from yaniv_env.engine.seats import seat_after
from yaniv_env.engine.state import DREW, END_CALL, NO_RANK, NOT_PLAYED, OVER, TOOK, Records
from yaniv_env.layout import (
    RULE_FEATURES,
    SEAT_FIELDS,
    TABLE_FIELDS,
    VIEW_SEAT,
    VIEW_TABLE,
    observed_count,
)
from yaniv_env.rules import MAX_PLAYERS, MAX_THROW

TO_MOVE = np.zeros(0, np.int64)
"""In place of the viewers' seats: at each table, whoever is to move."""

_OBSERVED_AT_ONCE = 32

_RULE_FEATURES = len(RULE_FEATURES)
_TABLE_BYTES, _SEAT_BYTES = VIEW_TABLE.itemsize, VIEW_SEAT.itemsize
_TABLE_NARROW, _TABLE_WIDE = (observed_count(TABLE_FIELDS, kind) for kind in (np.int8, np.int16))
_SEAT_NARROW, _SEAT_WIDE = (observed_count(SEAT_FIELDS, kind) for kind in (np.int8, np.int16))


@inline
def _see_middle(table: Record, viewer: int, view: Record) -> None:
    """The throw, the offer and the pile."""
    for index in range(MAX_THROW):
        view.throw_order[index] = view.offer_order[index] = NO_CARD
    for index in range(table.throw_size):
        view.throw_order[index] = table.throw[index]
        view.throw[table.throw[index]] += 1
    if table.throw_size > 0:
        view.throw_ends[table.throw[0]] += 1
        view.throw_ends[table.throw[table.throw_size - 1]] += 2
    for index in range(table.offer_size):
        view.offer_order[index] = table.offer[index]
        view.offer[table.offer[index]] += 1
    if table.offer_size > 0:
        view.offer_rank[RANK_OF[table.offer[table.offer_size - 1]]] = 1
    view.takeable_bits = takeable = 0 if table.offer_by == viewer else int(table.takeable)
    flag_cards(view.takeable, takeable)
    copy(view.pile, table.pile)
    view.throw_size = table.throw_size
    view.offer_size = table.offer_size
    view.stock_size = table.stock_size


@inline
def _see_own(rules: Record, table: Record, viewer: int, view: Record) -> None:
    """The viewer's cards, and how far the game has come."""
    copy(view.hand, table.hand[viewer])
    copy(view.rank_values, rules.rank_values)
    if table.wild_rank != NO_RANK:
        view.rank_values[table.wild_rank] = 0
    view.hand_bits = table.held[viewer]
    view.total = table.total[viewer]
    view.seat = viewer
    view.turn = table.turn
    view.first_turn = table.turn < table.active_count
    view.end_call = table.phase == END_CALL
    view.hand_number = table.hand_number
    view.key = mix(table.agent_key, int(table.turn) * MAX_PLAYERS + viewer)


@inline
def _see_player(rules: Record, table: Record, seat: int, player: Record) -> None:
    """What is public about one player."""
    copy(player.thrown, table.thrown[seat])
    flag_equal(player.drew, table.endings[seat], DREW)
    flag_equal(player.took, table.endings[seat], TOOK)
    player.played = table.endings[seat, 0] != NOT_PLAYED
    player.active = has(table.active, seat)
    player.to_move = (seat == table.to_move) & (table.phase != OVER)
    player.dealer = seat == table.dealer
    player.caller = seat == table.caller
    player.offer_by = seat == table.offer_by
    player.cards = table.cards[seat]
    player.scores = table.score[seat]
    for index in range(rules.exact_count):
        if rules.exact_from[index] > table.score[seat]:
            player.to_exact = rules.exact_from[index] - table.score[seat]
            break


@kernel
def fill_views(
    book: Records, tables: Records, rows: Indices, viewers: Indices, views: Records, seats: Records
) -> None:
    """Fill zeroed views from the first ``rows``. ``seats`` go from the viewer in playing order."""
    rules = book[0]
    for index in range(len(views)):
        fetch_for_view(rules, tables, rows, index)
        table = tables[rows[index]]
        viewer = int(viewers[index]) if len(viewers) else int(table.to_move)
        _see_own(rules, table, viewer, views[index])
        _see_middle(table, viewer, views[index])
        seat = viewer
        for offset in range(rules.players):
            _see_player(rules, table, seat, seats[index, offset])
            seat = seat_after(rules, seat, rules.direction)
        for sighting in range(table.sightings):
            holder = seats[index, rules.seats_between[viewer, table.seen_holder[sighting]]]
            holder.known[table.seen_card[sighting]] += has(table.seen_by[sighting], viewer)


@inline
def _scale(source: NDArray[Any], start: int, count: int, scale: Any, out: Any, at: int) -> int:
    for index in range(count):
        # Unsigned, since a place that might count from the end would be copied one at a time.
        place = np.uint64(at + index)
        out[place] = np.float32(source[np.uint64(start + index)]) * scale[place]
    return at + count


@kernel
def flatten(
    views: Records,
    seats: Records,
    scale: NDArray[np.float32],
    rule_features: NDArray[np.float32],
    observations: NDArray[np.float32],
) -> None:
    """Write each view as the observation vector that the layout table describes."""
    players = seats.shape[1]
    flat_seats = seats.reshape(-1)
    table_narrow, table_wide = views.view(np.int8), views.view(np.int16)
    seat_narrow, seat_wide = flat_seats.view(np.int8), flat_seats.view(np.int16)
    for index in range(len(views)):
        out = observations[index]
        start = index * _TABLE_BYTES
        at = _scale(table_narrow, start, _TABLE_NARROW, scale, out, 0)
        at = _scale(table_wide, (start + _TABLE_NARROW + 1) // 2, _TABLE_WIDE, scale, out, at)
        for seat in range(players):
            start = (index * players + seat) * _SEAT_BYTES
            at = _scale(seat_narrow, start, _SEAT_NARROW, scale, out, at)
            at = _scale(seat_wide, (start + _SEAT_NARROW + 1) // 2, _SEAT_WIDE, scale, out, at)
        for feature in range(_RULE_FEATURES):
            out[np.uint64(at + feature)] = rule_features[feature]


@kernel
def observe(
    book: Records,
    tables: Records,
    rows: Indices,
    viewers: Indices,
    scale: NDArray[np.float32],
    rule_features: NDArray[np.float32],
    observations: NDArray[np.float32],
) -> None:
    """``fill_views``, then ``flatten``, so few at a time that the views never leave the cache."""
    for start in range(0, len(rows), _OBSERVED_AT_ONCE):
        stop = min(start + _OBSERVED_AT_ONCE, len(rows))
        views = np.zeros(stop - start, VIEW_TABLE)
        seats = np.zeros((stop - start, book[0].players), VIEW_SEAT)
        fill_views(book, tables, rows[start:], viewers[start:], views, seats)
        flatten(views, seats, scale, rule_features, observations[start:stop])
