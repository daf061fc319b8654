"""Scores to begin training with, so that every stage of a match is met from the first iteration."""

import numpy as np

from yaniv_agents.standing import VARIANCE
from yaniv_env import Engine


def give_head_start(engine: Engine, seed: int) -> None:
    """Move each table's first match on by a random amount, with everybody still in."""
    rules, random = engine.rules, np.random.default_rng(seed)
    typical = random.uniform(0, rules.highest_score, (len(engine), 1))
    scores = random.normal(typical, np.sqrt(VARIANCE * typical), (len(engine), rules.players))
    # Reflected at both ends, where clipping would pile scores up.
    scores = np.abs(rules.highest_score - np.abs(rules.highest_score - np.abs(scores)))
    for table, row in enumerate(np.minimum(scores, rules.highest_score).astype(int).tolist()):
        engine.set_position(engine.position(table) | {"scores": row}, table)
