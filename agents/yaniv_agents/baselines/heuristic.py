"""What the baselines share: how a kernel is called, the mask as bits, and when to call.

``greedy`` and ``lookahead`` call whenever they may, unless the rules allow too much.
"""

import numpy as np
from numpy.typing import NDArray

from yaniv_env.actions import ACTIONS, CALL, PASS, TAKE
from yaniv_env.engine.legal import CALL_BIT
from yaniv_env.engine.native.bits import lowest
from yaniv_env.engine.native.jit import inline
from yaniv_env.engine.native.records import Rows
from yaniv_env.engine.rulebook import ANY_TOTAL, Rulebook, rulebook
from yaniv_env.errors import AgentError
from yaniv_env.layout import ViewSeat, ViewTable
from yaniv_env.rules import RulesLike, resolve_rules
from yaniv_env.specs.protocol import Actions, Masks
from yaniv_env.view import View

Words = NDArray[np.uint32]
# By players dealt in, from 2 to 8. `python -m yaniv_agents.baselines.tuning` finds them.
OPENING = np.array([15, 15, 15, 15, 15, 15, 15])
"""For an opening call above the ordinary limit."""
NO_LIMIT = np.array([12, 1, 1, 1, 1, 1, 1])
"""Where any total may call."""
NO_LIMIT_LAST_ROUND = np.array([13, 1, 2, 0, 0, 0, 0])
"""Where any total may call, and the others then get one more turn."""


class Heuristic:
    """An agent that is one kernel. It has no randomness, and plays by the rules of each view."""

    def __init__(self, rules: RulesLike = "yaniv", seed: int = 0) -> None:
        self._rules = resolve_rules(rules)
        self._book = rulebook(self._rules)

    def act(self, view: View, mask: Masks) -> Actions:
        """One legal action for each row."""
        book = self._book if view.rules is self._rules else rulebook(view.rules)
        actions = np.empty(len(view), np.int64)
        self._choose(book, view, pack(view, mask), actions)
        return actions

    def _choose(self, book: Rows[Rulebook], view: View, words: Words, actions: Actions) -> None:
        raise NotImplementedError


def pack(view: View, mask: Masks) -> Words:
    """The rows of ``mask`` end to end, a bit for each action."""
    if np.shape(mask) != (len(view), ACTIONS):
        raise AgentError(
            f"the mask must have a row for each row of the view, shape {(len(view), ACTIONS)}, "
            f"not {np.shape(mask)}"
        )
    packed = np.packbits(np.asarray(mask, np.bool_), bitorder="little")
    words = np.zeros(len(packed) // 4 + 3, np.uint32)
    words.view(np.uint8)[: len(packed)] = packed
    return words


@inline
def _read(words: Words, start: int, count: int) -> int:
    """Up to 31 bits. Shorter pieces than an ``int64`` holds keep clear of its sign."""
    pair = int(words[start >> 5]) | (int(words[(start >> 5) + 1]) & 0x7FFFFFFF) << 32
    return (pair >> (start & 31)) & ((1 << count) - 1)


@inline
def unpack(words: Words, row: int) -> tuple[int, int]:
    """One row as the engine keeps it: the cards to throw, and the actions from ``TAKE`` on."""
    start = row * ACTIONS
    throws = _read(words, start, 28) | _read(words, start + 28, TAKE - 28) << 28
    start += TAKE
    return throws, _read(words, start, 28) | _read(words, start + 28, ACTIONS - TAKE - 28) << 28


@inline
def first_legal(throws: int, endings: int) -> int:
    """Any legal action, and the call only if it must be. A finished table gets a pass."""
    if throws:
        return lowest(throws)
    if endings == CALL_BIT:
        return CALL
    return TAKE + lowest(endings & ~CALL_BIT) if endings else PASS


@inline
def count_active(seats: Rows[ViewSeat]) -> int:
    """How many players were dealt into this hand."""
    count = 0
    for seat in range(len(seats)):
        count += int(seats[seat].active)
    return count


@inline
def calling_total(rules: Rulebook, seats: Rows[ViewSeat]) -> int:
    """The highest total at which an ordinary call is made."""
    if rules.highest_call != ANY_TOTAL:
        return int(rules.highest_call)
    column = count_active(seats) - 2
    return int(NO_LIMIT_LAST_ROUND[column] if rules.last_round else NO_LIMIT[column])


@inline
def calls(rules: Rulebook, view: ViewTable, seats: Rows[ViewSeat]) -> bool:
    """Whether to make a call that is allowed."""
    if view.total <= calling_total(rules, seats):
        return True
    return bool(rules.highest_call < view.total <= OPENING[count_active(seats) - 2])
