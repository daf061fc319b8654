"""The arrays that hold a batch of tables. Each is one record a table, with named fields.

Every record is sized for the largest game, so one compilation serves all rules.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS
from yaniv_env.rules import MAX_DECKS, MAX_PACK, MAX_PLAYERS, MAX_THROW

Records = NDArray[Any]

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
NOT_PLAYED, DREW, TOOK, PASSED = range(4)


def record(fields: list[tuple[Any, ...]]) -> np.dtype[Any]:
    """A structured type whose elements have attributes in plain Python, as they do in kernels."""
    return np.dtype((np.record, np.dtype(fields, align=True)))


# A step's time goes mostly on loading cache lines. The order and the padding make a table a whole
# number of them, and keep the parts that a step touches from straddling two.
TABLE = record(
    [
        ("phase", np.int16),
        ("to_move", np.int16),
        ("turn", np.int16),
        ("active", np.int16),  # one bit for each seat dealt into this hand
        ("active_count", np.int16),
        ("caller", np.int16),
        ("wild_rank", np.int16),
        ("single_allowed", np.int16),  # settled by the whole hand, before the first card is thrown
        ("throw_size", np.int16),
        ("offer_size", np.int16),
        ("offer_by", np.int16),
        ("stock_size", np.int16),
        ("sightings", np.int16),
        ("drawn_count", np.int16),
        ("stacked_count", np.int16),
        ("dealer", np.int16),
        ("takeable", np.int64),  # the offer's cards that the pick-up rule exposes
        ("throw", np.int8, MAX_THROW),
        ("cards", np.int16, MAX_PLAYERS),
        ("total", np.int16, MAX_PLAYERS),
        ("held", np.int64, MAX_PLAYERS),  # `hand` as bits
        ("seed", np.int64),
        ("episode", np.int64),
        ("shuffle_key", np.int64),
        ("agent_key", np.int64),
        ("hand", np.int8, (MAX_PLAYERS, CARDS)),
        ("place", np.int8, MAX_PLAYERS),
        ("padding", np.int8, 16),
        ("pile", np.int8, CARDS),
        ("hand_number", np.int16),
        ("score", np.int16, MAX_PLAYERS),
        ("offer", np.int8, MAX_THROW),
        # A sighting is one card in a hand, with a bit for each seat that knows it is there.
        ("seen_card", np.int8, MAX_PACK),
        ("seen_holder", np.int8, MAX_PACK),
        ("seen_by", np.uint8, MAX_PACK),
        ("drawn", np.int8, MAX_DRAWS),  # what the last step drew, or what the next must draw
        ("stock", np.int8, MAX_PACK),  # the top is the last card
        ("endings", np.int8, (MAX_PLAYERS, RECENT)),  # latest turn first
        ("thrown", np.int8, (MAX_PLAYERS, CARDS)),  # RECENT when thrown, one less each own turn
    ]
)

LEGAL = record([("throws", np.int64), ("endings", np.int64)])
"""The legal actions as bits: those below ``TAKE``, and the rest counted from it.

They are kept apart from the tables, so that masks and validation read 16 bytes a table.
"""

OUTCOME = record(
    [
        ("seat", np.int8),
        ("turn_over", np.bool_),
        ("hand_over", np.bool_),
        ("done", np.bool_),
        ("asaf", np.bool_),
        ("stalled", np.bool_),
        ("caller", np.int8),
        ("winner", np.int8),
        ("turns", np.int16),
        ("dealt_in", np.int8, MAX_PLAYERS),  # numba has no arrays of flags inside records
        ("places", np.int8, MAX_PLAYERS),
        ("hand_totals", np.int16, MAX_PLAYERS),
        ("hand_points", np.int16, MAX_PLAYERS),
        ("scores", np.int16, MAX_PLAYERS),
        ("rewards", np.float64, MAX_PLAYERS),
    ]
)


def empty_tables(count: int) -> Records:
    """Zeroed tables, each of which starts on a cache line."""
    size = count * TABLE.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(TABLE)
