"""The 109 actions, the same for every game and table size.

>>> [action_name(action) for action in (throw("Ah"), take("Jo"), DRAW)]
['throw Ah', 'take Jo', 'draw']
"""

from yaniv_env.cards import card_name, parse_card
from yaniv_env.errors import IllegalActionError

__all__ = ["ACTIONS", "CALL", "DRAW", "PASS", "TAKE", "action_name", "take", "throw"]

TAKE = 53
"""Below this an action throws the card with that id; ``TAKE + card`` takes it from the offer."""
DRAW = 106
CALL = 107
PASS = 108
ACTIONS = 109


def throw(card: str) -> int:
    """The action that adds ``card`` to the throw being made."""
    return parse_card(card)


def take(card: str) -> int:
    """The action that ends the throw and takes ``card`` from the offer."""
    return TAKE + parse_card(card)


def action_name(action: int) -> str:
    """Say an action in words."""
    if not 0 <= action < ACTIONS:
        raise IllegalActionError(f"action {action} is out of range: use 0 to {ACTIONS - 1}")
    if action < TAKE:
        return f"throw {card_name(action)}"
    if action < DRAW:
        return f"take {card_name(action - TAKE)}"
    return {DRAW: "draw", CALL: "call", PASS: "pass"}[int(action)]
