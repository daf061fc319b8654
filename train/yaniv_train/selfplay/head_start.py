"""Where tables begin, so that every stage of a hand and a match is met from the first iteration."""

import numpy as np

from yaniv_agents.standing import VARIANCE
from yaniv_env import Engine
from yaniv_env.specs import make_agent

_STEPS_A_PLAYER = 16
"""About the length of a hand."""


def spread_scores(engine: Engine, seed: int) -> None:
    """Move each table's first match on by a random amount, with everybody still in."""
    rules, random = engine.rules, np.random.default_rng(seed)
    typical = random.uniform(0, rules.highest_score, (len(engine), 1))
    scores = random.normal(typical, np.sqrt(VARIANCE * typical), (len(engine), rules.players))
    # Reflected at both ends, where clipping would pile scores up.
    scores = np.abs(rules.highest_score - np.abs(rules.highest_score - np.abs(scores)))
    engine.set_scores(np.minimum(scores, rules.highest_score).astype(np.int64))


def spread_turns(engine: Engine, seed: int) -> None:
    """Let a baseline play a random part of each table's first hand."""
    agent, longest = make_agent("lookahead", engine.rules), _STEPS_A_PLAYER * engine.rules.players
    lengths = np.random.default_rng(seed).integers(longest, size=len(engine))
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        engine.step(agent.act(engine.view(rows), engine.action_mask(rows)), rows)
