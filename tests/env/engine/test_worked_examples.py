"""The worked examples of the rules, each on the engine and on the reference model."""

import copy
from collections import Counter

import numpy as np
import pytest

from support.lockstep import read, write
from support.reference import CALL, DRAW, PASS, TAKE, Reference, pack
from yaniv_env import Engine, Rules
from yaniv_env.cards import parse_rank


class OnEngine:
    def __init__(self, rules, position):
        self.engine = Engine(rules, auto_reset=False)
        self.engine.set_position(position)

    def legal_actions(self):
        return set(np.flatnonzero(self.engine.action_mask()).tolist())

    def step(self, action):
        result, position = self.engine.step(action), self.engine.position()
        self.hand_points, self.scores = result.hand_points[0].tolist(), position["scores"]
        self.out = [hand is None for hand in position["hands"]]
        self.next_dealer = position["dealer"]
        self.hands, self.offer = [read(hand) for hand in position["hands"]], read(position["offer"])


def on_reference(rules, position):
    """A dealt game, with its cards then moved to where the position has them."""
    game, cards, size = Reference(rules), pack(rules), rules.hand_size
    hands = [[cards.pop() for _ in range(size)] for _ in game.seats]
    game.deal(hands, cards.pop() if rules.turn_up else None, cards, dealer=0)
    game.hands, game.offer = [read(hand) for hand in position["hands"]], read(position["offer"])
    top = read(position.get("stock"))
    named = Counter(card for cards in (*game.hands, game.offer, top) for card in cards)
    game.stock = [*top, *(Counter(pack(rules)) - named).elements()]
    game.to_move, game.turn = 0, position.get("turn", rules.players)
    game.scores = list(position.get("scores", game.scores))
    game.wild_rank = parse_rank(position["wild_rank"]) if rules.turn_up_wild else None
    return game


@pytest.fixture(params=[OnEngine, on_reference], ids=["engine", "reference"])
def table(request):
    """Lays out a game with seat 0 to move."""

    def lay_out(preset, *hands, offer="Tc", options=None, **position):
        rules = Rules.preset(preset, players=len(hands), **(options or {}))
        return request.param(rules, {"hands": list(hands), "offer": offer, **position})

    return lay_out


def played(game, *actions):
    for action in actions:
        game.step(action)
    return game


def throws(game, made=()):
    """Every complete throw that the seat to move can make."""
    legal = game.legal_actions()
    found = {write(made)} if DRAW in legal else set()
    for card in legal & set(range(TAKE)):
        found |= throws(played(copy.deepcopy(game), card), (*made, card))
    return found


def takeable(game):
    game.step(min(game.legal_actions()))
    return write(sorted(action - TAKE for action in game.legal_actions() if TAKE <= action < DRAW))


def swap(thrown, taken):
    return *read(thrown), TAKE + read(taken)[0]


def test_a_strictly_lowest_caller_scores_nothing(table):
    assert played(table("yaniv", "Ah 2c", "4d", "Kd 9s"), CALL).hand_points == [0, 4, 19]


def test_a_tie_fails_the_call_and_the_other_player_deals(table):
    game = played(table("yaniv", "Ah 3c", "4d", "Kd 9s"), CALL)
    assert (game.hand_points, game.next_dealer) == ([34, 4, 19], 1)


def test_exact_totals_fall_once_and_over_200_is_out(table):
    game = played(table("yaniv", "Ah 3c", "4d", "Kd 9s", scores=[66, 196, 182]), CALL)
    assert (game.scores, game.out) == ([50, 100, 201], [False, False, True])


def test_a_player_resting_on_100_who_wins_stays_on_100(table):
    assert played(table("yaniv", "Ah", "4d", scores=[100, 0]), CALL).scores == [100, 4]


def test_only_the_ends_of_a_run_may_be_taken(table):
    assert takeable(table("yaniv", "Kc", "Kd", offer="5h 6h 7h 8h")) == "5h 8h"


def test_only_the_ends_of_a_set_may_be_taken(table):
    assert takeable(table("yaniv", "Kc", "Kd", offer="9c 9h 9s")) == "9c 9s"


def test_a_joker_is_wild_in_a_run_but_makes_no_pair(table):
    assert throws(table("yaniv", "5h 7h Jo", "Kd")) == {"5h", "7h", "Jo", "5h Jo 7h"}


def test_a_joker_must_stand_for_a_rank_that_exists(table):
    assert throws(table("yaniv", "Kh Ah Jo", "Kd")) == {"Kh", "Ah", "Jo", "Jo Kh Ah"}
    assert throws(table("yaniv", "2h 3h Jo", "Kd")) == {"2h", "3h", "Jo", "2h 3h Jo"}


