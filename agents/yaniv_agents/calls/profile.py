"""A model of how one player calls, and the agent that plays it.

A *style* is a soft threshold on the hand's total, which the situation moves up or down. Its
*persistence* is the share of hands in which one random number decides all of its chances to call,
instead of a fresh number at each. A profile holds many styles, drawn from the posterior given the
player's games, and plays one in each deal.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.calls.risk import asaf_risk
from yaniv_agents.calls.situations import KNOWN, MOMENTS, situations
from yaniv_env.arrays import Float64Array, Indices
from yaniv_env.engine.kernels import hash_indices
from yaniv_env.errors import AgentError, brief
from yaniv_env.rules import Rules, add_points, asaf_price, stays_in
from yaniv_env.rules.text import describe_mismatch
from yaniv_env.seeds import derive_seed
from yaniv_env.specs import make_agent
from yaniv_env.specs.calling import CallOverride
from yaniv_env.view import View

CardPlay = Literal["greedy", "lookahead", "counter", "champion", "random"]
"""The built-in agents whose throws and draws a profile can use."""
Features = Mapping[str, NDArray[Any]]
"""What a style reads at some chances to call: ``(rows,)`` arrays by name, from ``features``."""
Styles = Mapping[str, Float64Array]
"""Some styles: a ``(styles,)`` array for each of ``PARAMETERS``."""

CARD_SHIFTS = ("one_card", "few_cards", "looks_low", "looks_high", "opening")
SCORE_SHIFTS = ("ahead", "behind", "asaf_puts_out", "asaf_lands_exactly", "opponent_near_mark")
SHIFTS = (*CARD_SHIFTS, *SCORE_SHIFTS)
"""The features that move a style's threshold. Each runs from 0 to 1, and has a parameter."""
FEATURES = ("total", "round", "risk", *SHIFTS)
PARAMETERS = (
    *("threshold", "softness", "highest_rate", "lowest_rate"),
    *SHIFTS,
    *("late", "late_round", "risky", "risky_above", "trap_rate", "trap_total"),
    "persistence",
)
"""The parameters of a style. docs/reference/formats/profile.md defines them."""

LAST_ROUND = 20
"""Later rounds of a hand count as this one."""
NEAR = 30
"""In points of score: a lead that counts in full, and how close counts as near a mark."""
_RISK_STEPS = 20
_LIMIT_IF_NONE = 12


def usual_limit(rules: Rules) -> int:
    """Return the scale of thresholds in a game: its call limit, or a typical one if it has none."""
    return max(_LIMIT_IF_NONE if rules.highest_call is None else rules.highest_call, 1)


def features(view: View, *, risk: bool = True) -> dict[str, NDArray[Any]]:
    """Work out what a style reads, from what the seat can see.

    Args:
        view: Chances to call.
        risk: Whether to include ``risk``, which takes a pass of the champion's network.

    Returns:
        ``(rows,)`` arrays by name: each of ``FEATURES``. They take few distinct values, so that
        equal chances can be counted together.
    """
    seen, rules = situations(view), view.rules
    scores, still_in = view.scores.astype(np.int64), view.active[:, 1:] == 1
    own, others = scores[:, 0], scores[:, 1:]
    lead = others.min(axis=1, where=still_in, initial=rules.highest_score) - own
    lead_in_thirds = np.round(3 * np.clip(lead / NEAR, -1, 1)) / 3
    price = asaf_price(rules, view.total, view.total).points
    after_asaf = add_points(rules, own, price)
    to_exact = view.to_exact[:, 1:]
    near_mark = ((to_exact > 0) & (to_exact <= NEAR)) | ~stays_in(rules, others + NEAR)
    found = {
        "total": seen["total"],
        "round": np.minimum(seen["round"], LAST_ROUND),
        "one_card": seen["fewest"] <= 1,
        "few_cards": np.clip((4 - seen["fewest"]) / 3, 0, 1),
        "looks_low": seen["known"] == KNOWN.index("low"),
        "looks_high": seen["known"] == KNOWN.index("high"),
        "opening": seen["moment"] == MOMENTS.index("opening"),
        "ahead": np.maximum(lead_in_thirds, 0),
        "behind": np.maximum(-lead_in_thirds, 0),
        "asaf_puts_out": ~stays_in(rules, after_asaf),
        "asaf_lands_exactly": after_asaf < own + price,
        "opponent_near_mark": (near_mark & still_in).any(axis=1),
    }
    return found | {"risk": _rounded_risk(view)} if risk else found


