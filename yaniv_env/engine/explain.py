"""Why an action is illegal, in words. It reads only what the seat to move can see."""

from yaniv_env.actions import ACTIONS, CALL, DRAW, TAKE, action_name
from yaniv_env.cards import card_name, format_cards
from yaniv_env.engine.native.jit import Record
from yaniv_env.engine.state import END_CALL, NOBODY, OVER
from yaniv_env.rules import Rules

_PICKUPS = {
    "ends": "its first or last card",
    "run_ends": "an end of a run",
    "last": "its last card",
}


def explain(rules: Rules, table: Record, legal: list[int], action: int) -> str:
    """The whole message for an ``action`` that is not among the ``legal`` ones."""
    if table.phase == OVER:
        return "the episode is over: reset the table before stepping it"
    choices = ", ".join(f"{choice} ({action_name(choice)})" for choice in legal)
    if not 0 <= action < ACTIONS:
        return f"action {action} is out of range (0 to {ACTIONS - 1}). Legal now: {choices}"
    return (
        f"seat {table.to_move} may not {action_name(action)} (action {action}): "
        f"{reason(rules, table, legal, action)}. Legal now: {choices}"
    )


def reason(rules: Rules, table: Record, legal: list[int], action: int) -> str:
    """The rule that an action in range breaks."""
    throw = format_cards(table.throw[: table.throw_size])
    if action == CALL:
        return "a call cannot follow a card thrown" if throw else _no_call(rules, table)
    if table.phase == END_CALL:
        return "the turn is played, and all that is left is to call or pass"
    if not throw and table.cards[table.to_move] == 0:
        return "a player with no cards must call"
    if action < TAKE:
        return _no_throw(table, throw, action)
    if not throw:
        return "a turn starts with a throw"
    if legal[-1] < TAKE:
        if table.throw_size == 1:
            return "a single may be thrown only with no set or run in hand"
        return f"{throw} is not yet a set or a run"
    if action < DRAW:
        return _no_take(rules, table, action - TAKE)
    if action == DRAW:
        return "the stock and the pile are empty"
    if rules.matching_waives_draw:
        return "only a throw of the rank of the offer's last card may go without a draw"
    return "a throw ends with a card drawn or taken"


def _no_call(rules: Rules, table: Record) -> str:
    first_turn = table.turn < table.active_count
    if table.caller != NOBODY:
        return f"seat {table.caller} has called, and nobody calls in the last round"
    if first_turn and not rules.first_turn_call:
        return "nobody may call on their first turn"
    limit = rules.highest_call or 0
    if first_turn and table.phase != END_CALL:
        limit = max(limit, rules.opening_call_limit or 0)
    return f"the hand is worth {table.total[table.to_move]}, and a call needs {limit} or less"


def _no_throw(table: Record, throw: str, card: int) -> str:
    if table.hand[table.to_move, card] == 0:
        return f"{card_name(card)} is not in the hand"
    if not throw:
        return f"a set or run in hand must be thrown, and none starts with {card_name(card)}"
    return (
        f"{throw} {card_name(card)} leads to no set or run with the cards in hand "
        "(a run is thrown in rising order)"
    )


def _no_take(rules: Rules, table: Record, card: int) -> str:
    offer = list(table.offer[: table.offer_size])
    if card not in offer:
        return f"{card_name(card)} is not on offer ({format_cards(offer) or 'nothing is'})"
    if table.offer_by == table.to_move:
        return "nobody may take from their own throw"
    return f"of the offer {format_cards(offer)}, only {_PICKUPS[rules.pickup]} may be taken"
