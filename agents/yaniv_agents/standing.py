"""A reward for each hand of a match: how it changed a player's expected place.

The match's own reward is the mean, over the other players, of +1 for outlasting them and -1 for
not. Scores rise as random walks, so the chance of outlasting one is close to a normal integral.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from yaniv_agents.network.features.table import POINTS
from yaniv_env import Rules

Array = NDArray[Any]

VARIANCE = 16
"""Of a player's score, for each point that it rises by, in the listed games."""
_LAST_HAND = 8
"""Points of room that a player on the limit still has, by winning hands."""
_EXACT_CHANCE = 0.1
"""Of landing on an exact total on the way past it."""
_SMALLEST_STAKE = 0.03
_LARGEST_REWARD = 8


def _room(rules: Rules, scores: Array) -> Array:
    room: Array = np.maximum(rules.highest_score - scores, 0) + float(_LAST_HAND)
    for total, lowered in rules.exact_totals:
        room += (scores < total) * _EXACT_CHANCE * (total - lowered)
    return room


def _leads(rules: Rules, scores: Array, playing: Array, bonus: float = 0) -> Array:
    """Each player's expected result against each other one, with ``bonus`` points more room."""
    room = _room(rules, scores)
    remaining = room[:, :, None] + room[:, None, :]
    if rules.first_out_ends_match:
        remaining = 2 * np.where(playing, room, np.inf).min(axis=1)[:, None, None]
    ahead = room[:, :, None] + bonus - room[:, None, :]
    leads: Array = erf(ahead / np.sqrt(2 * VARIANCE * remaining))
    return leads


def hand_rewards(
    rules: Rules, before: Array, after: Array, dealt_in: Array, places: Array
) -> NDArray[np.float64]:
    """The change in standing from the scores ``before`` to those ``after``, by table and seat.

    It is divided by what was at stake, which changes no best move and keeps it near the size of
    a scaled margin, so that one critic and one entropy bonus suit all scores.
    """
    rivals = dealt_in[:, :, None] & dealt_in[:, None, :] & ~np.eye(rules.players, dtype=np.bool_)
    count = np.maximum(rivals.sum(axis=2), 1)
    placed = (places[:, :, None] > 0) | (places[:, None, :] > 0)
    settled = np.sign(places[:, None, :] - places[:, :, None])
    now = np.where(placed, settled, _leads(rules, after, dealt_in))
    change = ((now - _leads(rules, before, dealt_in)) * rivals).sum(axis=2) / count
    up, down = (_leads(rules, before, dealt_in, sign / POINTS) for sign in (1, -1))
    stake = np.maximum(((up - down) * rivals).sum(axis=2) / count / 2, _SMALLEST_STAKE)
    rewards: NDArray[np.float64] = np.clip(change / stake, -_LARGEST_REWARD, _LARGEST_REWARD)
    return rewards
