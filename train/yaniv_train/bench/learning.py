"""The rows that time whole training runs. Each is a new process, as a user's would be."""

import json
import math
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from yaniv_agents import arena
from yaniv_env import Rules, YanivError
from yaniv_env.errors import require
from yaniv_train.bench.footprint import output_of
from yaniv_train.bench.timing import Effort, Measurement

_MOST_SEEDS = 3
_HANDS = 40_000
_MOST_RUNS = 6
_STEPS_A_SECOND = 5_000_000
"""A run of the ``threads`` row has this many steps for each of ``seconds``."""


class Goal(NamedTuple):
    """A margin to reach against an opponent, and the length of the first run that tries."""

    players: int
    opponent: str
    margin: float
    steps: int


DUEL, TABLE = Goal(2, "counter", 0.4, 1_500_000), Goal(4, "lookahead", 1.5, 1_000_000)


def strength(goal: Goal, effort: Effort) -> Measurement:
    """The CPU time that self-play with the default settings takes to reach ``goal``, by seed."""
    pythons = {"yaniv-env": sys.executable} | ({"beside": effort.beside} if effort.beside else {})
    found: dict[str, list[float]] = {name: [] for name in pythons}
    for seed in _seeds(effort):
        for name, python in pythons.items():
            found[name].append(seconds_to_reach(goal, partial(_trial, python, goal, seed)))
    return Measurement.of(found, "yaniv-env", "beside" if effort.beside else None)


def threads(effort: Effort) -> Measurement:
    """Steps a second by the wall clock, with the same settings on one worker and on two."""
    found: dict[str, list[float]] = {"1 worker": [], "2 workers": []}
    steps = math.ceil(effort.seconds * _STEPS_A_SECOND)
    for seed in _seeds(effort):
        for workers, rates in enumerate(found.values(), start=1):
            with tempfile.TemporaryDirectory() as out:
                run = _train(sys.executable, steps=steps, seed=seed, workers=workers, out=out)
            rates.append(run["steps"] / run["seconds"])
    return Measurement.of(found, "2 workers", "1 worker")


def seconds_to_reach(goal: Goal, trial: Callable[[int], tuple[float, float]]) -> float:
    """Double or halve a run until two lie either side of ``goal``, and interpolate between them.

    ``trial`` gives the seconds and the margin of a run of so many steps. Schedules stretch to fit
    a run, so a point on the way through a long one would not do.
    """
    steps = goal.steps
    seconds, margin = trial(steps)
    for _ in range(_MOST_RUNS - 1):
        steps = steps * 2 if margin < goal.margin else steps // 2
        other_seconds, other = trial(steps)
        if (other < goal.margin) != (margin < goal.margin):
            share = (goal.margin - margin) / (other - margin)
            return float(seconds * (other_seconds / seconds) ** share)
        seconds, margin = other_seconds, other
    raise YanivError(f"no two runs lie either side of {goal.margin:+} against {goal.opponent}")


def _trial(python: str, goal: Goal, seed: int, steps: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        run = _train(python, steps=steps, players=goal.players, seed=seed, workers=1, out=out)
        rules = Rules(players=goal.players)
        result = arena(Path(out), goal.opponent, rules=rules, hands=_HANDS, seed=seed, workers=1)
    return run["cpu_seconds"], result.margin.mean


def _seeds(effort: Effort) -> range:
    require("train", "training", "torch", "safetensors", "tensorboard")
    for python in filter(None, (sys.executable, effort.beside)):
        with tempfile.TemporaryDirectory() as out:
            _train(python, steps=1, workers=1, out=out)  # Compiling is not learning.
    return range(effort.seed, effort.seed + min(effort.repeats, _MOST_SEEDS))


def _train(python: str, **flags: object) -> Any:
    given = [f"--{name}={value}" for name, value in flags.items()]
    return json.loads(output_of(python, "-m", "yaniv_train", "train", "--json", *given))
