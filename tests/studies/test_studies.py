"""The commands behind the champion's published figures, at a tiny size."""

import numpy as np

from studies import reliability, strength


def test_strength_prints_a_row_for_each_baseline_and_game(capsys):
    strength.main("greedy", scale=0.002, workers=1)
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("| `") for line in lines) == 4 + 4 + 14


def test_the_champions_risk_tracks_the_calls_that_would_fail():
    chances = reliability.find_chances("champion", 3000, 0, "test")
    assert abs(chances.risk.mean() - chances.failed.mean()) < 0.03
    assert np.mean((chances.risk - chances.failed) ** 2) < 0.8 * chances.failed.var()


def test_reliability_draws_its_plot(tmp_path, capsys):
    reliability.main(hands=200, least=20, plot=tmp_path / "plot.png")
    assert "`counter`" in capsys.readouterr().out
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
