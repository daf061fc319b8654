"""Action masks as bits, which is how the baselines' kernels read them."""

import numpy as np
from numpy.typing import NDArray

from yaniv_env.actions import ACTIONS, CALL, PASS, TAKE
from yaniv_env.engine.legal import CALL_BIT
from yaniv_env.engine.native.bits import lowest
from yaniv_env.engine.native.jit import inline
from yaniv_env.errors import AgentError
from yaniv_env.specs.protocol import Masks
from yaniv_env.view import View

Words = NDArray[np.uint32]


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
