"""Fitting styles of calling to a player's chances: the prior, and sampling from the posterior.

The prior is a function of independent standard normal variables. The sampler is sequential Monte
Carlo with adaptive tempering, whose moves are preconditioned Crank-Nicolson steps on those.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr, softmax

from yaniv_agents.calls.profile import (
    FEATURES,
    LAST_ROUND,
    PARAMETERS,
    SCORE_SHIFTS,
    SHIFTS,
    Features,
    Styles,
    call_rates,
    usual_limit,
)
from yaniv_env.arrays import Flags, Float64Array, Indices
from yaniv_env.rules import Rules

STYLES = 256
"""How many styles a profile keeps."""

_PARTICLES = 2 * STYLES
_MOVES_A_STAGE = 30
_SHARE_MOVED = 0.15
_DECIMALS = 3
_SHIFT_PRIORS = {
    # The share of players who heed a feature; and its mean and its standard deviation among
    # those who do, in call limits.
    "one_card": (0.25, -0.6, 0.5),
    "few_cards": (0.3, -0.7, 0.6),
    "looks_low": (0.25, -0.5, 0.5),
    "looks_high": (0.2, 0.5, 0.5),
    "late": (0.3, 0.0, 0.8),
    "risky": (0.3, -1.2, 0.5),
    "ahead": (0.1, 0.0, 0.8),
    "behind": (0.1, 0.0, 0.8),
    "asaf_puts_out": (0.15, -0.5, 0.6),
    "asaf_lands_exactly": (0.1, 1.0, 0.5),
    "opponent_near_mark": (0.1, -0.2, 0.7),
}
_VARIABLES = 2 * len(_SHIFT_PRIORS) + 11
_NOTICEABLE = 0.05
"""A style plays to the score if that changes its probability of calling by this much on average."""


def population(normals: Float64Array, rules: Rules) -> Styles:
    """Turn standard normal variables into styles from the prior.

    Most styles heed only a few features: each shift has a spike at 0, and a normal slab.

    Args:
        normals: ``(styles, variables)``.
        rules: The game, whose call limit sets the scale of thresholds.
    """
    limit = usual_limit(rules)
    normal = iter(normals.T)
    styles = {
        "threshold": limit * (0.9 + 0.6 * next(normal)),
        "softness": limit * 0.04 * np.exp(1.2 * next(normal)),
        "highest_rate": expit(4.5 + 2.5 * next(normal)),
        "lowest_rate": expit(-5.5 + 2 * next(normal)),
        "opening": 1.5 * ndtr(next(normal)) * max((rules.highest_opening_call or 0) - limit, 0),
        "late_round": np.floor(3 + 10 * ndtr(next(normal))),
        "risky_above": 0.1 + 0.35 * ndtr(next(normal)),
        "trap_rate": (ndtr(next(normal)) < 0.1) * expit(1 + 2 * next(normal)),
        "trap_total": np.floor(0.8 * limit * ndtr(next(normal))),
        "persistence": expit(1 + 2 * next(normal)),
    }
    for name, (share, mean, deviation) in _SHIFT_PRIORS.items():
        heeded = ndtr(next(normal)) < share
        styles[name] = heeded * limit * (mean + deviation * next(normal))
    return styles


def fit_styles(seen: Features, called: Flags, hands: Indices, rules: Rules, seed: int) -> Styles:
    """Sample styles from the posterior, given every chance that a player took or passed up.

    Args:
        seen: What the player saw at each chance. With no rows, the result is the prior.
        called: ``(rows,)``: whether they called there.
        hands: ``(rows,)``: a number that the chances of one hand share, in rising order.
        rules: The game.
        seed: Decides the samples.

    Returns:
        ``STYLES`` equally plausible styles, from the one that calls least to the one that calls
        most.
    """
    generator = np.random.default_rng(seed)
    decisions = Decisions(seen, called, hands)

    def log_likelihood(normals: Float64Array) -> Float64Array:
        return decisions.log_likelihood(population(normals, rules))

    normals = generator.standard_normal((_PARTICLES, _VARIABLES))
    fit, power = log_likelihood(normals), 0.0
    while power < 1:
        step = _next_step(fit, 1 - power)
        power = 1.0 if step == 1 - power else power + step
        kept = _resample(softmax(step * fit), generator)
        normals, fit = normals[kept], fit[kept]
        for _ in range(_MOVES_A_STAGE):
            proposed = _propose(normals, generator)
            proposed_fit = log_likelihood(proposed)
            accepted = -generator.exponential(size=_PARTICLES) < power * (proposed_fit - fit)
            normals[accepted], fit[accepted] = proposed[accepted], proposed_fit[accepted]
    styles = population(normals[:: _PARTICLES // STYLES], rules)
    order = np.argsort(_eagerness(styles, rules, generator), kind="stable")
    rounded = {name: styles[name][order].round(_DECIMALS) + 0.0 for name in PARAMETERS}
    return rounded | {"softness": np.maximum(rounded["softness"], 10.0**-_DECIMALS)}


class Decisions:
    """A player's calls and passes, hand by hand. The arguments are those of ``fit_styles``."""

    def __init__(self, seen: Features, called: Flags, hands: Indices) -> None:
        table = np.column_stack([*(seen[name] for name in FEATURES), called])
        rows, row_of_chance = np.unique(table, axis=0, return_inverse=True)
        self._distinct = dict(zip(FEATURES, rows.T, strict=False))
        self._called = rows[:, -1:] == 1
        # Hands with equally many chances make one array, in which equal hands are counted together.
        _, hand_of_chance, lengths = np.unique(hands, return_inverse=True, return_counts=True)
        self._hands_by_length = [
            np.unique(
                row_of_chance[lengths[hand_of_chance] == length].reshape(-1, length),
                axis=0,
                return_counts=True,
            )
            for length in np.unique(lengths)
        ]

    def log_likelihood(self, styles: Styles) -> Float64Array:
        """Return ``(styles,)``: the log of each style's probability of making these decisions."""
        rates = call_rates(styles, {name: each[:, None] for name, each in self._distinct.items()})
        as_decided = np.where(self._called, rates, 1 - rates)
        of_calls, of_passes = np.where(self._called, rates, 1), np.where(self._called, 0, rates)
        total = np.zeros(len(styles["persistence"]))
        for rows, counts in self._hands_by_length:
            independent = as_decided[rows].prod(axis=1)
            # One number for the whole hand must lie between the rates of its passes and its call.
            persistent = np.maximum(of_calls[rows].min(axis=1) - of_passes[rows].max(axis=1), 0)
            probability = independent + styles["persistence"] * (persistent - independent)
            total += (counts[:, None] * np.log(probability + 1e-12)).sum(axis=0)
        return total


