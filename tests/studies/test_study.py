"""The study behind docs/when-to-call.md, at a tiny scale."""

import shutil

import numpy as np
import pytest

from studies.when_to_call import page, parts, plan
from studies.when_to_call.__main__ import main, results
from studies.when_to_call.findings import HandFindings, _sample
from studies.when_to_call.parts import MatchScore, find_chances, play_at_scores, seated
from studies.when_to_call.thumbs import by_thumb
from yaniv_agents import make_agent
from yaniv_agents.calling.choices import MEASURES
from yaniv_agents.calling.sample import Sample
from yaniv_agents.calling.study import Job
from yaniv_agents.chart.policy import Caller
from yaniv_agents.chart.situations import KNOWN, SITUATION, situations
from yaniv_agents.jobs.play import play
from yaniv_env import Rules
from yaniv_env.actions import CALL
from yaniv_env.errors import AgentError
from yaniv_env.seeds import table_seeds


@pytest.mark.parametrize(
    ("agent", "preset", "players", "highest"),
    [
        ("greedy", "yaniv", 2, 5),
        ("counter", "yaniv", 4, 5),
        ("lookahead", "dhumbal", 3, 15),
        ("counter", "yellow_lemon", 3, 9),
        ("counter", "least_count", 2, 4),
        ("counter", "declare", 3, 6),
    ],
)
def test_one_play_of_a_deal_gives_what_the_sweep_finds_seat_by_seat(
    agent, preset, players, highest, monkeypatch
):
    rules = Rules.preset(preset, players=players)
    job = Job(agent, None, rules, range(highest + 1), MEASURES["margin"], seed=0)
    (part,) = job.parts("chart", 0, 40)
    monkeypatch.setattr(parts.Hands, "seeds", lambda *_: job.seeds(part))
    whole = _sample(parts.Hands(parts.Table(agent, rules), False, deals=40).play())
    endings = job(part)["endings"]
    sided = Sample(endings, endings["margin"][:, None], MEASURES["margin"], players)
    found = [[each.scores(each.up_to(k)) for k in (0, 2, highest)] for each in (whole, sided)]
    assert np.any(found)
    np.testing.assert_allclose(*found, atol=1e-9)


@pytest.mark.parametrize(
    ("cards", "known", "turn", "players", "highest"),
    [
        (1, "nothing", 6, 4, 1),
        (2, "nothing", 6, 4, 3),
        (3, "nothing", 6, 4, 5),
        (2, "high", 6, 4, 5),
        (2, "low", 6, 4, 1),
        (2, "nothing", 7, 4, 1),
        (2, "nothing", 7, 2, 3),
        (1, "low", 7, 4, 0),
    ],
)
def test_the_rules_of_thumb_are_those_on_the_page(cards, known, turn, players, highest):
    seen = np.array([(total, turn, cards, KNOWN.index(known), 0) for total in range(9)], SITUATION)
    assert np.flatnonzero(by_thumb(3, players)(seen)).tolist() == list(range(highest + 1))


def test_the_gain_of_the_rules_is_what_they_gain_in_real_play_on_the_fresh_deals():
    rules, deals = Rules(players=3), 200
    table = parts.Table("greedy", rules)
    endings = [parts.Hands(table, fresh, deals=deals).play() for fresh in (False, True)]
    greedy, seeds = table.player(), table_seeds(parts.SEED, "study fresh", deals)
    agents = [greedy, Caller(greedy, lambda view: by_thumb(3, 3)(situations(view)))]
    margins = [
        play(agents, np.eye(3, dtype=int)[seat], rules, seeds).margins[:, seat] for seat in range(3)
    ]
    found = HandFindings(table, *endings, charted=False)
    assert found.thumbs.mean == pytest.approx(np.mean(margins))
    assert found.thumbs.mean != 0


def test_a_standing_can_make_every_failed_call_land_on_100():
    rules = Rules()
    chances = find_chances(make_agent("greedy", rules), rules, table_seeds(0, "test", 200))
    engine = seated(chances, rules, [MatchScore(100, 20, after_asaf=True)])
    callers = engine.to_move
    result = engine.step(np.full(len(engine), CALL))
    assert set(result.scores[np.arange(len(engine)), callers][result.asaf]) == {50}


def test_a_call_is_worth_more_when_it_puts_the_opponent_out_than_when_asaf_puts_you_out():
    rules = Rules()
    standings = [MatchScore(150, 199), MatchScore(175, 170)]
    seeds = table_seeds(0, "test", 2000)
    found = play_at_scores(make_agent("counter", rules), rules, seeds, standings)
    ahead, exposed = found["gain"][~found["safe"]].mean(axis=0)
    assert ahead > exposed
    assert exposed < 0 < found["gain"][found["safe"]].mean()


def test_a_part_made_with_other_weights_is_not_reused(tmp_path, monkeypatch):
    weights = tmp_path / "weights"
    shutil.copy(parts.champion_file(Rules()), weights)
    monkeypatch.setattr(parts, "champion_file", lambda *_: weights)
    monkeypatch.setattr(parts, "make_agent", lambda _, *more: make_agent("greedy", *more))

    def files_after(table):
        list(results([parts.Hands(table, False, deals=4)], tmp_path / "parts", 1))
        return len(list(tmp_path.rglob("*.npz")))

    before = parts.Table(parts.CHAMPION, Rules())
    assert files_after(before) == files_after(parts.Table(parts.CHAMPION, Rules())) == 1
    weights.write_bytes(b"other")
    assert files_after(parts.Table(parts.CHAMPION, Rules())) == 2
    with pytest.raises(AgentError, match="weights changed"):
        before.player()


def test_a_tiny_run_writes_the_page_and_a_second_one_plays_nothing(tmp_path, monkeypatch, capsys):
    # A few tables at a time are slow to play, so the hands and matches are cut short.
    def short(setting, whole=plan._table):
        rules = whole(setting).rules
        return parts.Table(
            "greedy", Rules(**{**rules.model_dump(), "max_turns": 12, "max_hands": 2})
        )

    monkeypatch.setattr(plan, "_table", short)
    arguments = ["--scale=0.003", "--workers=1", f"--out={tmp_path}", f"--parts={tmp_path}/parts"]
    assert main(arguments) == 0
    written = tmp_path / "when-to-call.md"
    text = written.read_text(encoding="utf-8")
    assert all(f"| {game} |" in text for game in (*plan.OPTIONS, *plan.SIBLINGS))
    assert len(list((tmp_path / "images").glob("*.png"))) == text.count("](images/") == 2
    # So few deals cannot bear the prose out, and the page must say so.
    assert page.UNSUPPORTED in text
    assert "not shown by this run" in capsys.readouterr().err

    written.unlink()
    monkeypatch.setattr(parts.Table, "player", None)
    assert main(arguments) == 0
    assert written.read_text(encoding="utf-8") == text


def test_the_published_page_has_no_claim_that_its_figures_do_not_show(request):
    text = (request.config.rootpath / "docs" / "when-to-call.md").read_text(encoding="utf-8")
    assert page.UNSUPPORTED.strip() not in text


@pytest.mark.parametrize("flag", ["--scale=0", "--scale=nan", "--scale=1e9", "--workers=0"])
def test_a_mistake_is_one_line(flag, tmp_path, capsys):
    assert main([flag, f"--out={tmp_path}", f"--parts={tmp_path}/parts"]) == 2
    assert capsys.readouterr().err.count("\n") == 1
