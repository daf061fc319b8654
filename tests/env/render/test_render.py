import gymnasium
import numpy as np
import pytest

import yaniv_env
from yaniv_env import Engine, Rules, YanivError
from yaniv_env.actions import CALL, DRAW, throw
from yaniv_env.cards import format_cards
from yaniv_env.render import table_image, table_text

TABLE = {
    "hands": ["Kh Kc 2c Jo", "4d 9s", None],
    "offer": "5h 6h 7h",
    "scores": [12, 0, 201],
    "known": ["", "4d", ""],
}


def engine_at(position, preset="yaniv", **rules):
    engine = Engine(Rules.preset(preset, players=len(position["hands"]), **rules))
    engine.set_position(position)
    return engine


def test_text_shows_what_one_seat_knows():
    engine = engine_at(TABLE)
    engine.step(throw("Kh"))
    assert table_text(engine.view()).splitlines() == [
        "yaniv, hand 1, turn 3",
        "> player_0  score 12   2c Kc Jo  (total 12, dealer)",
        "  player_1  score 0    4d ??",
        "  player_2  score 201  out",
        "offer: 5h 6h 7h (may take 5h 7h)",
        "throwing: Kh",
        "stock: 45, pile: 0",
    ]
    assert "4d 9s  (total 13)" in table_text(engine.view(), engine.hands())


@pytest.mark.parametrize("direction", ["clockwise", "counter"])
def test_every_viewer_finds_each_player_at_the_same_seat(direction):
    position = {"hands": ["Ah", "2c 3c", "4d 5d 6s"], "offer": "9h", "scores": [1, 2, 3]}
    engine = engine_at(position, direction=direction)
    for viewer in range(3):
        lines = table_text(engine.view(seat=viewer)).splitlines()[1:4]
        for seat, line in enumerate(lines):
            assert f"player_{seat}  score {seat + 1}" in line
            assert line.count("??") == (0 if seat == viewer else seat + 1)


def test_the_wild_rank_is_named_and_counts_nothing():
    position = {"hands": ["8h 4d", "3c"], "offer": "9h", "wild_rank": "8"}
    text = table_text(engine_at(position, "least_count").view())
    assert "wild rank 8" in text
    assert "4d 8h  (total 4" in text


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_the_learner_is_shown_no_hidden_card_but_a_spectator_is(mode):
    def frames(env):
        for hidden in ("9s", "Qs"):
            env.reset(options={"position": {"hands": ["Ah", hidden], "offer": "5h"}})
            yield env.render()

    assert np.array_equal(*frames(gymnasium.make("Yaniv-v0", render_mode=mode)))
    assert not np.array_equal(*frames(yaniv_env.env(render_mode=mode)))


def test_human_mode_prints_each_step_and_opens_the_last_hand(capsys):
    env = gymnasium.make("Yaniv-v0", render_mode="human", episode="hand")
    env.reset(options={"position": {"hands": ["Ah", "9s"], "offer": "5h"}})
    assert "9s" not in capsys.readouterr().out
    env.step(CALL)
    assert "9s" in capsys.readouterr().out


def test_rendering_without_a_mode_warns():
    env = yaniv_env.env()
    env.reset()
    with pytest.warns(UserWarning, match="render_mode"):
        assert env.render() is None


def test_a_picture_keeps_its_size_and_shows_the_last_of_many_cards():
    def picture(cards):
        engine = engine_at({"hands": [format_cards(cards), "Jo"], "offer": "Jo"}, decks=2)
        return table_image(engine.view(), engine.hands())

    small, large, other, huge = map(picture, ([0], range(35), [*range(34), 35], range(52)))
    assert small.shape == large.shape == huge.shape
    assert (small.dtype, small.shape[2]) == (np.uint8, 3)
    assert not np.array_equal(large, other)


def test_a_view_of_many_tables_is_refused():
    with pytest.raises(YanivError, match=r"view\[row\]"):
        table_text(Engine(tables=2).view())


def test_a_slap_down_is_noted_while_it_is_on_offer():
    engine = engine_at({"hands": ["9c 2d", "4d"], "offer": "Kh", "stock": "9s 3c"}, "slapdown")
    shown = []
    for card in ("9c", "4d"):
        engine.step(throw(card))
        engine.step(DRAW)
        shown.append(table_text(engine.view(seat=1)))
    assert "??  (dealer, slapped)" in shown[0]
    assert "offer: 9c 9s" in shown[0]
    assert "slapped" not in shown[1]
