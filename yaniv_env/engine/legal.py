"""Which actions the seat to move may take."""

from yaniv_env.actions import CALL, DRAW, PASS, TAKE
from yaniv_env.engine.dealing import can_draw
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.engine.native.jit import Record, inline
from yaniv_env.engine.state import END_CALL, NOBODY, TURN
from yaniv_env.engine.throws import after_jokers, is_combination, next_cards, set_rank

DRAW_BIT, CALL_BIT, PASS_BIT = (1 << (action - TAKE) for action in (DRAW, CALL, PASS))


@inline
def _may_call(rules: Record, table: Record, seat: int) -> bool:
    if table.caller != NOBODY:
        return False
    limit = rules.highest_call
    if table.turn < table.active_count:
        if not rules.first_turn_call:
            return False
        if table.phase == TURN:
            limit = max(limit, rules.opening_call)
    return bool(table.total[seat] <= limit)


@inline
def _matches_offer(rules: Record, table: Record) -> bool:
    if not rules.matching_waives_draw or table.offer_size == 0:
        return False
    rank = int(RANK_OF[table.offer[table.offer_size - 1]])
    return set_rank(rules, table.throw, int(table.throw_size)) == rank


@inline
def _ways_to_end_throw(rules: Record, table: Record, seat: int) -> int:
    endings = 0 if table.offer_by == seat else int(table.takeable)
    if can_draw(table):
        endings |= DRAW_BIT
    if endings == 0 or _matches_offer(rules, table):
        endings |= PASS_BIT
    return endings


@inline
def find_legal(rules: Record, table: Record, legal: Record) -> None:
    """Write the legal actions into ``legal``. A finished table has none."""
    seat, size = int(table.to_move), int(table.throw_size)
    held = int(table.held[seat])
    throws = endings = 0
    if size > 0:
        throws = next_cards(rules, table.hand[seat], held, table.throw, size)
        if table.single_allowed if size == 1 else is_combination(rules, table.throw, size):
            endings = _ways_to_end_throw(rules, table, seat)
    elif table.phase == TURN:
        forced = 0 if rules.singles_always else after_jokers(rules, table.hand[seat], held, size)
        table.single_allowed = forced == 0
        throws = forced if forced else held
        endings = CALL_BIT if held == 0 or _may_call(rules, table, seat) else 0
    elif table.phase == END_CALL:
        endings = PASS_BIT | (CALL_BIT if _may_call(rules, table, seat) else 0)
    legal.throws = throws
    legal.endings = endings
