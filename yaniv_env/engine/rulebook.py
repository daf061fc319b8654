"""``Rules`` as a record of plain numbers, which is the form that kernels read."""

import functools
from typing import Literal, get_args

import numpy as np

from yaniv_env.cards import CARDS, JOKER_RANK
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.engine.state import Records, record
from yaniv_env.rules import MAX_EXACT_TOTALS, MAX_PACK, MAX_PLAYERS, MAX_THROW, Rules

Episode = Literal["hand", "match"]
Reward = Literal["margin", "points", "place"]

# Each choice is numbered in the order in which its Literal lists it.
TAKE_ENDS, TAKE_ANY, TAKE_RUN_ENDS, TAKE_LAST = range(4)
HAND_PLUS_PENALTY, PENALTY, TWICE_HIGHEST = range(3)
OTHERS_HANDS, WINNER_ZERO, OTHERS_ZERO = range(3)
DEALER_WINNER, DEALER_LEFT, DEALER_NEXT = range(3)
MARGIN, POINTS, PLACE = range(3)

ANY_TOTAL = 2**15
NEVER = -1

_CHOICES = ("pickup", "asaf_caller", "asaf_others", "next_dealer")
_AS_THEY_ARE = (
    "players",
    "pack_size",
    "hand_size",
    "turn_up",
    "turn_up_wild",
    "min_set",
    "runs",
    "matching_waives_draw",
    "sevens",
    "spy",
    "first_turn_call",
    "end_call",
    "last_round",
    "asaf_penalty",
    "highest_score",
    "first_out_ends_match",
    "max_turns",
    "max_hands",
)


def _numbers(rules: Rules) -> dict[str, int]:
    numbers = {name: int(getattr(rules, name)) for name in _AS_THEY_ARE}
    for name in _CHOICES:
        numbers[name] = get_args(Rules.model_fields[name].annotation).index(getattr(rules, name))
    return numbers | {
        "direction": 1 if rules.direction == "clockwise" else -1,
        "first_turn": {"dealer": 0, "left": 1, "right": -1}[rules.first_turn],
        "singles_always": rules.singles == "always",
        "max_set": rules.max_set or MAX_THROW,
        # A run's places go from 0, the low ace, to 13, the high ace.
        "lowest_place": 1 if rules.ace == "high" else 0,
        "highest_place": 12 if rules.ace == "low" else 13,
        "wild_in_runs": rules.jokers_wild != "none",
        "wild_in_sets": rules.jokers_wild == "runs_and_sets",
        "highest_call": ANY_TOTAL if rules.highest_call is None else rules.highest_call,
        "opening_call": NEVER if rules.opening_call_limit is None else rules.opening_call_limit,
        "tie_fewest_cards": rules.winner_tie == "fewest_cards",
        "exact_count": len(rules.exact_totals),
    }


RULEBOOK = record(
    [(name, np.int64) for name in (*_numbers(Rules()), "one_hand", "reward")]
    + [
        ("value", np.int64, CARDS),
        ("copies", np.int64, CARDS),
        ("exact_from", np.int64, MAX_EXACT_TOTALS),
        ("exact_to", np.int64, MAX_EXACT_TOTALS),
        ("rank_values", np.int8, JOKER_RANK + 1),
        ("seats_between", np.uint8, (MAX_PLAYERS, MAX_PLAYERS)),  # in playing order
        ("pack", np.int8, MAX_PACK),
    ]
)


@functools.lru_cache(maxsize=256)
def rulebook(rules: Rules, episode: Episode = "match", reward: Reward = "place") -> Records:
    """An array of one ``RULEBOOK`` record. It is shared, so leave it as it is."""
    book = np.zeros(1, RULEBOOK)
    for name, number in _numbers(rules).items():
        book[name] = number
    book["one_hand"] = episode == "hand"
    book["reward"] = get_args(Reward).index(reward)
    book["rank_values"] = rules.rank_values
    seats = np.arange(MAX_PLAYERS)
    book["seats_between"] = rules.offset_of(seats[:, None], seats)
    book["value"] = np.array(rules.rank_values)[RANK_OF]
    book["copies"] = np.array([1] * 52 + [rules.jokers]) * rules.deck_count
    book["pack"][0, : rules.pack_size] = np.repeat(np.arange(CARDS), book["copies"][0])
    for index, (total, lowered) in enumerate(rules.exact_totals):
        book["exact_from"][0, index] = total
        book["exact_to"][0, index] = lowered
    return book
