import math

import numpy as np
import pytest
from scipy import stats

from yaniv_agents.stats import ratings
from yaniv_agents.stats.intervals import Tally
from yaniv_agents.stats.luck import corrected_margin, luck_products


def coverage(estimates, truth):
    return np.mean([each.low <= truth <= each.high for each in estimates])


def test_a_mean_gets_students_interval():
    values = np.random.default_rng(0).normal(3, 10, 25)
    found = Tally.of(values).mean()
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_independent_trials_get_wilsons_interval():
    found = Tally.of(np.arange(4000) < 37).rate()
    expected = stats.binomtest(37, 4000).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), rel=1e-3)


def test_tallies_of_parts_add_up_to_the_whole():
    values, per = np.random.default_rng(1).integers(1, 9, (2, 100, 3))
    parts = Tally.of(values[:30], per[:30]) + Tally.of(values[30:], per[30:])
    assert parts[2].mean() == Tally.of(values[:, 2], per[:, 2]).mean()


def test_a_rate_is_covered_when_a_deals_trials_go_together():
    random = np.random.default_rng(2)
    trials = random.integers(0, 9, (300, 2000))
    tally = Tally.of(trials * (random.random(trials.shape) < 0.1), trials)
    assert 0.935 <= coverage([tally[run].rate() for run in range(2000)], 0.1) <= 0.965


def test_a_rare_difference_is_covered_even_by_samples_that_miss_it():
    tally = Tally.of(15.0 * (np.random.default_rng(3).random((200, 500)) < 0.005))
    assert coverage([tally[run].mean() for run in range(500)], 0.075) < 0.7
    assert coverage([tally[run].mean(spread=15) for run in range(500)], 0.075) > 0.95


def test_no_trials_give_no_rate_and_none_of_many_give_an_upper_bound():
    assert Tally.of([0, 0], per=0).rate().to_json() == {"mean": None, "low": 0.0, "high": 1.0}
    never = Tally.of(np.zeros(1000)).rate()
    assert (never.mean, never.low) == (0, 0)
    assert never.high == pytest.approx(3.84 / 1000, rel=0.01)
    assert math.isnan(Tally.of([1.0]).mean().low)


def test_the_luck_correction_has_no_bias_where_a_fit_on_the_same_deals_would():
    random = np.random.default_rng(4)
    found = []
    for _ in range(1500):
        luck = random.exponential(size=(500, 8)) - 1
        margins = (luck**2 - 1).sum(axis=1)
        found.append(corrected_margin(luck_products(margins, luck, 0), 1).mean())
    overall = Tally.of([each.mean for each in found]).mean()
    # A fit on the same deals is out by about -0.08 here.
    assert -0.03 < overall.low < 0 < overall.high < 0.03
    assert coverage(found, 0) > 0.93


def test_ratings_recover_strengths_and_ignore_a_circle():
    strengths = np.array([2.0, -0.5, -1.5])
    circle = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])
    assert ratings.ratings(strengths[:, None] - strengths + circle) == pytest.approx(strengths)


@pytest.mark.parametrize("agents", [2, 3, 5, 12, 32])
def test_no_agent_beats_the_equilibrium_mix(agents):
    for table in np.random.default_rng(agents).normal(size=(40, agents, agents)):
        table -= table.T.copy()
        mix = ratings.equilibrium(table)
        assert mix.sum() == pytest.approx(1, abs=2e-3)
        assert (table @ mix).max() < 2e-3


def test_copies_of_an_agent_share_its_place_in_the_mix():
    assert ratings.equilibrium(np.array([[0, 0, 1], [0, 0, 1], [-1, -1, 0]])).tolist() == [
        0.5,
        0.5,
        0,
    ]
    assert ratings.equilibrium(np.zeros((4, 4))).tolist() == [0.25] * 4
