"""How large a game is, before anything is built, and the refusal of one that is too large."""

import functools
import math

import numpy as np
from scipy.special import comb

from yaniv_env.chance import dealt_in_turn
from yaniv_env.engine.batch import Engine
from yaniv_env.errors import YanivError
from yaniv_env.rules import Rules

MAX_ENDINGS = 500_000_000
_PROBES = 2048
_HOPELESS = 1e15
_SMALLEST = {"max_turns": 1, "hand_size": 1, "ranks": 2, "suits": 1, "jokers": 0, "decks": 1}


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


def check_size(rules: Rules) -> float:
    """``estimate_endings``, refusing rules that have too many or are not for two players."""
    if rules.players != 2:
        message = f"only games of two can be solved, and this one has players={rules.players}"
        raise TooLargeError(f"{message}: set players=2", fields=["players"])
    endings = estimate_endings(rules)
    if endings > MAX_ENDINGS:
        about = f"over {_HOPELESS:.0e}" if math.isinf(endings) else f"about {endings:.0e}"
        raise too_large(rules, f"a hand can go {about} ways, and the limit is {MAX_ENDINGS:.0e}")
    return endings


@functools.lru_cache(maxsize=64)
def estimate_endings(rules: Rules) -> float:
    """About how many ways a hand can go, from the deal to its end; infinity if far too many.

    This is Knuth's estimate: a hand played at random stands for one over its probability.
    """
    engine = Engine(rules, _PROBES, episode="hand", auto_reset=False)
    random, weights = np.random.default_rng(0), _deals_like(engine)
    while len(rows := np.flatnonzero(~engine.done)):
        if weights.mean() > _HOPELESS:
            return math.inf
        mask, pools = engine.action_mask(rows), engine.drawable(rows)
        engine.step((random.random(mask.shape) * mask).argmax(axis=1), rows)
        weights[rows] *= mask.sum(axis=1)
        # Every draw of a step is taken to have as many outcomes as its first.
        outcomes = np.maximum(np.count_nonzero(pools, axis=1), 1.0)
        weights[rows] *= outcomes ** engine.records["drawn_count"][rows]
    return float(weights.mean())


def _deals_like(engine: Engine) -> np.ndarray:
    """One over the probability of each table's deal."""
    pack, weights = np.array(engine.rules.copies), np.ones(len(engine))
    parts = [*engine.hands().swapaxes(0, 1), engine.view().offer]
    for cards, size in zip(parts, dealt_in_turn(engine.rules), strict=True):
        weights *= comb(pack.sum(axis=-1), size) / comb(pack, cards).prod(axis=1)
        pack = pack - cards
    return weights
