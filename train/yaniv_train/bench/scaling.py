"""What a second worker adds to the arena. This row alone goes by the wall clock."""

import dataclasses
import time

from yaniv_agents.jobs.executors import local_processes
from yaniv_train.bench.loops import ARENA_HANDS, arena_turns
from yaniv_train.bench.result import Measurement, ratio
from yaniv_train.bench.timing import Effort, take_turns

_LONGER = 40
"""A run with one worker lasts this many times ``seconds``, since a process is slow to start."""
_MOST_REPEATS = 3
_ONE, _TWO, _APART = "1 worker", "2 workers", "2 independent processes"


def workers(effort: Effort) -> Measurement:
    """Whole runs, each of which starts its own worker, beside two processes that share nothing."""
    seed = effort.seed
    hands = _hands_in(effort.seconds * _LONGER, seed)
    whole_runs = dataclasses.replace(effort, seconds=0, repeats=min(effort.repeats, _MOST_REPEATS))
    with local_processes(1) as other:

        def apart() -> int:
            theirs = other.submit(_play, seed + 1, hands // 2)
            return _play(seed, hands // 2) + theirs.result()

        other.submit(_play, seed, ARENA_HANDS).result()
        workloads = {_ONE: arena_turns(seed, hands), _TWO: arena_turns(seed, hands, workers=2)}
        found = take_turns(workloads | {_APART: apart}, whole_runs, time.perf_counter)
    measurement = Measurement.of(found, _TWO, _ONE, ratio(found, _TWO, _ONE))
    return measurement.model_copy(update={"reachable": ratio(found, _APART, _ONE).median})


def _play(seed: int, hands: int) -> int:
    return arena_turns(seed, hands)()


def _hands_in(seconds: float, seed: int) -> int:
    _play(seed, ARENA_HANDS)
    start = time.process_time()
    _play(seed, ARENA_HANDS)
    return round(ARENA_HANDS * max(seconds / (time.process_time() - start), 1))
