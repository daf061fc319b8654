"""The arrays that hold a batch of tables. Each is one record a table, with named fields.

Every record is sized for the largest game, so one compilation serves all rules.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS
from yaniv_env.engine.native.records import (
    Float64s,
    Int8,
    Int8s,
    Int16,
    Int16s,
    Int64s,
    Record,
    UInt8s,
)
from yaniv_env.rules import MAX_DECKS, MAX_PACK, MAX_PLAYERS, MAX_THROW

Records = NDArray[Any]
"""An array of records, as Python uses it: by column."""

NOBODY = -1
NO_RANK = -1
EVERYONE = 2**MAX_PLAYERS - 1
RECENT = 8
"""How many of each player's turns are remembered."""
MAX_DRAWS = 1 + 4 * MAX_DECKS * (MAX_PLAYERS - 1)
"""The most cards one step can draw: the thrower's, then a round for every seven."""

CACHE_LINE = 64

# Phases.
TURN, END_CALL, OVER = range(3)
# How a remembered turn ended.
NOT_PLAYED, DREW, TOOK, PASSED, SLAPPED = range(5)


class Table(Record):
    """One game in progress.

    A step's time goes mostly on loading cache lines. The order and the sizes make a table a whole
    number of them, and keep the parts that a step touches from straddling two. The number is odd,
    or the same line of every table would compete for a few places in the cache.
    """

    phase: Int16
    to_move: Int16
    turn: Int16
    active: Int16  # one bit for each seat dealt into this hand
    active_count: Int16
    caller: Int16
    wild_rank: Int16
    single_allowed: Int16  # settled by the whole hand, before the first card is thrown
    throw_size: Int16
    offer_size: Int16
    offer_by: Int16
    stock_size: Int16
    sightings: Int16
    drawn_count: Int16
    stacked_count: Int16
    dealer: Int16
    takeable: int  # the offer's cards that the pick-up rule exposes
    throw: Annotated[Int8s, MAX_THROW]
    cards: Annotated[Int16s, MAX_PLAYERS]
    total: Annotated[Int16s, MAX_PLAYERS]
    held: Annotated[Int64s, MAX_PLAYERS]  # `hand` as bits
    seed: int
    episode: int
    shuffle_key: int
    agent_key: int
    hand: Annotated[Int8s, MAX_PLAYERS, CARDS]
    place: Annotated[Int8s, MAX_PLAYERS]
    not_drawn: Annotated[Int8s, MAX_PLAYERS, 2]  # as `dealing.set_not_drawn` packs it
    pile: Annotated[Int8s, CARDS]
    hand_number: Int16
    score: Annotated[Int16s, MAX_PLAYERS]
    offer: Annotated[Int8s, MAX_THROW]
    # A sighting is one card in a hand, with a bit for each seat that knows it is there.
    seen_card: Annotated[Int8s, MAX_PACK]
    seen_holder: Annotated[Int8s, MAX_PACK]
    seen_by: Annotated[UInt8s, MAX_PACK]
    drawn: Annotated[Int8s, MAX_DRAWS]  # what the last step drew, or what the next must draw
    stock: Annotated[Int8s, MAX_PACK]  # the top is the last card
    endings: Annotated[Int8s, MAX_PLAYERS, RECENT]  # latest turn first
    thrown: Annotated[Int8s, MAX_PLAYERS, CARDS]  # RECENT when thrown, one less each own turn


class Legal(Record):
    """The legal actions as bits: those below ``TAKE``, and the rest counted from it.

    They are kept apart from the tables, so that masks and validation read 16 bytes a table.
    """

    throws: int
    endings: int


class Outcome(Record):
    """What one step did at one table. From ``asaf`` on, it is about a hand that has just ended."""

    seat: Int8  # who acted
    turn_over: bool  # the action completed a turn
    slapped: bool  # the card drawn went down with the throw
    hand_over: bool
    done: bool  # the episode ended
    asaf: bool  # the call failed
    stalled: bool  # the hand reached the turn limit
    caller: Int8  # NOBODY if the hand stalled
    winner: Int8
    turns: Int16
    dealt_in: Annotated[Int8s, MAX_PLAYERS]  # numba has no arrays of flags inside records
    places: Annotated[Int8s, MAX_PLAYERS]  # in the episode, from 1; 0 for whoever plays on
    hand_totals: Annotated[Int16s, MAX_PLAYERS]  # what each player's cards were worth
    hand_points: Annotated[Int16s, MAX_PLAYERS]  # what each player scored
    scores: Annotated[Int16s, MAX_PLAYERS]  # running totals, after exact totals
    rewards: Annotated[Float64s, MAX_PLAYERS]


def empty_tables(count: int) -> Records:
    """Zeroed tables, each of which starts on a cache line."""
    size = count * Table.dtype.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(Table.dtype)