def test_the_ace_is_high_in_yaniv_and_low_in_house(table):
    hand, singles = "Qh Kh Ah 2h 3h", {"Qh", "Kh", "Ah", "2h", "3h"}
    assert throws(table("yaniv", hand, "Kd")) == singles | {"Qh Kh Ah"}
    assert throws(table("house", hand, "Kd")) == singles | {"Ah 2h 3h"}


def test_in_house_the_winner_of_a_failed_call_scores_nothing(table):
    assert played(table("house", "Ah 3c", "4d", "Kd 9s"), CALL).hand_points == [34, 0, 19]


def test_in_nepalese_jacks_are_free_and_only_a_failed_caller_scores(table):
    assert played(table("nepalese", "Jh 4c", "Js Jd 3d", "Kd"), CALL).hand_points == [29, 0, 0]


def test_in_dhumbal_15_may_call_on_the_first_turn_only(table):
    hands = "Ah 2c 3d 4s 5h", "Kd Qs 9c 8c 2h"
    assert played(table("dhumbal", *hands, turn=0), CALL).hand_points == [0, 44]
    assert CALL not in table("dhumbal", *hands).legal_actions()


def test_in_dhumbal_a_tie_goes_to_the_fewest_cards(table):
    assert played(table("dhumbal", "5h", "Ac 3c", "4d"), CALL).hand_points == [25, 4, 0]


def test_in_yellow_lemon_a_set_in_hand_forbids_a_single(table):
    assert throws(table("yellow_lemon", "Kh 4c 4d 9s 2h 7c Jo", "Kd")) == {"4c 4d", "4d 4c"}


def test_in_yellow_lemon_a_call_is_judged_after_the_last_turns(table):
    game = table("yellow_lemon", "9h", "4c Jo", "Kd", offer="5c")
    played(game, CALL, *swap("Jo", "5c"), *swap("Kd", "Jo"))
    assert game.hand_points == [29, 0, 0]


def test_in_least_count_the_wild_rank_is_free_and_a_failed_call_costs_25(table):
    game = table("least_count", "8h 8c 4d", "8s 3c Ah", wild_rank="8")
    assert played(game, CALL).hand_points == [25, 0]


def test_in_least_count_5_may_not_call(table):
    assert CALL not in table("least_count", "5h", "Kd", wild_rank="8").legal_actions()
    assert CALL in table("least_count", "4h", "Kd", wild_rank="8").legal_actions()


def test_in_declare_a_failed_call_costs_twice_the_highest_hand(table):
    game = table("declare", "6h", "Qd 5c Th", "Kd Js 3c Td")
    played(game, CALL, *read("Td"), PASS, *read("Th"), PASS)
    assert game.hand_points == [46, 5, 23]


def test_nobody_takes_from_their_own_throw_after_a_call(table):
    game = played(table("yellow_lemon", "Kh 9c", "2d"), *swap("Kh", "Tc"), PASS, CALL)
    assert takeable(game) == ""


def test_a_joker_may_stand_for_a_card_that_is_held(table):
    assert "5h Jo 7h" in throws(table("yaniv", "5h 6h 7h Jo", "Kd"))


@pytest.mark.parametrize(("thrown", "matches"), [("Jo", True), ("5c", False), ("5c Jo", False)])
def test_a_joker_last_on_offer_is_matched_only_by_jokers(table, thrown, matches):
    options = {"matching_waives_draw": True, "jokers_wild": "runs_and_sets"}
    game = table("yaniv", "5c Jo", "Kd", offer="5h Jo", options=options)
    assert (PASS in played(game, *read(thrown)).legal_actions()) == matches


def test_no_first_turn_call_overrides_the_opening_limit(table):
    game = table("dhumbal", "Ah", "Kd", turn=0, options={"first_turn_call": False})
    assert CALL not in game.legal_actions()


@pytest.mark.parametrize(("turn", "legal"), [(0, {PASS}), (3, {CALL, PASS})])
def test_an_empty_hand_at_the_end_of_turn_call_obeys_the_usual_limits(table, turn, legal):
    game = table("declare", "Th", "Kd", "Ks", turn=turn, options={"end_call": True})
    assert played(game, *read("Th"), PASS).legal_actions() == legal


def test_a_seat_skipped_in_the_last_round_gets_no_later_turn(table):
    game = table("declare", "Qh", "7c 9d", "", offer="7d", options={"sevens": True})
    assert played(game, CALL, *read("7c"), PASS).hand_points[1] == 9


