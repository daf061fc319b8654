"""Copying what one seat may know out of a table. Nothing else passes state to a player."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS, JOKER, JOKER_RANK, NO_CARD
from yaniv_env.engine.bits import RANK_OF, has, lowest, mix
from yaniv_env.engine.jit import Record, inline, kernel
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.seats import card_value, seat_after
from yaniv_env.engine.state import DREW, END_CALL, NOT_PLAYED, OVER, RECENT, TOOK, Records
from yaniv_env.layout import SEAT_FIELDS, TABLE_FIELDS, VIEW_SEAT, VIEW_TABLE, observed_count
from yaniv_env.rules import MAX_PLAYERS, MAX_THROW

TO_MOVE = -1
"""In place of a viewer's seat: whoever is to move."""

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
    takeable = 0 if table.offer_by == viewer else int(table.takeable)
    view.takeable_bits = takeable
    while takeable:
        view.takeable[lowest(takeable)] = 1
        takeable &= takeable - 1
    for card in range(CARDS):
        view.pile[card] = table.pile[card]
    view.throw_size = table.throw_size
    view.offer_size = table.offer_size
    view.stock_size = table.stock_size


@inline
def _see_own(rules: Record, table: Record, viewer: int, view: Record) -> None:
    """The viewer's cards, and how far the game has come."""
    for card in range(CARDS):
        view.hand[card] = table.hand[viewer, card]
    for rank in range(JOKER_RANK):
        view.rank_values[rank] = card_value(rules, table, rank)
    view.rank_values[JOKER_RANK] = card_value(rules, table, JOKER)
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
    for card in range(CARDS):
        player.thrown[card] = table.thrown[seat, card]
    for age in range(RECENT):
        player.drew[age] = table.endings[seat, age] == DREW
        player.took[age] = table.endings[seat, age] == TOOK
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
    """Fill zeroed views, with ``seats`` counted from each viewer in playing order."""
    rules = book[0]
    for index in range(len(rows)):
        table = tables[rows[index]]
        viewer = int(table.to_move) if viewers[index] == TO_MOVE else int(viewers[index])
        _see_own(rules, table, viewer, views[index])
        _see_middle(table, viewer, views[index])
        seat = viewer
        for offset in range(rules.players):
            _see_player(rules, table, seat, seats[index, offset])
            seat = seat_after(rules, seat, rules.direction)
        for sighting in range(table.sightings):
            if has(table.seen_by[sighting], viewer):
                offset = (int(table.seen_holder[sighting]) - viewer) * rules.direction
                offset += rules.players if offset < 0 else 0
                seats[index, offset].known[table.seen_card[sighting]] += 1


@inline
def _scale(source: NDArray[Any], start: int, count: int, scale: Any, out: Any, at: int) -> int:
    source, scale, out = source[start:], scale[at:], out[at:]
    for index in range(count):
        out[index] = np.float32(source[index]) * scale[index]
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
        out = out[at:]
        for feature in range(len(rule_features)):
            out[feature] = rule_features[feature]
