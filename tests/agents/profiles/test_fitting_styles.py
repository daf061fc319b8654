"""The posterior over styles, on chances that were made up from a known rule."""

import numpy as np
import pytest

from yaniv_agents.calls.profile import FEATURES, PARAMETERS, call_rates
from yaniv_agents.profiles import fitting
from yaniv_agents.profiles.fitting import Decisions, fit_styles, population, score_probability
from yaniv_env import Rules

RULES = Rules()


def chances(totals, **columns):
    given = dict.fromkeys(FEATURES, 0) | {"round": 2, "total": totals} | columns
    return dict(zip(given, np.broadcast_arrays(*given.values()), strict=True))


def rates(styles, seen):
    return call_rates({name: values[:, None] for name, values in styles.items()}, seen)


def fitted(seen, called, hands=None):
    hands = np.arange(len(called)) if hands is None else hands
    return fit_styles(seen, called, hands, RULES, 0)


def test_the_calls_that_were_passed_up_count():
    calls, every_total = [1, 2, 2] * 3, chances(np.arange(6))
    only_calls = fitted(chances(calls), np.ones(9, bool))
    both = chances(calls + [3, 4, 5] * 3)
    with_passes = fitted(both, both["total"] <= 2)
    assert rates(only_calls, every_total).mean(axis=0)[4] > 0.6
    assert (rates(with_passes, every_total).mean(axis=0).round() == [1, 1, 1, 0, 0, 0]).all()
    # Nothing was seen of calls on 5, so the styles must disagree, and be in order.
    on_five = rates(only_calls, every_total)[:, 5]
    assert on_five[:50].mean() < 0.5 < 0.8 < on_five[-50:].mean()


def test_the_samples_agree_with_importance_sampling():
    seen = chances([1, 3, 4, 4, 5, 5, 2], one_card=[0, 1, 0, 1, 0, 0, 1])
    called = np.array([1, 0, 1, 0, 1, 0, 1], bool)
    normals = np.random.default_rng(1).standard_normal((30_000, fitting._VARIABLES))
    prior = rates(population(normals, RULES), seen)
    due = np.average(prior, axis=0, weights=np.where(called, prior, 1 - prior).prod(axis=1))
    found = rates(fitted(seen, called), seen).mean(axis=0)
    assert found == pytest.approx(due, abs=0.06)


@pytest.mark.parametrize("heeds", [False, True])
def test_playing_to_the_score_is_found_only_where_it_is(heeds):
    seen = chances(np.tile([2, 3, 4, 5], 12), behind=np.repeat([0, 1], 24))
    styles = fitted(seen, seen["total"] <= 4 - 2 * heeds * seen["behind"])
    assert score_probability(styles, seen) == pytest.approx(int(heeds), abs=0.05)


@pytest.mark.parametrize(
    ("persistence", "due"),
    [
        (0, [0.75 * 0.75 * 0.5, 0.5 * 0.75, 0.5 * 0.25, 0.25]),
        (1, [0.5 - 0.25, 1 - 0.5, 0, 0.25]),
        (0.5, [(0.28125 + 0.25) / 2, (0.375 + 0.5) / 2, 0.125 / 2, 0.25]),
    ],
)
def test_the_likelihood_is_the_probability_of_each_whole_hand(persistence, due):
    # The style calls half the time on 1, and a quarter of the time on 5.
    style = {"threshold": 3, "softness": 0.001, "highest_rate": 0.5, "lowest_rate": 0.25}
    style = dict.fromkeys(PARAMETERS, 0) | style | {"persistence": persistence}
    styles = {name: np.array([value], float) for name, value in style.items()}
    hands = [([5, 5, 1], [0, 0, 1]), ([1, 5], [0, 0]), ([1, 5], [0, 1]), ([5], [1])]

    def log_likelihood(hands):
        totals, called = (np.concatenate(each) for each in zip(*hands, strict=True))
        numbers = np.repeat(np.arange(len(hands)), [len(each) for each, _ in hands])
        return Decisions(chances(totals), called == 1, numbers).log_likelihood(styles).item()

    alone = [log_likelihood([hand]) for hand in hands]
    assert np.exp(alone) == pytest.approx(due, abs=1e-9)
    assert log_likelihood(hands + hands[:2]) == pytest.approx(sum(alone + alone[:2]))


def test_persistence_is_told_from_fresh_luck():
    def persistence(hands):
        called, lengths = np.concatenate(hands) == 1, [len(each) for each in hands]
        numbers = np.repeat(np.arange(len(hands)), lengths)
        return fitted(chances(np.full(len(called), 4)), called, numbers)["persistence"].mean()

    # Each player calls at half of their first chances.
    stubborn, fickle = [[1], [0, 0, 0]] * 8, [[1]] * 8 + [[0, 1]] * 4 + [[0, 0, 1], [0, 0, 0]] * 2
    assert persistence(fickle) < 0.3 < 0.8 < persistence(stubborn)