def test_a_drawn_card_of_the_rank_thrown_is_slapped_down(table):
    game = played(table("slapdown", "9c 9h 2d", "Kd", stock="9s"), *read("9c 9h"), DRAW)
    assert (write(game.offer), write(game.hands[0])) == ("9c 9h 9s", "2d")


def test_a_card_taken_from_the_offer_is_never_slapped_down(table):
    game = played(table("slapdown", "9c", "Kd", offer="9s"), *swap("9c", "9s"))
    assert (write(game.offer), write(game.hands[0])) == ("9c", "9s")


RUNS = {"slap_down": "rank_or_run"}
TWO_TO_KING = "2h 3h 4h 5h 6h 7h 8h 9h Th Jh Qh Kh"


@pytest.mark.parametrize(
    ("thrown", "drawn", "options", "offer"),
    [
        ("5h 6h 7h", "4h", {}, "5h 6h 7h"),
        ("5h 6h 7h", "4h", RUNS, "4h 5h 6h 7h"),
        ("5h 6h 7h", "8h", RUNS, "5h 6h 7h 8h"),
        ("5h 6h 7h", "8s", RUNS, "5h 6h 7h"),
        ("5h 6h 7h", "7s", RUNS, "5h 6h 7h"),
        ("5h", "6h", RUNS, "5h"),
        ("Jo 5h 6h", "3h", RUNS, "3h Jo 5h 6h"),
        ("Jo 5h 6h", "4h", RUNS, "Jo 5h 6h"),
        ("5h 6h 7h", "Jo", RUNS, "5h 6h 7h"),
        ("Jh Qh Kh", "Ah", RUNS, "Jh Qh Kh"),
        (TWO_TO_KING, "Ah", RUNS | {"ace": "both"}, f"{TWO_TO_KING} Ah"),
        (f"Ah {TWO_TO_KING}", "Ah", RUNS | {"ace": "both", "decks": 2}, f"Ah {TWO_TO_KING}"),
        ("Jo", "Jo", {}, "Jo"),
        ("9c Jo", "9s", {"jokers_wild": "runs_and_sets"}, "9c Jo 9s"),
        ("9c 9h", "9s", {"max_set": 2}, "9c 9h"),
        ("9c", "9s", {"min_set": 3}, "9c 9s"),
    ],
)
def test_what_a_slap_down_leaves_on_offer(table, thrown, drawn, options, offer):
    game = table("slapdown", thrown, "Kd", stock=drawn, options=options)
    assert write(played(game, *read(thrown), DRAW).offer) == offer


def test_whoever_slaps_their_last_card_must_call(table):
    game = table("slapdown", "9c", "Kd 2d", stock="9s 3c")
    assert played(game, *read("9c"), DRAW, *read("Kd"), DRAW).legal_actions() == {CALL}


def test_a_slapped_seven_makes_the_others_draw(table):
    game = table("slapdown", "7c", "Kd", stock="7s 2c 3c", options={"sevens": True})
    assert write(sorted(played(game, *read("7c"), DRAW).hands[1])) == "2c 3c Kd"


def test_in_slapdown_every_fifty_takes_fifty_off(table):
    game = table("slapdown", "Ah", "4d", "4c", "4h", "4s", scores=[0, 46, 96, 146, 196])
    assert played(game, CALL).scores == [0, 0, 50, 100, 150]


@pytest.mark.parametrize(
    ("preset", "options", "hands", "points"),
    [
        ("house", {"asaf_others": "lowest_zero"}, "6h 4c 4d Kd", [36, 0, 0, 10]),
        ("yaniv", {"asaf_extra": 20}, "5h 4c 5d Kd", [55, 4, 5, 10]),
        ("yaniv", {"asaf_on_tie": False}, "4h 4c Kd", [0, 4, 10]),
        ("yaniv", {"asaf_extra": 20, "asaf_on_tie": False}, "5h 4c 5d Kd", [35, 4, 5, 10]),
        ("yaniv", {"asaf_extra": 20, "asaf_caller": "penalty"}, "5h 4c 5d 2d", [70, 4, 5, 2]),
    ],
)
def test_the_variants_of_asaf(table, preset, options, hands, points):
    assert played(table(preset, *hands.split(), options=options), CALL).hand_points == points


def test_in_a_small_pack_a_run_stays_within_the_ranks(table):
    def runs(hand, ace):
        game = table("yaniv", hand, "2d", offer="3d", options={"ranks": 5, "ace": ace})
        return {throw for throw in throws(game) if " " in throw}

    assert runs("4c 5c Ac Jo", "high") == runs("4c 5c Ac Jo", "both") == {"Jo 4c 5c"}
    assert (runs("Ac 2c 3c", "high"), runs("Ac 2c 3c", "both")) == (set(), {"Ac 2c 3c"})
