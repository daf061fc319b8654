"""Running fixed parts of a job here, in local processes or on a Dask cluster, always in order.

>>> with Workers(2) as workers:
...     list(workers.map(abs, [-1, 2, -3]))
[1, 2, 3]
"""

import contextlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Self, TypeVar

from yaniv_agents.jobs.executors import cluster, local_processes, pack, run_packed
from yaniv_env.errors import YanivError, whole_number

P = TypeVar("P")
R = TypeVar("R")

MAX_WORKERS = 1024
START_SECONDS = 3.0
"""Work that would take less than this here is not worth starting a process for."""
_WAITING = 64
"""Results that may wait for an earlier part, such as one whose worker is still starting."""


class Workers:
    """A context in which ``map`` may be called many times, on the same processes.

    Args:
        count: Processes on this machine, this one included; None for one a core.
        scheduler: The address of a Dask scheduler, whose workers then run every part.
    """

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and scheduler is not None:
            raise YanivError("a Dask cluster has its own workers: give a scheduler or workers")
        self.count = _cores() if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        self._scheduler = scheduler
        self._executor: Executor | None = None
        self._slots: Callable[[], int] = lambda: self.count - 1
        self._parts_run_here = 0
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._executor, self._slots = self._stack.enter_context(cluster(self._scheduler))
        return self

    def __exit__(self, *exception: object) -> None:
        self._executor = None
        self._stack.__exit__(*exception)  # type: ignore[arg-type]

    def map(self, job: Callable[[P], R], parts: Sequence[P]) -> Iterator[R]:
        """Yield ``job(part)`` for each part in order, or raise the first part's error.

        A worker unpickles ``job`` once and keeps it, so a job may cache what it builds. The first
        local part always runs here, which compiles the kernels before any process needs them.
        """
        waiting: deque[Future[R]] = deque()
        packed = b""
        started = 0
        while waiting or started < len(parts):
            slots = self._slots() if self._executor else 0
            room = started < len(parts) and len(waiting) < _WAITING + 4 * slots
            queued = sum(not future.done() for future in waiting)
            # The last local part is left for this process, which would otherwise sit idle.
            last = self._scheduler is None and started == len(parts) - 1
            if self._executor and room and queued < 2 * slots and not last:
                packed = packed or pack(job)
                waiting.append(self._executor.submit(run_packed, packed, parts[started]))
            elif waiting and (waiting[0].done() or not room or self._scheduler is not None):
                yield waiting.popleft().result()
                continue
            else:
                waiting.append(self._run_here(job, parts[started], len(parts) - started - 1))
                if waiting[-1].exception():
                    parts = parts[: started + 1]
            started += 1

    def _run_here(self, job: Callable[[P], R], part: P, parts_left: int) -> Future[R]:
        future: Future[R] = Future()
        start = time.perf_counter()
        try:
            future.set_result(job(part))
        except Exception as error:
            future.set_exception(error)
            return future
        seconds = time.perf_counter() - start
        self._parts_run_here += 1
        # The first part also loads kernels, so unless it is slow it says little about the rest.
        telling = self._parts_run_here > 1 or seconds > START_SECONDS
        worth_it = telling and seconds * parts_left > START_SECONDS
        if worth_it and self.count > 1 and self._executor is None:
            self._executor = self._stack.enter_context(local_processes(self.count - 1))
        return future


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
