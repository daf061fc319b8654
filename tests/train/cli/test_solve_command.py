"""``yaniv solve``."""

import json

import pytest

from support import DATA
from yaniv_agents.solving.result import SolveResult

GAME = ("--rules", "tiny", "--set", "max_turns=1")


def test_it_measures_agents_and_saves_two_that_play(yaniv, tmp_path):
    solution, response = tmp_path / "solution.npz", tmp_path / "response.npz"
    status, out, err = yaniv(
        "solve", "greedy", *GAME, "--out", solution, "--response", response, "--json"
    )
    found = json.loads(out)
    assert (status, "endings" in err) == (0, True)
    assert found["exploitability"] < 1e-5 < found["agents"][0]["exploitability"]
    assert json.loads((DATA / "solve_v1.json").read_text("utf-8")).keys() <= found.keys()
    _, out, _ = yaniv("solve", solution, response, *GAME, "--json")
    again, responding = (each["exploitability"] for each in json.loads(out)["agents"])
    assert again < 1e-5 < responding


def test_the_first_version_opens_and_says_what_is_an_estimate():
    text = " ".join(str(SolveResult.load(DATA / "solve_v1.json")).split())
    assert "+1.4634 points to the first mover" in text
    assert "greedy 1.081614" in text
    assert "uses chance and gives no probabilities" in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--rules", "yaniv"], "too large"),
        (["gredy"], "did you mean 'greedy'"),
        (["--response", "a.npz"], "name one"),
        (["greedy", "--response", "a.npz", "--out", "./a.npz"], "same file"),
        (["--out", DATA / "solve_v1.json"], "exists already"),
        (["greedy", "--samples", "1"], "samples"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(yaniv, arguments, words):
    status, out, err = yaniv("solve", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
