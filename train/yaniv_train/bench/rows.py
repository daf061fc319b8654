"""Every row with its target, and running a choice of them."""

import contextlib
import math
import platform
import re
from collections.abc import Callable, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from yaniv_agents.jobs.progress import OnProgress
from yaniv_agents.jobs.workers import Workers
from yaniv_agents.reports.formats import versions
from yaniv_env.errors import MissingExtraError, YanivError, brief, suggest, whole_number
from yaniv_train.bench import compare, footprint, scaling
from yaniv_train.bench.result import BenchResult, Bound, Measurement, Row
from yaniv_train.bench.timing import Effort

__all__ = ["ROWS", "bench"]

MAX_SECONDS = 600
_PEERS = ("open_spiel", "rlcard", "pettingzoo", "stable-baselines3", "torch")


class Spec(NamedTuple):
    """How a row is measured and judged."""

    measure: Callable[[Effort], Measurement]
    what: str
    unit: str
    bound: Bound
    target: float
    aim: float | None = None
    slow: bool = False


ROWS = {
    "masks": Spec(
        compare.masks, "engine with masks, 1,024 tables", "turns/s", "at least", 200, 500
    ),
    "observations": Spec(
        compare.observations, "the same with observations", "turns/s", "at least", 60, 150
    ),
    "aec": Spec(compare.aec, "PettingZoo loop, last and step", "steps/s", "at least", 4),
    "arena": Spec(compare.arena, "greedy against greedy in the arena", "turns/s", "at least", 60),
    "vecenv": Spec(compare.vecenv, "SB3 VecEnv, 256 tables", "steps/s", "at least", 10),
    "train": Spec(compare.train, "time of a self-play iteration", "steps/s", "at most", 1.3),
    "workers": Spec(scaling.workers, "arena by the wall clock", "turns/s", "at least", 1.7),
    "games": Spec(compare.games, "time of a turn in the slowest game", "turns/s", "at most", 4),
    "players": Spec(compare.players, "time of a turn with 8 players", "turns/s", "at most", 4),
    "tables": Spec(compare.tables, "time of a turn in a large batch", "turns/s", "at most", 2),
    "state": Spec(footprint.state, "memory that the engine keeps", "bytes", "at most", 2048),
    "memory": Spec(footprint.memory, "peak memory of the arena", "MB", "at most", 1.05, slow=True),
    "compile": Spec(footprint.first_use, "CPU time to a first step", "s", "at most", 30, slow=True),
}


def bench(
    names: Sequence[str] = (),
    *,
    slow: bool = False,
    seconds: float = 0.4,
    repeats: int = 5,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> BenchResult:
    """Measure the rows named; by default all but the slow ones, which ``slow`` adds.

    Each side of a row runs ``repeats`` times for ``seconds``. A row whose peer is not installed is
    skipped, and says what to install.
    """
    if not (math.isfinite(seconds) and 0 < seconds <= MAX_SECONDS):
        raise YanivError(f"seconds must be above 0 and at most {MAX_SECONDS}, not {brief(seconds)}")
    effort = Effort(seconds, whole_number("repeats", repeats, 1), whole_number("seed", seed, 0))
    chosen, rows = _chosen(names, slow), []
    for done, name in enumerate(chosen):
        if progress is not None:
            progress(done, len(chosen))
        rows.append(_run(name, effort))
    return BenchResult(
        seed=seed,
        seconds=seconds,
        repeats=repeats,
        rows=rows,
        processor=_processor(),
        cores=Workers().count,
        versions=_versions(),
    )


def _chosen(names: Sequence[str], slow: bool) -> list[str]:
    wanted = [name.strip().lower() for name in names]
    for name in wanted:
        if name not in ROWS:
            raise YanivError(f"there is no row {brief(name)}: {suggest(name, ROWS)}")
    return [
        name for name, spec in ROWS.items() if name in wanted or (slow if spec.slow else not wanted)
    ]


def _run(name: str, effort: Effort) -> Row:
    spec = ROWS[name]
    row = Row(
        name=name,
        what=spec.what,
        unit=spec.unit,
        bound=spec.bound,
        target=spec.target,
        aim=spec.aim,
    )
    try:
        return row.model_copy(update={"measurement": spec.measure(effort)})
    except (MissingExtraError, footprint.UnavailableError) as error:
        return row.model_copy(update={"skipped": str(error)})


def _processor() -> str:
    with contextlib.suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def _versions() -> dict[str, str]:
    found = dict(versions())
    for name in _PEERS:
        with contextlib.suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
