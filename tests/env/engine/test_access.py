"""What search, advice and training read from an engine, and change in it."""

import numpy as np
import pytest

from yaniv_env import Engine, Rules, YanivError
from yaniv_env.actions import CALL, DRAW
from yaniv_env.engine.state import CACHE_LINE, Table


@pytest.mark.parametrize(("direction", "seats"), [("clockwise", [1, 2, 0]), ("counter", [1, 0, 2])])
def test_seats_rotate_as_a_view_lists_them(direction, seats):
    rules = Rules(players=3, direction=direction)
    engine = Engine(rules)
    engine.set_scores([0, 1, 2])
    assert engine.view(seat=1).scores[0].tolist() == seats
    assert rules.seat_at(1, np.arange(3)).tolist() == seats
    assert [rules.offset_of(1, seat) for seat in seats] == [0, 1, 2]


def test_scores_that_are_set_count_in_the_match():
    engine = Engine(tables=3)
    engine.set_position({"hands": ["Ah", "Kd 9s"], "offer": "5h"}, 2)
    engine.set_scores([[1, 2], [30, 40]], [0, 2])
    assert engine.scores().tolist() == [[1, 2], [0, 0], [30, 40]]
    assert engine.totals(2).tolist() == [[1, 19]]
    assert engine.step(CALL, 2).scores.tolist() == [[30, 59]]


def test_a_player_who_is_out_keeps_their_score():
    engine = Engine(Rules(players=3))
    engine.set_position({"hands": ["Ah", None, "Kd"], "offer": "5h", "scores": [0, 250, 0]})
    engine.set_scores([5, 6, 7])
    assert engine.scores().tolist() == [[5, 250, 7]]


@pytest.mark.parametrize(
    "scores", [5, [5], [1, 2, 3], [-1, 0], [0, 9999], [0.5, 1], "12", [[1, 2], [3]], [[1, 2]] * 3]
)
def test_impossible_scores_are_refused(scores):
    engine = Engine(tables=2)
    with pytest.raises(YanivError, match="scores must be 2 whole numbers from 0 to"):
        engine.set_scores(scores)
    assert not engine.scores().any()


def test_burying_moves_the_top_card_to_the_bottom():
    engine = Engine(tables=2)
    before = [engine.position(table)["stock"].split() for table in range(2)]
    engine.bury_top(1)
    assert engine.position(0)["stock"].split() == before[0]
    assert engine.position(1)["stock"].split() == before[1][1:] + before[1][:1]


def test_records_are_read_only_and_make_an_engine_of_their_own():
    engine = Engine(tables=3)
    engine.step(engine.action_mask().argmax(axis=1))
    with pytest.raises(ValueError, match="read-only"):
        engine.records["turn"] = 1
    twin, before = engine.with_records(engine.records), engine.state()
    assert (twin.action_mask() == engine.action_mask()).all()
    twin.step(twin.action_mask().argmax(axis=1))
    assert (engine.state() == before).all()
    with pytest.raises(YanivError, match="records must be"):
        engine.with_records(np.zeros(3))


def test_each_drawable_card_can_be_forced():
    engine = Engine("tiny", episode="hand")
    engine.set_position({"hands": ["4c Ac", "4c 2c"], "offer": "2c"})
    assert engine.drawable()[0].tolist() == [1, 0, 2] + [0] * 50
    forks = engine.fork([0, 0])
    forks.force_draw([0, 2])
    forks.step([3, 3])
    forks.step([DRAW, DRAW])
    assert [forks.position(table)["hands"][0] for table in (0, 1)] == ["Ac Ac", "Ac 3c"]
    with pytest.raises(YanivError, match="table 0 cannot draw Ac"):
        forks.force_draw(0)


@pytest.mark.parametrize("card", [0, 2])
def test_a_draw_can_be_forced_through_a_reshuffle(card):
    engine = Engine("tiny", episode="hand")
    engine.set_position({"hands": ["4c Ac", "4c 2c"], "offer": "2c", "pile": "Ac 3c 3c"})
    assert engine.drawable()[0, :4].tolist() == [1, 0, 2, 0]
    engine.step(3)
    engine.force_draw(card)
    engine.step(DRAW)
    assert engine.drawn() == [card]


def test_a_table_is_an_odd_number_of_cache_lines_within_two_kilobytes():
    assert Table.dtype.itemsize < 2048
    assert Table.dtype.itemsize % (2 * CACHE_LINE) == CACHE_LINE
