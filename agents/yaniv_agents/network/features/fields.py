"""The network's inputs by name. Saved weights depend on these and on how they are filled.

A field that ends in ``_at_most`` has one flag for each bound in the array named beside it. One that
starts with ``match_`` is 0 until somebody has a score, so training on single hands never uses it.
"""

from typing import Any

import numpy as np

from yaniv_env.cards import CARDS
from yaniv_env.engine.state import record
from yaniv_env.rules import MAX_PLAYERS

RANKS = 14
TOTALS = np.array([0, 1, 2, 3, 4, 5, 7, 10, 15])
VALUES = np.array([0, 1, 2, 3, 5, 7])
COUNTS = np.array([1, 2, 3, 4])
ROUNDS = np.array([1, 3, 6])
HISTORY = 3


def _floats(*fields: str | tuple[str, int]) -> np.dtype[Any]:
    return record(
        [(f, np.float32) if isinstance(f, str) else (f[0], np.float32, f[1]) for f in fields]
    )


TABLE = _floats(
    ("hand", RANKS),
    ("takeable", RANKS),
    ("unseen", RANKS),  # the share of each rank that may be in the stock or a hidden hand
    "total",
    ("total_at_most", len(TOTALS)),
    "over_limit",
    "left_after_one",  # points after the best throw, and after the best two
    "left_after_two",
    "cards_after_one",
    "throwing",
    "throw_points",
    "throw_size",
    "cheapest_takeable",
    "unseen_value",  # of a card drawn: its mean, and its chance of being 3 or less
    "unseen_low",
    "stock",
    "rounds",
    ("rounds_at_most", len(ROUNDS)),
    "first_turn",
    "end_call",
    "last_round",
    "opponent_share",
    "match_on_exact",  # scoring this hand as it is, or failing a call, would hit an exact total
    "match_asaf_exact",
    "match_goes_out",  # or put the viewer out
    "match_asaf_out",
)

SEAT = _floats(
    ("known", RANKS),
    ("thrown", RANKS),
    "cards",
    ("cards_at_most", len(COUNTS)),
    "known_points",
    "hidden_cards",
    ("hidden_at_most", 3),
    "slack",  # the most that the hidden cards can add up to without beating the viewer
    "surely_higher",
    ("throw_value", HISTORY),  # of the dearest card in each of the latest throws
    ("throw_size", HISTORY),
    ("took", HISTORY),
    "cheapest_throw",
    "draws",
    "played",
    "distance",
    "offer_by",
    "caller",
    "active",
    "match_score",
    "match_lead",  # the viewer's, over this player
    "match_danger",
    "match_safe",  # hands of this many cards seldom put the player out
    "match_surely_out",
    "match_near_exact",
    "match_exact_in_reach",
    "match_surely_exact",
)

CHOICE = _floats(
    "starts_throw",
    "extends_throw",
    "takes",
    "draws",
    "calls",
    "passes",
    # The card thrown or taken.
    "value",
    ("value_at_most", len(VALUES)),
    "joker",
    "seven",
    "spy",
    "same_rank",  # among the viewer's other cards
    "adjacent",  # same suit, one and two places away
    "one_apart",
    "unseen_same_rank",
    "unseen_adjacent",
    "offer_same_rank",
    "offer_adjacent",
    "matches_offer",
    "next_knows_rank",  # what the next player is known to hold, and has thrown
    "next_adjacent",
    "next_threw_rank",
    "others_know_rank",
    "shown",
    # The set or run that the card leads to.
    "play_points",
    "play_size",
    "play_is_run",
    "play_jokers",
    # The hand that is left.
    "total",
    "callable",
    "cards",
    "left_after_one",
    "left_after_two",
    "cards_after_one",
    "left_with_offer",  # after taking the card on offer that helps most, and one more throw
    "draw_matches",  # the points that a drawn card is expected to pair up with
    "match_on_exact",
    "match_take_exact",  # a card on offer, or the chance that one drawn, completes an exact total
    "match_draw_exact",
    "match_goes_out",
)

SECRET = _floats(
    "total",
    ("total_at_most", len(TOTALS)),
    "callable",
    "lowest",
    "lead",
    "left_after_one",
    "left_after_two",
    "cards_after_one",
    "near_call",
    "match_on_exact",
    "match_asaf_exact",
    "match_over",
)
"""What only the critic knows about each hand."""

SCRATCH = record(
    [
        ("hand", np.int8, CARDS),
        ("unseen", np.int8, CARDS),
        ("unseen_ranks", np.int64, RANKS),
        ("unseen_count", np.int64),
        ("unseen_bits", np.int64),
        ("totals", np.int64, MAX_PLAYERS),
    ]
)
"""Working space for one row. Arrays inside a record cost no reference counting."""


def width(fields: np.dtype[Any]) -> int:
    """How many numbers a record holds."""
    return fields.itemsize // 4


def column(fields: np.dtype[Any], name: str) -> int:
    """Where a field starts among them."""
    assert fields.fields is not None
    return int(fields.fields[name][1]) // 4


def match_columns(*joined: np.dtype[Any]) -> list[int]:
    """Where the ``match_`` fields are, in records laid end to end."""
    columns, start = [], 0
    for fields in joined:
        names = [name for name in fields.names or () if name.startswith("match_")]
        columns += [start + column(fields, name) for name in names]
        start += width(fields)
    return columns