def _rounded_risk(view: View) -> Float64Array:
    return np.round(asaf_risk(view) * _RISK_STEPS) / _RISK_STEPS


def call_rates(styles: Styles, seen: Features) -> Float64Array:
    """Return the probability of calling. The arrays of the two arguments broadcast together."""
    threshold = styles["threshold"] + sum(styles[name] * seen[name] for name in SHIFTS)
    threshold = threshold + styles["late"] * (seen["round"] >= styles["late_round"])
    threshold = threshold + styles["risky"] * (seen["risk"] > styles["risky_above"])
    # This is the logistic function, in a form that cannot overflow.
    below = 0.5 + 0.5 * np.tanh((threshold + 0.5 - seen["total"]) / (2 * styles["softness"]))
    rates = styles["lowest_rate"] + (styles["highest_rate"] - styles["lowest_rate"]) * below
    return np.asarray(rates * (1 - styles["trap_rate"] * (seen["total"] <= styles["trap_total"])))


def _uniform_for_hand(view: View, purpose: str) -> Float64Array:
    """Return ``(rows,)``: a number from 0 to 1 that stays the same for a seat throughout a hand."""
    bits = view.episode_key ^ (view.hand_number.astype(np.int64) * view.rules.players + view.seat)
    hash_indices(derive_seed(0, purpose), bits)
    return np.asarray(bits / 2**63)


@dataclasses.dataclass(frozen=True, eq=False)
class Profile:
    """One player, as far as their games show. It is a call rule.

    Attributes:
        player: Their name.
        rules: The game that they were seen to play.
        hands: How many hands they were seen to play.
        card_play: The built-in agent whose throws and draws are most like theirs.
        styles: Equally plausible styles, from the one that calls least to the one that calls most.
    """

    player: str
    rules: Rules
    hands: int
    card_play: CardPlay
    styles: Styles

    def __len__(self) -> int:
        return len(self.styles["threshold"])

    def __call__(self, view: View) -> Float64Array:
        """Return ``(rows,)``: the probability of calling, by the style that each deal drew.

        It is 0 or 1 throughout a hand in which the style is persistent.
        """
        drawn = view.episode_key % len(self)
        styles = {name: values[drawn] for name, values in self.styles.items()}
        risk = np.zeros(len(view))
        if len(rows := np.flatnonzero(styles["risky"])):  # Most styles never read it.
            risk[rows] = _rounded_risk(view[rows])
        rates = call_rates(styles, features(view, risk=False) | {"risk": risk})
        persists = _uniform_for_hand(view, "persistence") < styles["persistence"]
        return np.where(persists, _uniform_for_hand(view, "calling") < rates, rates)

    def with_styles(self, chosen: Indices | slice) -> Self:
        """Return the profile with only some of its styles."""
        styles = {name: values[chosen] for name, values in self.styles.items()}
        return dataclasses.replace(self, styles=styles)

    def fully_persistent(self) -> Self:
        """Return the profile with styles that are persistent in every hand."""
        return dataclasses.replace(self, styles={**self.styles, "persistence": np.ones(len(self))})


class ProfileAgent(CallOverride):
    """The agent that calls by a profile, and plays its cards like the nearest built-in agent.

    Args:
        profile: The player.
        rules: The game to be played. Its table may be of any size.
        seed: Seeds the card play's own chance.

    Attributes:
        caveat: What a result against this agent should say about its doubt.

    Raises:
        AgentError: If the profile is of another game.
    """

    def __init__(self, profile: Profile, rules: Rules, seed: int = 0) -> None:
        seen = profile.rules.model_copy(update={"players": rules.players})
        if clash := describe_mismatch(seen, rules):
            raise AgentError(
                f"the profile of {brief(profile.player)} is from games with {clash}: play it under "
                "those rules, or make one from records of this game"
            )
        super().__init__(make_agent(profile.card_play, rules, seed), profile)
        self.caveat = (
            f"{profile.player} is a profile fitted to {profile.hands:,} hands. The result is an "
            "average over the styles of play that fit them, and the real player may differ."
        )


class ProfileSpec:
    """An agent spec for a profile that is in memory. Results call it by the player's name."""

    def __init__(self, profile: Profile) -> None:
        self.__name__ = profile.player.strip() or "profile"
        self._profile = profile

    def __call__(self, rules: Rules, seed: int = 0) -> ProfileAgent:
        """Make the agent for a game."""
        return ProfileAgent(self._profile, rules, seed)
