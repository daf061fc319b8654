"""The end of a hand: points, running totals, places, rewards and the next deal."""

from yaniv_env.engine.dealing import deal, next_active, seat_after
from yaniv_env.engine.native.bits import bit, count_bits, has
from yaniv_env.engine.native.jit import helper
from yaniv_env.engine.rulebook import (
    DEALER_LEFT,
    DEALER_WINNER,
    HAND_PLUS_PENALTY,
    LOWEST_ZERO,
    MARGIN,
    OTHERS_ZERO,
    PENALTY,
    PLACE,
    POINTS,
    WINNER_ZERO,
    Rulebook,
)
from yaniv_env.engine.state import NOBODY, OVER, Outcome, Table
from yaniv_env.engine.throws import Cards


@helper
def _lowest_other(rules: Rulebook, table: Table) -> int:
    """The lowest player but the caller. Ties go to the first met on the way round."""
    by_cards = table.caller != NOBODY and rules.tie_fewest_cards
    seat = int(table.dealer if by_cards or table.caller == NOBODY else table.caller)
    step = 1 if by_cards else rules.direction
    best = NOBODY
    for _ in range(rules.players):
        if has(table.active, seat) and seat != table.caller:  # noqa: SIM102
            if (
                best == NOBODY
                or table.total[seat] < table.total[best]
                or (
                    by_cards
                    and table.total[seat] == table.total[best]
                    and table.cards[seat] < table.cards[best]
                )
            ):
                best = seat
        seat = seat_after(rules, seat, step)
    return best


@helper
def _challengers(rules: Rulebook, table: Table) -> int:
    """How many players make the call fail."""
    safe_from = table.total[table.caller] + rules.asaf_on_tie
    count = 0
    for seat in range(rules.players):
        if seat != table.caller and has(table.active, seat) and table.total[seat] < safe_from:
            count += 1
    return count


@helper
def _is_forgiven(rules: Rulebook, table: Table, seat: int, winner: int) -> bool:
    """Whether another player's failed call lets ``seat`` score 0."""
    if rules.asaf_others == LOWEST_ZERO:
        return bool(table.total[seat] == table.total[winner])
    return rules.asaf_others == OTHERS_ZERO or (rules.asaf_others == WINNER_ZERO and seat == winner)


@helper
def _failed_call_points(rules: Rulebook, table: Table) -> int:
    if rules.asaf_caller == HAND_PLUS_PENALTY:
        return int(rules.asaf_penalty + table.total[table.caller])
    if rules.asaf_caller == PENALTY:
        return int(rules.asaf_penalty)
    highest = 0
    for seat in range(rules.players):
        highest = max(highest, table.total[seat])
    return 2 * highest


@helper
def _count_points(rules: Rulebook, table: Table, outcome: Outcome) -> None:
    caller, other = int(table.caller), _lowest_other(rules, table)
    outcome.caller = caller
    outcome.stalled = caller == NOBODY
    challengers = 0 if caller == NOBODY else _challengers(rules, table)
    outcome.asaf = challengers > 0
    outcome.winner = other if outcome.stalled or outcome.asaf else caller
    for seat in range(rules.players):
        outcome.dealt_in[seat] = has(table.active, seat)
        outcome.hand_totals[seat] = table.total[seat]
        forgiven = outcome.asaf and _is_forgiven(rules, table, seat, other)
        outcome.hand_points[seat] = 0 if forgiven else table.total[seat]
    if outcome.asaf:
        extra = rules.asaf_extra * (challengers - 1)
        outcome.hand_points[caller] = _failed_call_points(rules, table) + extra
    elif caller != NOBODY:
        outcome.hand_points[caller] = 0


@helper
def _add_points(rules: Rulebook, table: Table, outcome: Outcome) -> int:
    """Update the running totals, and return the seats that stay in the match."""
    staying = 0
    for seat in range(rules.players):
        if outcome.hand_points[seat] > 0:
            table.score[seat] += outcome.hand_points[seat]
            for index in range(rules.exact_count):
                if table.score[seat] == rules.exact_from[index]:
                    table.score[seat] = rules.exact_to[index]
                    break
        outcome.scores[seat] = table.score[seat]
        if has(table.active, seat) and table.score[seat] <= rules.highest_score:
            staying |= bit(seat)
    return staying


@helper
def _standing(rules: Rulebook, table: Table, totals: Cards, seat: int) -> tuple[int, int]:
    """How many of those dealt in are lower than ``seat``, and how many others are level."""
    lower = level = 0
    for other in range(rules.players):
        if other != seat and has(table.active, other):
            lower += int(totals[other] < totals[seat])
            level += int(totals[other] == totals[seat])
    return lower, level


@helper
def _place(rules: Rulebook, table: Table, outcome: Outcome, leaving: int) -> None:
    """Place those who leave. Whoever stays has a lower total, so totals alone decide."""
    totals = outcome.hand_points if rules.one_hand else table.score
    field = table.active_count if rules.one_hand else rules.players
    for seat in range(rules.players):
        if has(leaving, seat):
            lower, level = _standing(rules, table, totals, seat)
            table.place[seat] = lower + 1
            if rules.reward == PLACE:
                outcome.rewards[seat] = 1 - (2 * lower + level) / (field - 1)
        outcome.places[seat] = table.place[seat]


@helper
def _pay_points(rules: Rulebook, table: Table, outcome: Outcome) -> None:
    everyone = 0
    for seat in range(rules.players):
        everyone += int(outcome.hand_points[seat])
    for seat in range(rules.players):
        own = int(outcome.hand_points[seat])
        if has(table.active, seat) and rules.reward == MARGIN:
            outcome.rewards[seat] = (everyone - own) / (table.active_count - 1) - own
        elif rules.reward == POINTS:
            outcome.rewards[seat] = -own


@helper
def _next_dealer(rules: Rulebook, table: Table, winner: int, staying: int) -> int:
    seat = winner
    if rules.next_dealer != DEALER_WINNER:
        step = 1 if rules.next_dealer == DEALER_LEFT else rules.direction
        seat = next_active(rules, table, int(table.dealer), step)
    while not has(staying, seat):
        seat = seat_after(rules, seat, rules.direction)
    return seat


@helper
def finish_hand(rules: Rulebook, table: Table, outcome: Outcome) -> None:
    """Score the hand, then deal the next one or end the episode with the cards left in place."""
    outcome.hand_over = True
    outcome.turns = table.turn
    _count_points(rules, table, outcome)
    _pay_points(rules, table, outcome)
    staying = _add_points(rules, table, outcome)
    outcome.done = (
        rules.one_hand != 0
        or count_bits(staying) < 2
        or (rules.first_out_ends_match != 0 and staying != table.active)
        or table.hand_number + 1 >= rules.max_hands
    )
    _place(rules, table, outcome, int(table.active) & ~(0 if outcome.done else staying))
    if outcome.done:
        table.phase = OVER
        return
    table.dealer = _next_dealer(rules, table, int(outcome.winner), staying)
    table.active = staying
    table.active_count = count_bits(staying)
    table.hand_number += 1
    deal(rules, table)
