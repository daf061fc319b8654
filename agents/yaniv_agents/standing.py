"""A reward for each hand of a match: how it changed a player's standing, by match equity."""

import numpy as np
from numpy.typing import ArrayLike

from yaniv_agents.equity.hands import Array
from yaniv_agents.equity.model import MatchEquity
from yaniv_agents.equity.race import UNKNOWN
from yaniv_env.rules import Rules

_TYPICAL_POINTS = 15
_SMALLEST_STAKE = 0.01
_LARGEST_REWARD = 8


def stakes(rules: Rules, scores: Array) -> tuple[Array, Array]:
    """By table and seat: the utility of these scores, and what 15 points of margin are worth.

    That comes from hands in which all but the winner score 15: how much better it is to be that
    winner than one of the rest. Exact totals are left out, since they would make it leap about.
    """
    scores, rows = np.unique(scores, axis=0, return_inverse=True)
    loses = 1 - np.eye(rules.players, dtype=np.int64)
    playing, points = scores <= rules.highest_score, np.concatenate([0 * loses[:1], loses])
    # Those who are out already stay behind all who go out now.
    tried = scores[:, None] + _TYPICAL_POINTS * np.maximum(points, ~playing[:, None])
    worth = MatchEquity.load().utilities(rules, tried)
    gaps = worth[:, 1:].diagonal(axis1=1, axis2=2)[:, None] - worth[:, 1:]
    stake = (gaps * playing[:, :, None]).sum(axis=1) / playing.sum(axis=1, keepdims=True)
    return worth[rows.ravel(), 0], np.maximum(stake, _SMALLEST_STAKE)[rows.ravel()]


def hand_rewards(
    rules: Rules,
    before: Array,
    after: Array,
    dealt_in: Array,
    places: Array,
    starter: ArrayLike = UNKNOWN,
) -> Array:
    """The change in utility from the scores ``before`` to those ``after``, by table and seat.

    It is divided by what was at stake, which changes no best move and keeps it near the size of
    a margin over 15, so that one critic and one entropy bonus suit all scores. ``starter`` is the
    seat that begins the next hand. Each call has a fixed cost, so give it many hands at once.
    """
    was, stake = stakes(rules, before)
    now = MatchEquity.load().utilities(rules, after, starter, places)
    return np.asarray(np.clip((now - was) / stake, -_LARGEST_REWARD, _LARGEST_REWARD) * dealt_in)
