"""Timing several workloads so that a change in the machine's load falls on all of them alike."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Workload = Callable[[], int]
"""Does a little more of some endless work, and says how many units it finished."""
Clock = Callable[[], float]


@dataclass(frozen=True)
class Effort:
    """Each workload runs ``repeats`` times, for at least ``seconds`` each."""

    seconds: float
    repeats: int
    seed: int


def rates(workloads: Mapping[str, Workload], effort: Effort) -> dict[str, list[float]]:
    """Units a CPU-second, for each workload and repeat, after one call of each to warm up."""
    for workload in workloads.values():
        workload()
    return take_turns(workloads, effort, time.process_time)


def take_turns(
    workloads: Mapping[str, Workload], effort: Effort, clock: Clock
) -> dict[str, list[float]]:
    """Units a second, for each workload and repeat. A repeat runs each of them once."""
    found: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(effort.repeats):
        for name, workload in workloads.items():
            found[name].append(_rate(workload, effort.seconds, clock))
    return found


def _rate(workload: Workload, seconds: float, clock: Clock) -> float:
    """Units a second, over whole calls that last at least ``seconds`` together."""
    start, units = clock(), 0
    while True:
        units += workload()
        elapsed = clock() - start
        if elapsed > seconds and units:
            return units / elapsed
