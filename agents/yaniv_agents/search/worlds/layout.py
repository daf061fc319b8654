"""The inverse of viewing: a table that holds what a view shows, and none of the hidden cards."""

from yaniv_env.cards import CARDS, JOKER_RANK
from yaniv_env.engine.native.jit import Record, helper, inline
from yaniv_env.engine.seats import add_sighting, give, seat_after
from yaniv_env.engine.state import (
    DREW,
    END_CALL,
    EVERYONE,
    NO_RANK,
    NOBODY,
    PASSED,
    RECENT,
    TOOK,
    TURN,
    Records,
)
from yaniv_env.engine.throws import after_jokers, exposed


@inline
def _lay_out_middle(rules: Record, view: Record, table: Record) -> None:
    table.phase = END_CALL if view.end_call else TURN
    table.to_move, table.turn, table.hand_number = view.seat, view.turn, view.hand_number
    table.throw_size, table.offer_size = view.throw_size, view.offer_size
    for index in range(view.throw_size):
        table.throw[index] = view.throw_order[index]
    for index in range(view.offer_size):
        table.offer[index] = view.offer_order[index]
    table.takeable = exposed(rules, table.offer, int(view.offer_size)) if view.offer_size else 0
    for card in range(CARDS):
        table.pile[card] = view.pile[card]
    table.wild_rank = NO_RANK
    for rank in range(JOKER_RANK + 1):
        if view.rank_values[rank] != rules.value[CARDS - 1 if rank == JOKER_RANK else rank]:
            table.wild_rank = rank


@inline
def _settle_singles(rules: Record, view: Record, table: Record) -> None:
    """Whether a single may be thrown depends on the hand as it was before the throw began."""
    counts, held = view.hand + view.throw, int(view.hand_bits)
    for index in range(view.throw_size):
        held |= 1 << int(view.throw_order[index])
    table.single_allowed = rules.singles_always != 0 or after_jokers(rules, counts, held, 0) == 0


@inline
def _lay_out_player(player: Record, seat: int, table: Record) -> None:
    table.active |= int(player.active) << seat
    table.active_count += player.active
    table.score[seat] = player.scores
    table.dealer = seat if player.dealer else table.dealer
    table.caller = seat if player.caller else table.caller
    table.offer_by = seat if player.offer_by else table.offer_by
    table.endings[seat, 0] = PASSED if player.played else 0
    for age in range(RECENT):
        if player.drew[age] or player.took[age]:
            table.endings[seat, age] = DREW if player.drew[age] else TOOK
    for card in range(CARDS):
        table.thrown[seat, card] = player.thrown[card]
        # A view does not say which cards were spied, so all count as taken in plain sight.
        for _ in range(player.known[card]):
            add_sighting(table, seat, card, EVERYONE)


@helper
def lay_out(rules: Record, view: Record, players: Records, table: Record) -> None:
    """Fill a zeroed table from the view of its seat to move."""
    _lay_out_middle(rules, view, table)
    _settle_singles(rules, view, table)
    table.caller = table.offer_by = NOBODY
    seat = int(view.seat)
    for offset in range(rules.players):
        _lay_out_player(players[offset], seat, table)
        for card in range(CARDS):
            for _ in range(players[offset].known[card] if offset else view.hand[card]):
                give(rules, table, seat, card)
        seat = seat_after(rules, seat, rules.direction)
