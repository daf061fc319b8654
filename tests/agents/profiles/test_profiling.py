"""``profile_player`` and ``yaniv profile``, from records to the folder of results."""

import functools
import io
import json
import shlex

import pandas as pd
import pytest

from support import DATA
from support.recorded import careless_game, scripted
from yaniv_agents import make_agent, play
from yaniv_agents.profiles import PlayerProfile, fitting, profile_player, sampling
from yaniv_env import Engine, Rules, YanivError
from yaniv_env.record import Recorder

HOSTILE = '=<script>alert("x")</script>\x1b[31m'
QUICK = {"player": "dana", "agent": "greedy", "hands": 600, "workers": 1}


@functools.cache
def eager_hands(count=24, rules=None):
    """Hands in which Dana, who changes seats, calls at every chance."""
    rules = rules or Rules()
    agents = {"Dana": make_agent("greedy"), "Ben": make_agent("greedy:threshold=2")}
    records = []
    for seed in range(count):
        names = ["Dana", *["Ben"] * (rules.players - 1)][:: -1 if seed % 2 else 1]
        recorder = Recorder(Engine(rules, seed=seed, episode="hand"), players=names)
        while not (table := recorder.engine).done[0]:
            recorder.step(agents[names[table.to_move[0]]].act(table.view(), table.action_mask()))
        records.append(recorder.record())
    return records


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    monkeypatch.setattr(fitting, "_MOVES_A_STAGE", 4)
    monkeypatch.setitem(sampling._PILOT_GAMES, "hand", 32)


@pytest.mark.slow
def test_the_reply_to_an_eager_caller_gains_what_it_says(tmp_path):
    result = profile_player(eager_hands(), out=tmp_path, **QUICK | {"hands": 1600})
    assert (result.player, result.hands, result.card_play) == ("Dana", 24, "greedy")
    assert (result.too_few_hands, result.episode, result.plays_to_score) == (False, "hand", None)
    assert result.gain.low > 0
    assert result.worst_check.gain.mean < 0
    text = str(result).replace("\n", " ")
    assert result.worst_check.opponent in text
    assert "The general advice" in text

    def margins(agent, opponent):
        settings = {"seating": "alternate", "sample": "profile fresh", "workers": 1}
        games = play(agent, opponent, names=["own"], hands=result.checks[0].games, **settings)
        return games.query("agent == 'own'").margin.mean()

    advice = margins(f"greedy:guide={tmp_path / 'general-advice.json'}", result.as_agent())
    assert margins(f"greedy:reply={tmp_path}", tmp_path) - advice == pytest.approx(result.gain.mean)
    assert PlayerProfile.load(tmp_path).to_json() == result.to_json()
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["mean"].tolist() == pytest.approx(result.to_frame()["mean"].tolist(), nan_ok=True)
    assert all(line in (tmp_path / "report.html").read_text("utf-8") for line in result.lines)


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setitem(sampling._SEATS_IN_A_PART, "hand", 400)
    run = functools.partial(profile_player, eager_hands(), confirm=False, **QUICK)

    def interrupt(done, planned):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path, progress=interrupt)
    with pytest.raises(YanivError, match="other records"):
        profile_player(eager_hands()[1:], out=tmp_path, **QUICK)
    whole, played, job = run(), [], sampling._Job.__call__
    monkeypatch.setattr(
        sampling._Job, "__call__", lambda self, part: played.append(part) or job(self, part)
    )
    assert run(out=tmp_path).to_json() == whole.to_json()
    assert (len(played), whole.gain, len(whole.lines) > 0) == (1, None, True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:champion was not trained")
def test_a_reply_can_be_for_matches_at_another_table():
    rules = Rules(hand_size=2, max_hands=2, max_turns=8)
    table = {"players": 3, "others": "greedy", "episode": "match", "confirm": False}
    result = profile_player(eager_hands(rules=rules), **QUICK | table | {"hands": 100})
    text = str(result).replace("\n", " ")
    assert result.as_rule().rules == rules.replace(players=3)
    assert "was made for other rules" in text
    assert "matches of yaniv for 3 players" in text
    assert "Dana plays next after you, and the rest play like greedy." in text


def test_too_few_hands_give_the_general_advice_and_names_stay_text(yaniv, tmp_path):
    position = {"hands": ["Ah 2c", "Kd 9s"], "offer": "5h", "scores": [20, 0]}
    scripted(position, "call", players=[HOSTILE, "Ben"]).save(tmp_path / "a.jsonl")
    names = ["Cy", HOSTILE.upper(), "Ben"]
    careless_game(Rules(players=3), players=names, steps=20).save(tmp_path / "b.jsonl")
    out = tmp_path / "my profile"
    status, text, _ = yaniv("profile", tmp_path, "--player", HOSTILE, "--out", out, "--workers=1")
    assert (status, "\x1b" in text) == (0, False)
    assert "too few hands for a reply" in text
    assert "The general advice" in text
    page = (out / "report.html").read_text("utf-8")
    assert ("too few hands for a reply" in page, "made for other rules" in page) == (True, False)
    assert ("<script" in page, "&lt;script" in page) == (False, True)
    assert pd.read_csv(io.StringIO((out / "results.csv").read_text())).player[0].startswith("'=<")
    saved = json.loads((out / "results.json").read_text())
    assert (saved["hands"], saved["rules"]["players"], saved["reply"]["lines"]) == (2, 3, [])
    (spec,) = shlex.split(text.splitlines()[-1].removeprefix("The profile as an agent: "))
    assert len(play(spec, f"greedy:reply={spec}", players=3, hands=6, workers=1)) == 18


@pytest.mark.parametrize(
    ("others", "change", "cause"),
    [
        ([], {"player": "Dan"}, "no record has a player 'Dan': their players are 'Dana', 'Ben'"),
        ([careless_game(Rules.preset("dhumbal"), steps=0)], {}, "different rules"),
        ([careless_game(Rules(), players=["Cy", "Di"], steps=0)], {"player": "cy"}, "has no turn"),
        ([], {"others": "greedy"}, "no other seats"),
        ([], {"players": 9}, "players"),
        ([], {"episode": "game"}, "episode"),
        ([], {"hands": 0}, "hands"),
        ([], {"agent": "nobody"}, "no agent"),
        ([], {"guide": "missing.json"}, "missing.json"),
    ],
)
def test_bad_input_is_refused_before_the_folder_is_made(others, change, cause, tmp_path):
    with pytest.raises(YanivError, match=cause):
        profile_player(eager_hands()[0], *others, out=tmp_path / "out", **QUICK | change)
    assert not (tmp_path / "out").exists()


def test_records_of_different_rules_are_named_by_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for limit in (5, 7):
        (tmp_path / f"limit{limit}").mkdir()
        careless_game(Rules(call_limit=limit), steps=0).save(f"limit{limit}/a.jsonl")
    with pytest.raises(YanivError, match=r"'limit5.+a\.jsonl' has .* as in 'limit7.+a\.jsonl'"):
        profile_player("limit5", "limit7", **QUICK)


def test_version_1_opens_whole():
    sample = DATA / "profile_report_v1.json"
    result, saved = PlayerProfile.load(sample), json.loads(sample.read_text("utf-8"))
    assert all(result.to_json()[key] == saved[key] for key in saved.keys() - {"rules"})
    assert result.lines[0] in result.to_html()
    lowering = result.model_copy(update={"lines": ["In every other case, take 20 off the risk."]})
    assert ("even to below 0" in lowering.to_html(), "A round" in str(lowering)) == (True, False)
    assert len(make_agent(result.as_agent()).rule) == len(saved["profile"]["styles"]["threshold"])
