"""The deals and draws that are listed are those that the engine makes, and as often."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from yaniv_env import Engine, Rules
from yaniv_env.actions import DRAW, take, throw
from yaniv_env.cards import counted_cards
from yaniv_env.chance import deal, force_draws, list_deals, list_draws

SEVENS = Rules.preset("tiny", ranks=7, players=3, sevens=True, max_turns=9)
HANDS = ["7c 7c", "Ac 2c", "3c 4c"]


def assert_as_listed(sampled, listed, probabilities):
    counts = Counter(sampled)
    assert counts.keys() <= set(listed)
    expected = probabilities * len(sampled)
    assert chisquare([counts[each] for each in listed], expected).pvalue > 0.001


def test_deals_come_up_as_often_as_listed():
    rules = Rules.preset("tiny", jokers=1, ranks=3)
    cards, probabilities = list_deals(rules)
    engine = Engine(rules, 20_000, episode="hand")
    piles = np.concatenate([engine.hands(), engine.view().offer[:, None]], axis=1)
    dealt = np.nonzero(piles)[2].repeat(piles[piles > 0]).reshape(len(engine), -1)
    assert_as_listed([*map(tuple, dealt)], [*map(tuple, cards)], probabilities)


@pytest.mark.parametrize("name", ["yaniv", "least_count", "declare"])
def test_a_deal_is_laid_out_with_seat_0_to_move(name):
    rules = Rules.preset(name, players=3, hand_size=1)
    engine = deal(rules, [[4, 9, 2, 17][: 3 + rules.turn_up]])
    assert [counted_cards(hand) for hand in engine.hands()[0]] == [[4], [9], [2]]
    assert engine.totals()[0].tolist() == [0 if rules.turn_up_wild else 5, 10, 3]
    natural = Engine(rules, 16, episode="hand").view()
    assert engine.to_move[0] == 0
    assert (natural.dealer == engine.view().dealer).all()


@pytest.mark.parametrize(
    ("pile", "action"),
    [
        ("", DRAW),
        ("Ac 2c 3c 4c 5c", DRAW),
        ("Ac 2c 3c 4c 5c", take("6c")),
        ("Ac 2c 3c 4c 5c 5c 6c", DRAW),
        ("Ac 2c 3c 4c 5c 5c 6c", take("6c")),
    ],
)
def test_draws_for_sevens_come_up_as_listed_through_a_reshuffle(pile, action):
    engine = Engine(SEVENS, 1, episode="hand", auto_reset=False)
    engine.set_position({"hands": HANDS, "offer": "6c", "pile": pile})
    engine.step([throw("7c")])
    ways = list_draws(engine, [action])
    assert ways.probabilities.sum() == pytest.approx(1)

    records, random = engine.fork([0] * 4000).records.copy(), np.random.default_rng(0)
    records["shuffle_key"] = random.integers(2**62, size=len(records))
    stock = records["stock"][:, : records["stock_size"][0]]
    stock[:] = random.permuted(stock, axis=1)
    free, forced = engine.with_records(records), engine.fork(ways.tables)
    force_draws(forced, ways.cards)
    for each in (free, forced):
        each.step([action] * len(each))
    listed = [tuple(forced.drawn(table)) for table in range(len(forced))]
    assert listed == [*map(tuple, ways.cards.tolist())]
    assert_as_listed([tuple(free.drawn(t)) for t in range(4000)], listed, ways.probabilities)
