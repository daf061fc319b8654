"""The rows that count memory, and the cost of the first start."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

from yaniv_env import Engine, YanivError
from yaniv_train.bench.timing import Effort, Measurement

ARENA_SIZES = (1_000_000, 10_000_000)
_TABLES = 10_000
_STATUS = Path("/proc/self/status")

# getrusage() would not do: a child's peak starts out as its parent's.
_COST = f"""
import re, time
peak = int(re.search(r"VmHWM:\\s*(\\d+) kB", open("{_STATUS}").read())[1]) * 1024 / 1e6
print(time.process_time(), peak)
"""
_ARENA = """
from yaniv_agents.evaluation.league import arena
arena("greedy", "greedy", hands={}, seed={}, workers=1)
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
    cost_of(_ARENA.format(100, effort.seed))  # Compiling would set the peak.
    found = {
        f"{hands:,} hands": [cost_of(_ARENA.format(hands, effort.seed))[1]] for hands in ARENA_SIZES
    }
    short, long = found
    return Measurement.of(found, long, short)


def first_use(effort: Effort) -> Measurement:
    """The CPU time from starting Python to a step by ``greedy``, with an empty cache and again."""
    with tempfile.TemporaryDirectory() as cache:
        found = {
            name: _in_new_process(_FIRST_USE, NUMBA_CACHE_DIR=cache)
            for name in ("first start", "second start")
        }
    return Measurement.of(found, "first start")


def cost_of(script: str) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of a new process that runs ``script``."""
    if not _STATUS.exists():
        raise UnavailableError("peak memory is read from /proc: run this row on Linux")
    seconds, peak = _in_new_process(script + _COST)
    return seconds, peak


def _in_new_process(script: str, **environment: str) -> list[float]:
    """The numbers that a script prints."""
    return [*map(float, output_of(sys.executable, "-c", script, **environment).split())]


def output_of(python: str, *arguments: str, **environment: str) -> str:
    """What a new process prints. ``-P`` keeps the user's own files off its path."""
    command = [python, "-P", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise YanivError(f"a process that the benchmark started failed: {cause}")
    return done.stdout
