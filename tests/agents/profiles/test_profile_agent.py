"""A saved profile as an agent: its model, its doubt and its file."""

import json

import numpy as np
import pytest

from support import DATA
from yaniv_agents import call_log, make_agent
from yaniv_agents.calls.guide_file import published_guide
from yaniv_agents.calls.profile import PARAMETERS, Profile, ProfileSpec, features
from yaniv_agents.calls.profile_file import load_profile, profile_data, profile_text, read_profile
from yaniv_agents.profiles.caution import cautious_opponent
from yaniv_env import Engine, Rules
from yaniv_env.errors import AgentError
from yaniv_env.provenance import spec_digest

SHARP = {"softness": 0.001, "highest_rate": 1, "threshold": 3}


def profile(rules=None, **values):
    given = dict.fromkeys(PARAMETERS, 0) | SHARP | values
    columns = np.broadcast_arrays(*(np.atleast_1d(each).astype(float) for each in given.values()))
    return Profile("Dana", rules or Rules(), 30, "greedy", dict(zip(given, columns, strict=True)))


def view_of(other="Kd 9s 8c 2d", **position):
    engine = Engine()
    engine.set_position({"hands": ["Ah 3c", other], "offer": "9c", "turn": 8} | position)
    return engine.view()


@pytest.mark.parametrize(
    ("parameter", "position"),
    [
        ("one_card", {"other": "Kd"}),
        ("few_cards", {"other": "Kd"}),
        ("looks_low", {"known": ["", "2d"]}),
        ("looks_high", {"known": ["", "Kd"]}),
        ("ahead", {"scores": [0, 30]}),
        ("behind", {"scores": [30, 0]}),
        ("asaf_puts_out", {"scores": [167, 160]}),
        ("asaf_lands_exactly", {"scores": [166, 160]}),
        ("opponent_near_mark", {"scores": [70, 70]}),
        ("late", {"turn": 10}),
        ("risky", {"other": "2d", "known": ["", "2d"]}),
    ],
)
def test_each_shift_moves_the_threshold_only_in_its_own_situation(parameter, position):
    rule = profile(late_round=6, risky_above=0.9, **{parameter: 1})
    assert (rule(view_of()).item(), rule(view_of(**position)).item()) == (0, 1)


def test_the_rates_are_those_of_the_documented_formula():
    soft = {"softness": 2, "threshold": 4.5, "highest_rate": 0.9, "lowest_rate": 0.1}
    due = 0.1 + 0.8 / (1 + np.exp(-0.5))
    rates = profile(**soft, trap_rate=0.25, trap_total=[3, 4])
    assert rates.with_styles([0])(view_of()) == pytest.approx(due)
    assert rates.with_styles([1])(view_of()) == pytest.approx(0.75 * due)


def test_players_who_are_out_count_for_nothing():
    engine = Engine(Rules(players=3))
    engine.set_position({"hands": ["Ah", None, "Kd 9s"], "offer": "9c", "scores": [50, 201, 10]})
    seen = features(engine.view())
    assert [seen[name].item() for name in ("behind", "one_card", "opponent_near_mark")] == [1, 0, 0]


def test_a_deal_draws_one_style_for_all_its_hands_seats_and_copies():
    rules = Rules(hand_size=2, max_hands=3, max_turns=6)
    mixed = ProfileSpec(profile(rules, threshold=[-5, 9]))
    # With waiting, the agent is asked in copies of the table.
    log = call_log(mixed, "greedy", rules=rules, matches=80, waiting=True, gain=False, workers=1)
    by_deal = log.groupby("deal")
    assert set(by_deal.called.mean()) == {0, 1}
    assert 0.35 < by_deal.called.mean().mean() < 0.65
    assert min(by_deal.seat.nunique().max(), by_deal.hand_number.nunique().max()) > 1


