"""The one table that defines a ``View``'s arrays, the observation vector and its page of docs.

This is the layout of ``yaniv_v0``. Changing what is observed means a new environment version.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS
from yaniv_env.engine.state import RECENT, record
from yaniv_env.rules import MAX_DECKS, MAX_HAND_SIZE, MAX_PACK, MAX_THROW, Rules


class Field(NamedTuple):
    """A named array. The observation holds it divided by ``unit``, or not at all if that is 0."""

    name: str
    dtype: type[np.integer[Any]]
    length: int
    unit: int
    highest: int
    meaning: str

    @property
    def observed(self) -> bool:
        """Whether the observation vector holds it."""
        return self.unit > 0


_COPIES = 4 * MAX_DECKS
_WIDE = 2**15 - 1

# Observed fields come first, int8 before int16, so that flattening is two straight copies.
TABLE_FIELDS = (
    Field("hand", np.int8, CARDS, 1, _COPIES, "Own cards, as a count per card, without the throw."),
    Field("throw", np.int8, CARDS, 1, _COPIES, "The throw being made by the seat to move."),
    Field("throw_ends", np.int8, CARDS, 3, 3, "1 for its first card plus 2 for its last."),
    Field("offer", np.int8, CARDS, 1, _COPIES, "The previous throw, or the turned-up card."),
    Field("takeable", np.int8, CARDS, 1, 1, "Cards of the offer that the viewer may take."),
    Field("pile", np.int8, CARDS, 1, _COPIES, "Cards under the offer, since the last reshuffle."),
    Field("rank_values", np.int8, 14, 10, 50, "Points per rank in this hand: A to K, then joker."),
    Field("offer_rank", np.int8, 14, 1, 1, "1 for the rank of the offer's last card."),
    Field("throw_size", np.int8, 1, 5, MAX_THROW, "Cards in the throw being made."),
    Field("offer_size", np.int8, 1, 5, MAX_THROW, "Cards in the offer."),
    Field("end_call", np.int8, 1, 1, 1, "1 while the end-of-turn call is being decided."),
    Field("first_turn", np.int8, 1, 1, 1, "1 while the seat to move is on its first turn."),
    Field("total", np.int16, 1, 25, 50 * MAX_PACK, "Points in `hand`."),
    Field("stock_size", np.int16, 1, 50, MAX_PACK, "Cards in the stock."),
    Field("turn", np.int16, 1, 50, _WIDE, "Turns played in this hand."),
    Field("hand_number", np.int16, 1, 50, _WIDE, "Hands finished in this match."),
    Field("throw_order", np.int8, MAX_THROW, 0, 0, "The throw's card ids in order, then -1."),
    Field("offer_order", np.int8, MAX_THROW, 0, 0, "The offer's card ids in order, then -1."),
    Field("seat", np.int8, 1, 0, 0, "The viewer's seat number."),
    Field("hand_bits", np.int64, 1, 0, 0, "`hand` as one bit per card id."),
    Field("takeable_bits", np.int64, 1, 0, 0, "`takeable` as one bit per card id."),
    Field("key", np.int64, 1, 0, 0, "A random number for this turn, unrelated to the deal."),
)

SEAT_FIELDS = (
    Field(
        "known",
        np.int8,
        CARDS,
        1,
        _COPIES,
        "Cards the viewer knows this player holds, taken from an offer or spied. "
        "For the viewer: own cards that everyone saw taken.",
    ),
    Field(
        "thrown",
        np.int8,
        CARDS,
        RECENT,
        RECENT,
        f"{RECENT} for the cards of this player's latest throw, down to 1 for {RECENT} turns ago.",
    ),
    Field(
        "drew", np.int8, RECENT, 1, 1, "1 for each turn, latest first, that drew from the stock."
    ),
    Field(
        "took", np.int8, RECENT, 1, 1, "1 for each turn, latest first, that took from the offer."
    ),
    Field("active", np.int8, 1, 1, 1, "1 if dealt into this hand."),
    Field("to_move", np.int8, 1, 1, 1, "1 for the seat to move; nobody once the episode is over."),
    Field("dealer", np.int8, 1, 1, 1, "1 for the dealer."),
    Field("caller", np.int8, 1, 1, 1, "1 for a player who has called."),
    Field("offer_by", np.int8, 1, 1, 1, "1 for the player who threw the offer."),
    Field("played", np.int8, 1, 1, 1, "1 if this player has thrown in this hand."),
    Field("cards", np.int16, 1, 5, MAX_PACK, "Cards held."),
    Field("scores", np.int16, 1, 100, _WIDE, "Running total in the match."),
    Field(
        "to_exact", np.int16, 1, 100, _WIDE, "Points to the next exact total; 0 if none is left."
    ),
)


class RuleFeature(NamedTuple):
    """One number about the rules, which closes the observation."""

    name: str
    unit: int
    highest: int
    read: Callable[[Rules], int]


def _flag(name: str, value: object = True) -> RuleFeature:
    label = name if value is True else f"{name}={value}"
    return RuleFeature(label, 1, 1, lambda rules: getattr(rules, name) == value)


def _amount(name: str, unit: int, highest: int) -> RuleFeature:
    return RuleFeature(name, unit, highest, lambda rules: max(getattr(rules, name) or 0, 0))


RULE_FEATURES = (
    _amount("deck_count", 2, MAX_DECKS),
    _amount("jokers", 2, 4),
    _amount("hand_size", 5, MAX_HAND_SIZE),
    _flag("turn_up_wild"),
    _flag("singles", "last_resort"),
    _amount("min_set", 2, 4),
    _amount("max_set", 4, MAX_THROW),
    _flag("runs"),
    _flag("ace", "high"),
    _flag("ace", "low"),
    _flag("jokers_wild", "none"),
    _flag("jokers_wild", "runs_and_sets"),
    _flag("pickup", "any"),
    _flag("pickup", "run_ends"),
    _flag("pickup", "last"),
    _flag("matching_waives_draw"),
    _flag("sevens"),
    _flag("spy"),
    _amount("highest_call", 10, 1000),
    _flag("call_limit", None),
    _amount("opening_call_limit", 10, 1000),
    _flag("first_turn_call"),
    _flag("end_call"),
    _flag("last_round"),
    _flag("asaf_caller", "penalty"),
    _flag("asaf_caller", "twice_highest"),
    _amount("asaf_penalty", 30, 1000),
    _flag("asaf_others", "winner_zero"),
    _flag("asaf_others", "zero"),
    _flag("next_dealer", "winner"),
    _amount("highest_score", 100, _WIDE),
    _flag("first_out_ends_match"),
    _amount("max_turns", 100, _WIDE),
)


def _record_of(fields: tuple[Field, ...]) -> np.dtype[Any]:
    return record([(f.name, f.dtype, (f.length,) if f.length > 1 else ()) for f in fields])


VIEW_TABLE = _record_of(TABLE_FIELDS)
VIEW_SEAT = _record_of(SEAT_FIELDS)


def observed_count(fields: tuple[Field, ...], dtype: type[np.integer[Any]]) -> int:
    """How many observed numbers of one type a record holds."""
    return sum(field.length for field in fields if field.observed and field.dtype is dtype)


class Piece(NamedTuple):
    """A stretch of the observation vector. ``seat`` counts from the viewer, for a seat's fields."""

    name: str
    seat: int | None
    where: slice
    unit: int
    highest: int


