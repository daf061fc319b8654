"""A reply: its lines, its file, and fitting it to a sample."""

import json

import numpy as np
import pytest

from support import DATA
from yaniv_agents import make_agent, play, with_calls
from yaniv_agents.calls.guide_file import published_guide
from yaniv_agents.calls.reply import FACTS, FAR, Condition, Line, Reply, decide, facts
from yaniv_agents.calls.reply_file import read_reply, reply_data
from yaniv_agents.experiment.runner import Runner
from yaniv_agents.profiles.replying import fit_lines
from yaniv_agents.profiles.sampling import Chances, Sampler
from yaniv_env import Engine, Rules, YanivError

LOW = Condition("total", "at_most", 2)
LINES = (
    Line((LOW, Condition("round", "at_least", 4), Condition("round", "at_most", 9)), "play on"),
    Line((Condition("took", "at_most", 0), Condition("their_cards", "at_least", 2)), -20),
    Line((LOW,), "call"),
    Line((), 10),
)


def test_the_facts_are_about_the_next_opponent_with_the_fewest_cards():
    engine = Engine(Rules(players=4))
    position = {"hands": ["Ah 3c", "Kd 9s 8c", None, "2d 4d"], "offer": "5h 6h 7h", "turn": 7}
    recent = [[], [], [], [{"throw": "5h 6h 7h", "draw": "offer"}]]
    more = {"known": ["", "", "", "2d"], "scores": [171, 0, 201, 88], "recent": recent}
    engine.set_position(position | more)
    found = {name: values.item() for name, values in facts(engine.view()).items()}
    assert found == dict(zip(FACTS, [4, 2, 3, 5, 2, 1, 7, 1, 0, 1, 29, 112, 12], strict=True))
    first_turn = facts(Engine(Rules.preset("declare")).view())
    assert {first_turn[name].item() for name in ("offer", "their_throw", "their_gap")} == {FAR}


def test_the_first_line_that_applies_decides_as_it_is_worded():
    assert list(map(str, LINES)) == [
        "If your total is 2 or less and it is round 4 to 9, play on.",
        "If they hold 2 or more cards and they did not just take from the offer, "
        "take 20 off the risk.",
        "If your total is 2 or less, call.",
        "In every other case, add 10 to the risk.",
    ]
    rows = {
        "total": [2, 2, 2, 2, 3, 3],
        "round": [4, 10, 10, 3, 5, 5],
        "took": [0, 0, 0, 1, 1, 1],
        "their_cards": [2] * 6,
        "slack": [20, -19, -20, -70, 11, 10],
    }
    calls = decide(LINES, {name: np.array(values) for name, values in rows.items()})
    assert calls.tolist() == [False, True, False, True, True, False]


@pytest.mark.parametrize("lines", [(), LINES])
def test_a_sample_scores_a_reply_exactly_as_its_file_plays(lines, tmp_path):
    rules, guide = Rules(), published_guide(Rules())
    reply = Reply("Dana", rules, guide, lines)
    (tmp_path / "reply.json").write_text(json.dumps(reply_data(reply)))
    with Runner(1) as runner:
        sampler = Sampler("greedy", None, guide, rules, "hand", 0)
        (sample,) = sampler.play(runner, "test", {"Dana": ("lookahead", 120)}).values()
    settings = {"hands": 120, "seating": "alternate", "sample": "profile test", "workers": 1}
    replying, never = (
        play(agent, "lookahead", names=["own"], **settings).query("agent == 'own'").margin.values
        for agent in (f"greedy:reply={tmp_path}", with_calls("greedy", lambda view: False))
    )
    assert (replying != never).sum() > 10
    assert np.array_equal(sample.by_game(decide(lines, sample.columns)), replying - never)
    assert lines or np.array_equal(reply(view := Engine(rules, 50).view()), guide(view))


def made_up(value_of, hands=3000):
    """Two chances in each hand, at which the general advice always calls."""
    generator, rows = np.random.default_rng(0), 2 * hands
    columns = {name: generator.integers(0, 6, rows) for name in FACTS}
    columns |= {"slack": np.full(rows, 50.0)}
    columns |= {"game": np.arange(rows) // 2, "hand": np.arange(rows) // 2}
    columns["value"] = value_of(columns) + generator.normal(0, 5, rows)
    return Chances(columns, "hand", hands)


def test_the_fit_finds_a_planted_exception_and_nothing_in_noise():
    sample = made_up(lambda seen: np.where((seen["total"] <= 2) & (seen["offer"] >= 3), -5, 5))
    assert fit_lines(sample) == [Line((Condition("offer", "at_least", 3), LOW), "play on")]
    assert fit_lines(made_up(lambda seen: 5)) == []
    assert fit_lines(made_up(lambda seen: 5, hands=0)) == []


def test_no_line_asks_about_the_rounds_of_a_long_stand_off():
    def value_of(seen):
        seen["round"] = 1 + np.arange(len(seen["round"])) % 100
        return np.where(seen["round"] > 60, -20, 5)

    (line,) = fit_lines(made_up(value_of))
    assert str(line) == "If it is round 20 or later, play on."


def test_an_advantage_is_against_the_next_call_in_the_same_hand():
    columns = {"hand": np.array([1, 1, 1, 1, 2, 2]), "value": np.array([1.0, 2, 4, 8, 16, 32])}
    rows, gains = Chances(columns, "hand", 2).advantages(np.array([0, 1, 0, 1, 0, 0], bool))
    assert (rows.tolist(), gains.tolist()) == ([0, 1, 4, 5], [-1, -6, 16, 32])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lines": [{"when": {"totl": {}}, "then": 5}]}, "did you mean 'total'"),
        ({"lines": [{"when": {"total": {"below": 1}}, "then": 5}]}, "'at_least' or 'at_most'"),
        ({"lines": [{"when": {}, "then": True}]}, 'write "call", "play on" or a number'),
        ({"rules": {"players": 3}}, "was made for players=3, not players=2"),
        ({"guide": {}}, "not a yaniv-guide file"),
        ({"version": 2}, "upgrade yaniv-env"),
    ],
)
def test_a_wrong_file_is_refused_by_name(change, cause, tmp_path):
    data = reply_data(Reply("Dana", Rules(), published_guide(Rules()), LINES))
    (tmp_path / "reply.json").write_text(json.dumps(data | change))
    with pytest.raises(YanivError, match=cause):
        make_agent(f"greedy:reply={tmp_path}")


def test_lines_may_be_typed_loosely():
    data = reply_data(Reply("Dana", Rules(), published_guide(Rules()), ()))
    lines = [{"When": {"Total": {"AT_MOST": "2"}}, "then": " Call"}, {"when": {}, "then": "+10"}]
    assert read_reply(data | {"lines": lines}).lines == LINES[2:]


def test_version_1_opens_whole():
    saved = json.loads((DATA / "reply_v1.json").read_text("utf-8"))
    again = reply_data(read_reply(saved))
    assert saved["lines"]
    assert all(again[key] == saved[key] for key in ("player", "rules", "lines"))
