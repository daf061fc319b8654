"""The rows that count memory, and the cost of the first start."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

from yaniv_env import Engine, YanivError
from yaniv_train.bench.timing import Effort, Measurement

ARENA_SIZES = (1_000_000, 10_000_000)
_TABLES = 10_000
_STATUS = Path("/proc/self/status")

# getrusage() would not do: a child's peak starts out as its parent's.
_ARENA_PEAK = f"""
import re, sys
from yaniv_agents.evaluation.league import arena
arena("greedy", "greedy", hands=int(sys.argv[1]), seed=int(sys.argv[2]), workers=1)
print(int(re.search(r"VmHWM:\\s*(\\d+) kB", open("{_STATUS}").read())[1]) * 1024 / 1e6)
"""
_FIRST_USE = """
import time
from yaniv_agents import make_agent
from yaniv_env import Engine
engine = Engine("yaniv", tables=2)
engine.observe()
engine.step(make_agent("greedy", engine.rules).act(engine.view(), engine.action_mask()))
print(time.process_time())
"""


class UnavailableError(YanivError):
    """A row that this system cannot measure."""


def state(effort: Effort) -> Measurement:
    """All that an ``Engine`` keeps allocated, for each table."""
    Engine(seed=effort.seed)  # Kernels and rules are loaded once, for all tables.
    tracemalloc.start()
    try:
        before = tracemalloc.get_traced_memory()[0]
        engine = Engine(tables=_TABLES, seed=effort.seed)
        kept = tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()
    return Measurement.of({"a table": [kept / len(engine)]}, "a table")


def memory(effort: Effort) -> Measurement:
    """The peak resident memory of a new process that runs the arena, at two lengths."""
    if not _STATUS.exists():
        raise UnavailableError("peak memory is read from /proc: run this row on Linux")
    _in_new_process(_ARENA_PEAK, 100, effort.seed)  # Compiling would set the peak.
    found = {
        f"{hands:,} hands": [_in_new_process(_ARENA_PEAK, hands, effort.seed)]
        for hands in ARENA_SIZES
    }
    short, long = found
    return Measurement.of(found, long, short)


def first_use(effort: Effort) -> Measurement:
    """The CPU time from starting Python to a step by ``greedy``, with an empty cache and again."""
    with tempfile.TemporaryDirectory() as cache:
        found = {
            name: [_in_new_process(_FIRST_USE, NUMBA_CACHE_DIR=cache)]
            for name in ("first start", "second start")
        }
    return Measurement.of(found, "first start")


def _in_new_process(script: str, *arguments: Any, **environment: str) -> float:
    """The number that a script prints. ``-P`` keeps the user's own files off its path."""
    command = [sys.executable, "-P", "-c", script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise YanivError(f"a process that the benchmark started failed: {cause}")
    return float(done.stdout)
