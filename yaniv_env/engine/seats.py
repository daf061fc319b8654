"""One player's cards and neighbours, and who knows which of those cards."""

from yaniv_env.engine.native.bits import RANK_OF, bit, has, lowest
from yaniv_env.engine.native.jit import Record, helper, inline
from yaniv_env.engine.native.lanes import LANES, matching


@inline
def seat_after(rules: Record, seat: int, step: int) -> int:
    """The seat to the left (``step`` 1) or to the right (-1), whether or not it is in play."""
    seat += step
    if seat < 0:
        return int(rules.players) - 1
    return 0 if seat == rules.players else seat


@inline
def seat_at(rules: Record, viewer: int, offset: int) -> int:
    """``Rules.seat_at``, for kernels."""
    return int((viewer + offset * rules.direction) % rules.players)


@inline
def next_active(rules: Record, table: Record, seat: int, step: int) -> int:
    """The nearest seat on one side that is in play."""
    seat = seat_after(rules, seat, step)
    while not has(table.active, seat):
        seat = seat_after(rules, seat, step)
    return seat


@inline
def card_value(rules: Record, table: Record, card: int) -> int:
    """A card's points in this hand."""
    return 0 if RANK_OF[card] == table.wild_rank else int(rules.value[card])


@inline
def give(rules: Record, table: Record, seat: int, card: int) -> None:
    """Put a card into a hand."""
    table.hand[seat, card] += 1
    table.held[seat] |= bit(card)
    table.cards[seat] += 1
    table.total[seat] += card_value(rules, table, card)


@inline
def remove(rules: Record, table: Record, seat: int, card: int) -> None:
    """Take a card out of a hand, in everyone's sight."""
    table.hand[seat, card] -= 1
    if table.hand[seat, card] == 0:
        table.held[seat] ^= bit(card)
    table.cards[seat] -= 1
    table.total[seat] -= card_value(rules, table, card)
    _forget(table, seat, card)


@inline
def add_sighting(table: Record, holder: int, card: int, viewers: int) -> None:
    """Note that ``viewers`` know of one more ``card`` in a hand."""
    index = table.sightings
    table.seen_card[index] = card
    table.seen_holder[index] = holder
    table.seen_by[index] = viewers
    table.sightings += 1


@inline
def _forget(table: Record, holder: int, card: int) -> None:
    """Nobody can tell identical cards apart, so all who knew of one now know of one fewer.

    The viewers of identical cards are nested sets, so that means dropping the best known copy.
    """
    found = -1
    for start in range(0, int(table.sightings), LANES):
        same = matching(table.seen_card, start, card) & matching(table.seen_holder, start, holder)
        same &= bit(min(int(table.sightings) - start, LANES)) - 1
        while same:
            index = start + lowest(same)
            same &= same - 1
            if found < 0 or table.seen_by[index] > table.seen_by[found]:
                found = index
    if found >= 0:
        table.sightings -= 1
        last = table.sightings
        table.seen_card[found] = table.seen_card[last]
        table.seen_holder[found] = table.seen_holder[last]
        table.seen_by[found] = table.seen_by[last]


@helper
def show_hand(table: Record, holder: int, viewer: int) -> None:
    """Let ``viewer`` see every card that ``holder`` has now."""
    rest = int(table.held[holder])
    while rest:
        card = lowest(rest)
        rest &= rest - 1
        unseen = int(table.hand[holder, card])
        for index in range(table.sightings):
            if table.seen_card[index] == card and table.seen_holder[index] == holder:
                table.seen_by[index] |= bit(viewer)
                unseen -= 1
        for _ in range(unseen):
            add_sighting(table, holder, card, bit(viewer))
