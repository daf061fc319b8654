"""The reward for one hand of a match."""

import numpy as np

from yaniv_agents.standing import hand_rewards
from yaniv_env import Rules


def reward(before, after, places=(0, 0)):
    arrays = (np.array([each]) for each in (before, after, (True, True), places))
    return hand_rewards(Rules(), *arrays)[0]


def test_at_the_start_it_is_close_to_the_margin_over_15():
    assert np.allclose(reward((0, 0), (0, 15)), [1, -1], atol=0.05)


def test_landing_on_an_exact_total_is_a_gain():
    assert reward((90, 90), (50, 90))[0] > 0 > reward((90, 90), (101, 90))[0]


def test_going_out_costs_more_than_the_same_points_earlier():
    assert reward((195, 195), (203, 195), (2, 1))[0] < reward((0, 0), (8, 0))[0] < 0


def test_at_199_each_the_match_is_the_whole_stake():
    assert np.allclose(reward((199, 199), (199, 205), (1, 2)), [1, -1])


def test_starting_the_next_hand_is_worth_something():
    arrays = [np.array([each]) for each in ((150, 150), (150, 160), (True, True), (0, 0))]
    assert hand_rewards(Rules(), *arrays, 0)[0, 0] > hand_rewards(Rules(), *arrays, 1)[0, 0]


def test_whoever_is_out_gets_nothing_more():
    before, after = np.array([[210, 190, 150]]), np.array([[210, 220, 150]])
    rewards = hand_rewards(Rules(players=3), before, after, before < 201, np.array([[3, 2, 1]]))[0]
    assert rewards[0] == 0
    assert rewards[2] > 0 > rewards[1]