def _at_every_chance(styles: Styles, seen: Features) -> Float64Array:
    """Return ``(styles, rows)``: each style's probability of calling at each chance."""
    return call_rates({name: values[:, None] for name, values in styles.items()}, seen)


def _next_step(fit: Float64Array, most: float) -> float:
    """Find the rise in the likelihood's power that halves the effective sample size."""

    def surplus(step: float) -> float:
        return float(1 / np.square(softmax(step * fit)).sum() - len(fit) / 2)

    return most if surplus(most) >= 0 else float(brentq(surplus, 0, most))


def _resample(weights: Float64Array, generator: np.random.Generator) -> Indices:
    """Choose as many particles as there are, by systematic resampling."""
    points = (np.arange(len(weights)) + generator.random()) / len(weights)
    return np.minimum(np.searchsorted(np.cumsum(weights), points), len(weights) - 1)


def _propose(normals: Float64Array, generator: np.random.Generator) -> Float64Array:
    """Move a few variables of each particle, near or far, in a way that preserves the prior."""
    distance = np.minimum(np.exp(generator.uniform(-3, 1, (len(normals), 1))), 1)
    distance = distance * (generator.random(normals.shape) < _SHARE_MOVED)
    noise = generator.standard_normal(normals.shape)
    return np.asarray(np.sqrt(1 - distance**2) * normals + distance * noise)


def _eagerness(styles: Styles, rules: Rules, generator: np.random.Generator) -> Float64Array:
    """Return each style's mean probability of calling, over situations of every kind."""
    rows = 1000
    seen = {name: generator.random(rows) < 0.25 for name in SHIFTS}
    varied = {
        "total": generator.integers(0, usual_limit(rules), rows, endpoint=True),
        "round": generator.integers(3, LAST_ROUND * 3 // 4, rows),
        "risk": generator.random(rows) / 2,
    }
    return np.asarray(_at_every_chance(styles, seen | varied).mean(axis=1))


def score_probability(styles: Styles, seen: Features) -> float:
    """Return the share of the styles in which the scores change the calls at these chances."""
    unscored = {**seen, **dict.fromkeys(SCORE_SHIFTS, np.zeros(1))}
    change = np.abs(_at_every_chance(styles, seen) - _at_every_chance(styles, unscored))
    return float((change.sum(axis=1) > _NOTICEABLE * change.shape[1]).mean())