@pytest.mark.parametrize("persistence", [0, 0.5, 1])
def test_a_persistent_style_keeps_to_one_decision_for_a_hand_and_no_longer(persistence):
    rules = Rules(hand_size=2, call_limit=20, max_hands=3, max_turns=24)
    coin = ProfileSpec(profile(rules, threshold=99, highest_rate=0.5, persistence=persistence))
    log = call_log(coin, "greedy:threshold=0", rules=rules, matches=100, waiting=True, workers=1)
    by_hand = log.groupby(["game", "hand_number"]).called.agg(["first", "nunique", "size"])
    long_hands = by_hand[by_hand["size"] >= 8]
    assert (long_hands["nunique"] == 1).mean() == pytest.approx(persistence, abs=0.08)
    assert by_hand["first"].mean() == pytest.approx(0.5, abs=0.08)
    assert (by_hand["first"].groupby("game").nunique() == 2).mean() > 0.5


def test_the_opponent_for_fitting_is_persistent_and_sometimes_follows_the_advice():
    engine = Engine(tables=1300)
    engine.set_position({"hands": ["Ah", "Kd 9s 8c 2d Qh"], "offer": "9c", "turn": 2})
    view, guide = engine.view(), published_guide(Rules())

    def rates(**values):
        return make_agent(cautious_opponent(profile(**values), guide)).rule(view)

    assert guide(view).all()
    assert rates(threshold=-5).mean() == pytest.approx(1 / 13, abs=0.02)
    assert set(rates(highest_rate=0.5)) == {0, 1}


def test_the_folder_is_an_agent_at_any_table_of_its_game(tmp_path):
    saved = profile(threshold=[1.25, -2e-05])
    (tmp_path / "profile.json").write_text(profile_text(profile_data(saved)))
    agent, digest = make_agent(str(tmp_path), Rules(players=5)), spec_digest(tmp_path)
    assert profile_data(agent.rule) == profile_data(saved)
    assert "Dana is a profile fitted to 30 hands" in agent.caveat
    with pytest.raises(AgentError, match="from games with call_limit=5, not call_limit=7"):
        make_agent(tmp_path / "profile.json", Rules(call_limit=7))
    with pytest.raises(AgentError, match="give no temperature"):
        make_agent(f"{tmp_path}:temperature=1")
    (tmp_path / "profile.json").write_text(profile_text(profile_data(profile())))
    assert spec_digest(tmp_path) != digest


@pytest.mark.parametrize(
    ("change", "styles", "cause"),
    [
        ({"card_play": "py:os:system"}, {}, "card_play: it should be 'greedy'"),
        ({"version": 3}, {}, "upgrade yaniv-env"),
        ({"format": "yaniv-chart"}, {}, "not a yaniv-profile file"),
        ({"rules": {"preset": "rules.toml"}}, {}, "no preset"),
        ({"styles": {}}, None, "threshold is missing"),
        ({}, {"late": [1, 2]}, "late needs as many numbers"),
        ({}, {"softness": [0]}, "each softness must be from"),
        ({}, {"trap_rate": [1.5]}, "each trap_rate must be from 0 to 1"),
        ({}, {"persistence": [-0.5]}, "each persistence must be from 0 to 1"),
        ({"version": 1, "styles": []}, None, "styles: "),
        ({}, {"treshold": [1]}, "did you mean 'threshold'"),
        ({}, {"threshold": []}, "at least 1 item"),
    ],
)
def test_a_damaged_file_is_refused_by_name(change, styles, cause, tmp_path):
    data = profile_data(profile())
    data["styles"] |= styles or {}
    (tmp_path / "profile.json").write_text(json.dumps(data | change))
    with pytest.raises(AgentError, match=f"profile.json: .*{cause}"):
        make_agent(tmp_path)


def test_a_file_may_be_typed_loosely():
    data = profile_data(profile())
    typed = data | {
        "hands": 30.0,
        "card_play": "Greedy ",
        "styles": data["styles"] | {"late": ["0"]},
    }
    assert profile_data(read_profile(typed)) == data


def test_version_1_opens_whole_and_still_decides_each_chance_afresh():
    sample = DATA / "profile_v1.json"
    saved, opened = json.loads(sample.read_text("utf-8")), profile_data(load_profile(sample))
    assert set(opened["styles"].pop("persistence")) == {0}
    assert opened == saved | {"version": 2}


def test_version_2_opens_whole():
    sample = DATA / "profile_v2.json"
    assert profile_data(load_profile(sample)) == json.loads(sample.read_text("utf-8"))
