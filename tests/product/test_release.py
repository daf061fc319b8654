"""Programs keep working: today's code against what ``support/release.py`` recorded of a release."""

import inspect
import json
import re

import gymnasium
import pytest

from support import DATA, release
from yaniv_agents import make_agent
from yaniv_agents.calls.chart import TabularPolicy
from yaniv_env import yaniv_v0

RELEASE = DATA / "release_0.1.0"
NAMES, CALLS, FLAGS, GAMES, RUNS = (
    json.loads((RELEASE / f"{name}.json").read_text(encoding="utf-8"))
    for name in ("names", "calls", "flags", "games", "runs")
)
CORRECTED = {"sweep": {"/tables/0/confirmed": False}}
"""Wrong results of the release. It confirmed a threshold with which every other one tied."""
END_OF_A_RATE = re.compile(r"(_rate|_won|/share)/(low|high)$")


@pytest.mark.parametrize("module", sorted({name.partition(":")[0] for name in NAMES}))
def test_every_name_imports_and_takes_its_parameters(module):
    for name in (name for name in NAMES if name.startswith(f"{module}:")):
        found = release.find(name)
        if NAMES[name] is not None:
            each = inspect.signature(found).parameters.values()
            taken = ["*" if "VAR" in one.kind.name else one.name for one in each]
            assert set(NAMES[name]) <= set(taken), name
            assert NAMES[name].count("*") <= taken.count("*"), name
            old = CALLS.get(name, {"positional": [], "required": []})
            new = release.calling(name)
            assert new["positional"][: len(old["positional"])] == old["positional"], name
            assert set(new["required"]) <= set(old["required"]), name


@pytest.mark.parametrize(
    ("make", "members"),
    [
        (yaniv_v0.env, "rules possible_agents state_space"),
        (
            lambda: gymnasium.make("yaniv_env:Yaniv-v0"),
            "rules action_masks view position record set_opponents",
        ),
        (
            lambda: gymnasium.make_vec("yaniv_env:Yaniv-v0", 2),
            "rules action_masks view call set_opponents",
        ),
        (lambda: make_agent("champion"), "act asaf_risk expected_ranks"),
    ],
)
def test_the_members_that_the_manual_shows_stay(make, members):
    assert set(members.split()) <= set(dir(make()))


@pytest.mark.parametrize("program", FLAGS)
def test_every_flag_stays(program):
    assert set(FLAGS[program]) <= set(release.flags(program))


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.slow
def test_a_seeded_game_gives_the_same_observations_and_rewards(game):
    assert release.digest(game) == GAMES[game]


def leaves(data, path=""):
    """Nested JSON as one flat mapping."""
    if not isinstance(data, dict | list):
        return {path: data}
    entries = data.items() if isinstance(data, dict) else enumerate(data)
    return {at: leaf for key, each in entries for at, leaf in leaves(each, f"{path}/{key}").items()}


@pytest.mark.parametrize("name", RUNS)
def test_a_seeded_study_gives_the_same_result(name, monkeypatch):
    # Its thin cells called into a certain Asaf. With that put back, every figure must agree.
    monkeypatch.setattr(
        "yaniv_agents.thresholds.fitting.fallback_policy", TabularPolicy.of_threshold
    )
    expected, found = leaves(RUNS[name]) | CORRECTED.get(name, {}), leaves(release.run(name))
    expected.pop("/version", None)  # A format gets a new version when it gains a field.
    # Its charts counted every turn of a stand-off in their risks.
    expected = {path: value for path, value in expected.items() if "/asaf_risk/" not in path}
    # Its rates had needlessly wide intervals. The rates themselves must agree.
    expected = {path: value for path, value in expected.items() if not END_OF_A_RATE.search(path)}
    # An old scipy's t quantile differs in its eleventh digit, and some ends are in the hundreds.
    assert {path: found[path] for path in expected} == pytest.approx(expected, abs=2e-8)
