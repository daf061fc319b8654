"""How large a game is, before anything is built, and the refusal of one that is too large."""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from yaniv_env.chance import Floats
from yaniv_env.engine.batch import Engine
from yaniv_env.errors import YanivError
from yaniv_env.rules import Rules

MAX_ENDINGS, MAX_POSITIONS = 500_000_000, 1_000_000
_PROBES = 1024
_HOPELESS = 1e15
_SMALLEST = {"max_turns": 1, "hand_size": 1, "ranks": 2, "suits": 1, "jokers": 0, "decks": 1}


class Size(NamedTuple):
    """How many ways a hand can go, and the most positions at any one turn."""

    endings: float
    positions: float


class TooLargeError(YanivError):
    """Rules that the solver cannot hold."""


def too_large(rules: Rules, reason: str) -> TooLargeError:
    """The error, with the fields that would shrink the game."""
    now = {**dict(rules), "decks": rules.deck_count}
    fields = [field for field, least in _SMALLEST.items() if now[field] > least]
    return TooLargeError(
        f"this game is too large to solve: {reason}. Lower any of "
        f"{', '.join(f'{field}={now[field]}' for field in fields)}, "
        "or start from the preset tiny or small",
        fields=fields,
    )


def check_size(rules: Rules) -> Size:
    """``estimate_size``, refusing rules that are too large or are not for two players."""
    if rules.players != 2:
        message = f"only games of two can be solved, and this one has players={rules.players}"
        raise TooLargeError(f"{message}: set players=2", fields=["players"])
    size = estimate_size(rules)
    if size.endings > MAX_ENDINGS:
        about = f"over {_HOPELESS:.0e}" if math.isinf(size.endings) else f"about {size.endings:.0e}"
        raise too_large(rules, f"a hand can go {about} ways, and the limit is {MAX_ENDINGS:.0e}")
    if size.positions > MAX_POSITIONS:
        about = f"about {size.positions:.0e} positions"
        raise too_large(rules, f"one turn has {about}, and the limit is {MAX_POSITIONS:.0e}")
    return size


@functools.lru_cache(maxsize=64)
def estimate_size(rules: Rules) -> Size:
    """Knuth's estimate: a hand played at random stands for one over its probability."""
    engine = Engine(rules, _PROBES, episode="hand", auto_reset=False)
    random, weights = np.random.default_rng(0), _layouts(engine)
    histories: dict[int, float] = defaultdict(float)
    layouts: dict[int, float] = defaultdict(float)
    while len(rows := np.flatnonzero(~engine.done)):
        if weights.mean() > _HOPELESS:
            return Size(math.inf, math.inf)
        view, mask, pools = engine.view(rows), engine.action_mask(rows), engine.drawable(rows)
        moves = np.where(view.throw_size == 0, 2 * view.turn + view.end_call, -1)
        for move in set(moves.tolist()) - {-1}:
            there = rows[moves == move]
            histories[move] += float(weights[there].sum()) / _PROBES
            layouts[move] = max(layouts[move], float(_layouts(engine.fork(there)).mean()))
        engine.step((random.random(mask.shape) * mask).argmax(axis=1), rows)
        # Every draw of a step is taken to have as many outcomes as its first.
        outcomes = np.maximum(np.count_nonzero(pools, axis=1), 1.0)
        weights[rows] *= mask.sum(axis=1) * outcomes ** engine.records["drawn_count"][rows]
    return Size(float(weights.mean()), max(min(histories[n], layouts[n]) for n in layouts))


def _layouts(engine: Engine) -> Floats:
    """One over the probability that a shuffle would give each table's hands, offer and pile."""
    pack, view = np.array(engine.rules.copies), engine.view()
    weights = np.ones(len(engine))
    for cards in (*engine.hands().swapaxes(0, 1), view.offer, view.pile):
        weights *= comb(pack.sum(axis=-1), cards.sum(axis=1)) / comb(pack, cards).prod(axis=1)
        pack = pack - cards
    return weights