def pieces(players: int) -> Iterator[Piece]:
    """The observation from start to end: the table, each seat, then the rules."""
    parts: list[tuple[Field | RuleFeature, int | None]] = [
        *((field, None) for field in TABLE_FIELDS if field.observed),
        *((field, seat) for seat in range(players) for field in SEAT_FIELDS),
        *((feature, None) for feature in RULE_FEATURES),
    ]
    start = 0
    for part, seat in parts:
        name, length = (
            (part.name, part.length) if isinstance(part, Field) else (f"rules.{part.name}", 1)
        )
        yield Piece(name, seat, slice(start, start + length), part.unit, part.highest)
        start += length


def _per_entry(players: int, read: Callable[[Piece], int]) -> NDArray[np.float32]:
    return np.concatenate(
        [np.full(p.where.stop - p.where.start, read(p), np.float32) for p in pieces(players)]
    )


@functools.cache
def observation_scale(players: int) -> NDArray[np.float32]:
    """What each entry of the observation is multiplied by. It is shared, so leave it as it is."""
    return np.reciprocal(_per_entry(players, lambda piece: piece.unit))


def observation_size(players: int) -> int:
    """The observation's length, which depends on nothing else."""
    return len(observation_scale(players))


def observation_high(players: int) -> NDArray[np.float32]:
    """The upper bound of each entry. The lower bound is 0."""
    return _per_entry(players, lambda piece: piece.highest) * observation_scale(players)


@functools.lru_cache(maxsize=256)
def rule_features(rules: Rules) -> NDArray[np.float32]:
    """The end of the observation. It is shared, so leave it as it is."""
    values = np.array([feature.read(rules) for feature in RULE_FEATURES], np.float32)
    return values * observation_scale(rules.players)[-len(values) :]
