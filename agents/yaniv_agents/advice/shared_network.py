"""The champion's network, as one object for all the advice, hints and reviews of a process."""

import functools

from yaniv_agents.network.champion import CHAMPION, champion_file
from yaniv_agents.network.predictor import Predictor
from yaniv_agents.network.weights import load_predictor
from yaniv_agents.saved import warn_if_untrained
from yaniv_env.rules import Rules

_load_once = functools.cache(load_predictor)


def shared_network(rules: Rules) -> Predictor:
    """Return the champion's network for ``rules``, and warn if it was not trained on them.

    A calibration that is fitted on first use takes seconds, and is kept for one network object.
    Sharing the object lets a second request for advice, or the review after a game, reuse it.
    """
    network, header = _load_once(champion_file(rules))
    warn_if_untrained(CHAMPION, rules, header.rules, header.clubs > 0)
    return network
