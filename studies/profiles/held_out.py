"""Five more opponents, each with a rule that the model of a player cannot express.

The model's settings were chosen with the planted opponents' results in view. These five played no
part in that, so they show how the method does against a rule that it has never met. Do not tune on
them.
"""

import numpy as np

from studies.profiles.planted import Planted
from yaniv_agents import describe_chances, with_calls
from yaniv_agents.calls.reply import facts
from yaniv_env import View
from yaniv_env.arrays import Flags


def _with_many_cards(view: View) -> Flags:
    return np.asarray((view.total <= 2) | (view.cards[:, 0] >= 3))


def _unless_tempted(view: View) -> Flags:
    return np.asarray((view.total <= 1) | (facts(view)["offer"] > 4))


def _after_a_high_throw(view: View) -> Flags:
    return np.asarray((view.total <= 2) | (facts(view)["their_throw"] >= 7))


def _every_other_round(view: View) -> Flags:
    return np.asarray((view.total <= 4) & (describe_chances(view)["round"] % 2 == 0))


def _by_mood(view: View) -> Flags:
    return np.asarray(view.total <= np.where(view.episode_key % 3 == 0, 1, 5))


HELD_OUT = (
    Planted(
        "hoarder",
        "`counter`",
        "on 2 or less, or with 3 cards or more",
        with_calls("counter", _with_many_cards),
    ),
    Planted(
        "shopper",
        "`greedy`",
        "on 1 or less, or when no card worth 4 or less can be taken",
        with_calls("greedy", _unless_tempted),
    ),
    Planted(
        "reader",
        "`lookahead`",
        "on 2 or less, or after the opponent threw a card worth 7 or more",
        with_calls("lookahead", _after_a_high_throw),
    ),
    Planted(
        "dozy",
        "`lookahead`",
        "on 4 or less, but only in even rounds",
        with_calls("lookahead", _every_other_round),
    ),
    Planted(
        "moody",
        "`greedy`",
        "at every chance in two games of three, and on 1 or less in the third",
        with_calls("greedy", _by_mood),
    ),
)
