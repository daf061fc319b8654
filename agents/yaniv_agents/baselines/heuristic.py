"""What ``greedy``, ``lookahead`` and ``counter`` share on the Python side."""

import numpy as np

from yaniv_agents.baselines.masks import Words, pack
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.engine.state import Records, record
from yaniv_env.rules import RulesLike, resolve_rules
from yaniv_env.specs.protocol import Actions, Masks
from yaniv_env.view import View


class Heuristic:
    """An agent that is one kernel. It has no randomness, and plays by the rules of each view."""

    def __init__(self, rules: RulesLike = "yaniv", seed: int = 0) -> None:
        self._rules = resolve_rules(rules)
        self._book = rulebook(self._rules)

    def act(self, view: View, mask: Masks) -> Actions:
        """One legal action for each row."""
        book = self._book if view.rules is self._rules else rulebook(view.rules)
        actions = np.empty(len(view), np.int64)
        self._choose(book, view, pack(view, mask), actions)
        return actions

    def _choose(self, book: Records, view: View, words: Words, actions: Actions) -> None:
        raise NotImplementedError


def weights_record(**weights: float) -> Records:
    """Named numbers as an array of one record, for a kernel to read."""
    return np.array([tuple(weights.values())], record([(name, np.float64) for name in weights]))
