"""The advantage estimate, against a case worked out in full."""

import numpy as np
import pytest

from yaniv_train.selfplay.ppo import with_targets
from yaniv_train.selfplay.rollout import Ending, Step


def step(mover, values, rewards=None):
    ending = Ending(1, 2)
    if rewards:
        ending.over[0], ending.rewards[0] = True, rewards
    seats = np.array([[mover, 1 - mover]])
    return Step(None, None, seats, None, np.zeros(1), None, np.float32([values]), ending)


def test_three_decisions_with_a_hand_that_ends_after_the_second():
    """With λ = 1/2, for seat 0: the errors are 3 - 1 = 2, 4 - 3 = 1 and 2 - 0 = 2.

    The hand's end cuts the third off, so the advantages are 2 + 1/2, 1 and 2. For seat 1 the
    errors are -1, -2 and -2, which give -2, -2 and -2. The movers' are 2.5, -2 and 2.
    """
    steps = [step(0, [1, -1]), step(1, [3, -2], rewards=[4, -4]), step(0, [0, 1])]
    batches = with_targets(steps, np.float32([[2, -1]]), gae_lambda=0.5)[::-1]
    assert [batch.returns[0].tolist() for batch in batches] == [[3.5, -3], [-4, 4], [2, -1]]
    own = np.array([2.5, -2, 2])
    standard = (own - own.mean()) / own.std()
    assert [batch.advantages[0] for batch in batches] == pytest.approx(standard, abs=1e-5)
