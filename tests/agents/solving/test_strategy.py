"""A solution as a file and as an agent."""

import json

import numpy as np
import pytest

from support import DATA
from yaniv_agents import Solution, arena, exploitability, make_agent, solve
from yaniv_env import Engine, Memories, Rules, YanivError

SAMPLE = DATA / "strategy_v1.npz"
RULES = Rules.preset("tiny", ranks=3, slap_down="rank", max_turns=1, end_call=True)


def rewritten(path, **changes):
    with np.load(SAMPLE) as arrays, path.open("wb") as file:
        np.savez(file, **{**arrays, **changes})
    return path


def test_the_first_version_plays_as_it_did():
    saved = Solution.load(SAMPLE)
    assert saved.rules == RULES
    found = exploitability(SAMPLE, RULES).exploitability
    assert found == pytest.approx(saved.exploitability, abs=1e-7)


def test_a_saved_solution_plays_hands_and_matches_under_any_name(tmp_path):
    solution = solve(RULES, iterations=20)
    path = solution.save(tmp_path / "mine")
    assert arena(path, "random", rules=RULES, hands=400, workers=1).margin.low > 0
    short = RULES.replace(score_limit=20)
    assert arena(f"{path}:threshold=2", "random", rules=short, matches=4, workers=1).turns
    with pytest.raises(YanivError, match="exists already"):
        solution.save(path)


def test_other_rules_and_a_hand_under_way_are_refused():
    with pytest.raises(YanivError, match="solved for call_limit=3, not call_limit=2"):
        make_agent(SAMPLE, RULES.replace(call_limit=2))
    with pytest.raises(YanivError, match="no temperature"):
        make_agent(f"{SAMPLE}:temperature=1", RULES)
    agent, engine = make_agent(SAMPLE, RULES), Engine(RULES)
    engine.set_position({"hands": ["Ac 2c", "2c 3c"], "offer": "3c"})
    with pytest.raises(YanivError, match="from the deal"):
        Memories(engine, [agent]).act(agent)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:2000] + bytes(512) + data[2512:],
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage(SAMPLE.read_bytes()))
    with pytest.raises(YanivError, match="damaged"):
        make_agent(tmp_path / "bad.npz", RULES)


def test_a_later_version_pickles_and_arrays_that_disagree_are_refused(tmp_path):
    later = json.dumps({"format": "yaniv-strategy", "version": 2}).encode()
    for changes, words in [
        ({"strategy": np.frombuffer(later, np.uint8)}, "version 2"),
        ({"keys": np.array([print], object)}, "damaged"),
        ({"moves": np.zeros(3, np.int32)}, "do not agree"),
    ]:
        with pytest.raises(YanivError, match=words):
            make_agent(rewritten(tmp_path / "odd.npz", **changes), RULES)
