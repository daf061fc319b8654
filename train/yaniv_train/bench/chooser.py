"""Random legal play from masks alone. The ``random`` agent would need a ``View`` as well."""

import numpy as np

from yaniv_env.actions import ACTIONS, TAKE
from yaniv_env.engine.native.bits import below, count_bits, mix, nth_bit
from yaniv_env.engine.native.jit import inline, kernel
from yaniv_env.engine.native.lanes import LANES, Row, matching
from yaniv_env.seeds import derive_seed
from yaniv_env.specs.protocol import Actions, Masks


class Chooser:
    """Call it with ``(tables, 109)`` masks for one legal action a table, all equally likely."""

    def __init__(self, seed: int) -> None:
        self._key = derive_seed(seed, "bench")

    def __call__(self, masks: Masks) -> Actions:
        actions = np.empty(len(masks), np.int64)
        self._key = _choose(self._key, masks, actions, np.empty_like(actions))
        return actions


@inline
def _as_bits(mask: Row, start: int, stop: int) -> int:
    """From ``LANES`` to 63 flags, read as two pieces that overlap."""
    return matching(mask, start, 1) | matching(mask, stop - LANES, 1) << (stop - LANES - start)


@kernel
def _choose(key: int, masks: Masks, actions: Actions, scratch: Actions) -> int:
    for row in range(len(masks)):
        actions[row] = _as_bits(masks[row], 0, TAKE)
        scratch[row] = _as_bits(masks[row], TAKE, ACTIONS)
    # Apart and without branches, this loop takes several rows at a time.
    for row in range(len(masks)):
        throws, endings = int(actions[row]), int(scratch[row])
        cards = count_bits(throws)
        choice = below(mix(key, row), cards + count_bits(endings))
        ends = int(choice >= cards)
        actions[row] = ends * TAKE + nth_bit(endings if ends else throws, choice - ends * cards)
    return mix(key, len(masks))
