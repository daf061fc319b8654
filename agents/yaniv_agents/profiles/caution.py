"""The opponent that a reply is fitted to: the profile, made harder to exploit in two ways.

The posterior covers only the rules that a style can express. A best response to the profile itself
can therefore stake a great deal on a mistake that the real player never makes.
"""

from dataclasses import dataclass

import numpy as np

from yaniv_agents.calls.guide import Guide
from yaniv_agents.calls.profile import Profile
from yaniv_agents.calls.wrapping import with_calls
from yaniv_env.arrays import Float64Array
from yaniv_env.specs import AgentSpec
from yaniv_env.view import View

ADVISED_ONE_IN = 13
"""One deal in this many follows the general advice. It is odd, so it favours none of 256 styles."""


def cautious_opponent(profile: Profile, guide: Guide) -> AgentSpec:
    """Make the opponent to fit a reply to.

    Its styles are fully persistent. A pass that looks random may have a reason that the model
    cannot see, so the reply must not count on the player relenting if it waits long enough. And in
    a few deals it calls by the general advice, so a small gain cannot justify a large risk.

    Args:
        profile: The player.
        guide: The general advice.
    """
    return with_calls(profile.card_play, _SometimesAdvised(profile.fully_persistent(), guide))


@dataclass(frozen=True)
class _SometimesAdvised:
    profile: Profile
    guide: Guide

    def __call__(self, view: View) -> Float64Array:
        rates = self.profile(view)
        if len(rows := np.flatnonzero(view.episode_key % ADVISED_ONE_IN == 0)):
            rates[rows] = self.guide(view[rows])
        return rates
