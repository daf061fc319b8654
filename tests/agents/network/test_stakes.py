"""What the network is told is at stake."""

import numpy as np
import pytest

from support.games import EVERY_GAME, advance
from yaniv_agents.network.features.encode import encode
from yaniv_agents.network.features.fields import CHOICE, SEAT, TABLE, column, match_columns
from yaniv_env import Engine, Rules
from yaniv_env.actions import CALL, throw


def choice(hands, scores, action, known=None):
    engine = Engine(Rules(players=len(hands)))
    known = known or [""] * len(hands)
    engine.set_position({"hands": hands, "offer": "9d", "known": known, "scores": scores})
    inputs = encode(engine.view(), engine.action_mask())
    features = inputs.choices[inputs.actions[0].tolist().index(action)]
    return lambda *names: sum(features[column(CHOICE, name)] for name in names)


def test_a_call_that_puts_everyone_else_out_wins_the_match():
    hands = ["Ac 3d", "Kd Qs", "Kh Js"]
    assert choice(hands, [150, 190, 195], CALL, ["", *hands[1:]])("match_wins") > 0.999
    assert choice(hands, [150, 170, 195], CALL, ["", *hands[1:]])("match_wins") < 0.95


def test_an_asaf_onto_an_exact_total_is_worth_more_than_the_call():
    onto, past = (choice(["Ac 3d", "2h"], [score, 150], CALL) for score in (166, 167))
    assert onto("if_failed", "match_if_failed") > onto("if_won", "match_if_won") > 0
    assert past("if_failed", "match_if_failed") < -1


def test_handing_an_opponent_an_exact_total_is_a_loss():
    exact, short = (choice(["Ac", "Kh"], [150, score], CALL, ["", "Kh"]) for score in (190, 189))
    assert exact("if_won", "match_if_won") < 0 < short("if_won", "match_if_won")


def test_a_throw_that_lets_the_card_on_offer_complete_an_exact_total_stands_out():
    keep_six, keep_five = (
        choice(["6c 5d", "Kh"], [185, 100], throw(card)) for card in ("5d", "6c")
    )
    assert keep_six("match_if_taken") > 1 > keep_five("match_if_taken")


@pytest.mark.parametrize("rules", EVERY_GAME, ids=lambda rules: rules.name)
def test_stakes_are_0_without_scores_and_bounded_with_any(rules):
    engine = advance(Engine(rules, 64, episode="hand"), 30)
    inputs = encode(engine.view(), engine.action_mask())
    for array, fields in ((inputs.table, TABLE), (inputs.seats, SEAT), (inputs.choices, CHOICE)):
        assert not array[..., match_columns(fields)].any()
    engine.set_scores(
        np.random.default_rng(0).integers(rules.highest_score, size=(64, rules.players))
    )
    inputs = encode(engine.view(), engine.action_mask())
    assert all(np.abs(array).max() < 20 for array in (inputs.table, inputs.seats, inputs.choices))
