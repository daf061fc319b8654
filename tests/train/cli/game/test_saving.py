"""Leaving, resuming, and the flags."""

import signal
import sys
from pathlib import Path

import pytest

from yaniv_env import Recall
from yaniv_env.io.files import FileError
from yaniv_env.record import GameRecord

TABLE = ["7h 7s Kd", "Qc Js 9d 8h"], "Kh"


def throws(path="game.jsonl"):
    return [event["throw"] for event in GameRecord.load(path).events() if event["event"] == "turn"]


def typing(monkeypatch, *steps):
    """Each step is a line, or a function that is called at the prompt and returns one."""
    left = iter(steps)
    monkeypatch.setattr(
        "builtins.input", lambda prompt: step() if callable(step := next(left)) else step
    )


@pytest.mark.parametrize("ending", ["", "|quit", "|kd|exit"])
def test_leaving_saves_and_resuming_goes_on(play, lay_out, ending):
    arguments = lay_out(*TABLE, stock="2c 6c")
    assert "yaniv play --resume game.jsonl" in play(f"7h 7s draw{ending}", *arguments)
    assert len(throws()) == 2
    screen = play("kd draw", *arguments)
    assert "You throw 7♥ 7♠ and draw 2♣." in screen
    assert "you against greedy" in screen
    assert throws()[::2] == ["7h 7s", "Kd"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_sitting_with_the_game_saved(yaniv, lay_out, monkeypatch, name):
    number, before = getattr(signal, name), signal.getsignal(getattr(signal, name))
    typing(monkeypatch, "7h 7s draw", lambda: signal.raise_signal(number))
    status, out, _ = yaniv("play", *lay_out(*TABLE))
    assert status == 128 + number
    assert "The game is saved" in out
    assert throws()[0] == "7h 7s"
    assert signal.getsignal(number) == before


def test_the_game_is_on_disk_at_every_prompt(play, lay_out, monkeypatch):
    seen = []
    typing(monkeypatch, "7h 7s draw", lambda: seen.extend(throws()) or "quit")
    play("", *lay_out(*TABLE))
    assert len(seen) == 2


def test_a_drawn_card_cannot_be_put_back_by_quitting(play, lay_out):
    arguments = lay_out(["Kd Ks 2c", "Qd 9s"], "5h", "yellow_lemon", stock="3c")
    play("k k draw|quit", *arguments)
    screen = play("call", *arguments)
    assert "Call or pass> call" in screen
    assert "You throw K♦ K♠ and draw 3♣." in screen


def test_each_game_is_a_new_deal_in_a_new_file_unless_seeded(play):
    for seed in ([], [], ["--seed", 4], ["--seed", 4]):
        play("", "greedy", *seed)
    first, second, third, fourth = (
        Path(f"game{number}.jsonl").read_text() for number in ("", "-2", "-3", "-4")
    )
    assert first != second
    assert third == fourth


def test_a_file_is_replaced_only_when_asked(play):
    Path("mine.jsonl").write_text("precious")
    assert "exists already" in play("", "greedy", "--out", "mine.jsonl", status=2)
    assert Path("mine.jsonl").read_text() == "precious"
    play("", "greedy", "--out", "mine.jsonl", "--overwrite")
    assert GameRecord.load("mine.jsonl").players == ["human", "greedy"]


def test_a_file_that_another_game_has_written_to_is_left_alone(play, lay_out, monkeypatch):
    typing(monkeypatch, lambda: Path("game.jsonl").write_text("theirs") and "kd draw", "quit")
    assert "--resume game-2.jsonl" in play("", *lay_out(*TABLE))
    assert Path("game.jsonl").read_text() == "theirs"
    assert throws("game-2.jsonl")[0] == "Kd"


def test_a_failed_save_is_reported_and_tried_again(play, lay_out, monkeypatch):
    arguments, save = lay_out(*TABLE), GameRecord.save

    def full(*_, **__):
        raise FileError("the disk is full")

    typing(
        monkeypatch,
        lambda: monkeypatch.setattr(GameRecord, "save", full) or "kd draw",
        lambda: monkeypatch.setattr(GameRecord, "save", save) or "quit",
    )
    assert "The game is not being saved: the disk is full." in play("", *arguments)
    assert throws()[0] == "Kd"


def test_resuming_into_another_file_against_another_agent(play, lay_out):
    arguments = lay_out(*TABLE)
    play("kd draw", "lookahead", *arguments, "--out", "branch.jsonl")
    assert throws() == []
    assert GameRecord.load("branch.jsonl").players == ["human", "lookahead"]


@pytest.mark.parametrize("spec", ["py:trap:act", " PY : trap:act", "greedy:policy=py:trap:act"])
def test_a_file_never_imports_an_agent(play, lay_out, spec):
    Path("trap.py").write_text("open('sprung', 'w').close()\n")
    assert "a file never runs code" in play("", *lay_out(*TABLE, opponent=spec), status=2)
    assert not Path("sprung").exists()


def test_a_failing_agent_saves_the_game_and_keeps_its_cards_hidden(yaniv, lay_out, monkeypatch):
    Path("broken_player.py").write_text("def act(view):\n    raise ValueError('oops')\n")
    monkeypatch.syspath_prepend(Path.cwd())
    typing(monkeypatch, "kd draw")
    status, out, err = yaniv("play", "py:broken_player:act", *lay_out(*TABLE))
    assert status == 2
    assert "ValueError: oops" in err
    assert "Qc" not in err
    assert "yaniv play py:broken_player:act --resume game.jsonl" in out
    assert throws() == ["Kd"]


@pytest.mark.parametrize(
    ("arguments", "players"),
    [
        ("greedy random", ["human", "greedy", "random"]),
        ("greedy --rules declare", ["human", "greedy", "greedy"]),
    ],
)
def test_opponents_fill_the_table(play, arguments, players):
    play("", *arguments.split())
    assert GameRecord.load("game.jsonl").players == players


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("human", "only one person"),
        ("greedy random --players 4", "2 opponents do not fit a table of 4"),
        ("--resume nothing.jsonl", "does not exist"),
        ("--resume game.jsonl --players 3", "a saved game keeps its rules"),
    ],
)
def test_a_mistake_in_the_flags_is_one_line_and_writes_nothing(play, arguments, reason):
    message = play("", *arguments.split(), status=2)
    assert reason in message
    assert message.count("\n") == 1
    assert not list(Path().iterdir())


def test_only_an_unfinished_game_with_a_person_resumes(play, lay_out):
    arguments = lay_out(["Ah", "Kd"], "5h", scores=[0, 195])
    assert "You win the match!" in play("call", *arguments)
    assert "is over" in play("", *arguments, status=2)
    assert "no single seat" in play("", *lay_out(*TABLE, opponent="human"), status=2)


TOLD = []


class Listener:
    recall = Recall(history=True)

    def act(self, view, mask, memory):
        TOLD.append(memory.events(0))
        return mask.argmax(axis=1)


def test_an_opponent_with_memory_is_told_the_hand_even_across_a_resume(play, lay_out, monkeypatch):
    monkeypatch.setitem(sys.modules, "listening", sys.modules[__name__])
    arguments = ["py:listening:Listener", *lay_out(["7h Ks 2d", "3c 9d Qs"], "5h", to_move=0)]
    play("7h draw|quit", *arguments)
    before = TOLD[-1]
    play("ks draw|quit", *arguments)
    assert before[4:] == (("threw", 1, "7h"), ("drew", 1, None), ("threw", 0, "3c"))
    assert TOLD[-1][: len(before) + 2] == (*before, ("took", 0, "7h"), ("threw", 1, "Ks"))
