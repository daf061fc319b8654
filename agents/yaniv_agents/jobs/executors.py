"""The two ``concurrent.futures`` executors behind ``Workers``, and what runs inside them."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import types
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from yaniv_env.errors import YanivError, brief, require

CONNECT_SECONDS = 10

_kept = threading.local()
_in_a_job = threading.Event()


class WorkerError(YanivError):
    """Workers that cannot be started or reached, or that died."""


def pack(job: object) -> bytes:
    """A job as workers receive it. Functions of a script or a notebook travel by value."""
    try:
        return pickle.dumps((version("yaniv-env"), cloudpickle.dumps(job)))
    except Exception as error:
        raise WorkerError(
            f"an agent cannot be sent to other processes ({error}): use one worker, or name it "
            "as py:module:attribute"
        ) from error


def run_packed(packed: bytes, part: object) -> Any:
    """Run one part in a worker. Each thread keeps its latest job, with the agents it has built."""
    _in_a_job.set()
    try:
        if getattr(_kept, "packed", None) != packed:
            _kept.job, _kept.packed = _unpack(packed), packed
        return _kept.job(part)
    finally:
        _in_a_job.clear()


def _unpack(packed: bytes) -> Any:
    wanted, job = pickle.loads(packed)
    if (found := version("yaniv-env")) != wanted:
        raise WorkerError(f"a worker has yaniv-env {found}: install {wanted} on every machine")
    try:
        return pickle.loads(job)
    except ImportError as error:
        raise WorkerError(f"a worker lacks an agent's code ({error}): install it there") from error


class _Process(SpawnProcess):
    """A process that never imports the user's script, which therefore needs no main guard."""

    def start(self) -> None:
        main = sys.modules["__main__"]
        sys.modules["__main__"] = types.ModuleType("__main__")
        try:
            with _interrupts_held():
                super().start()
        finally:
            sys.modules["__main__"] = main


class _Context(SpawnContext):
    Process = _Process


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits the block, so Ctrl-C cannot make it print a traceback as it starts."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(lifeline: Connection) -> None:
    """End this worker when its parent hangs up or dies."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        # Half a result left in the pipe would hang the parent, so leave from inside a job.
        _in_a_job.wait(timeout=2)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def local_processes(count: int) -> Iterator[Executor]:
    """Fresh processes. Forked ones would inherit torch's threads, and can hang on them."""
    lifeline, ours = multiprocessing.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, _Context(), initializer=_follow, initargs=(lifeline,))
    try:
        yield executor
    except BrokenExecutor:
        raise WorkerError(
            "a worker process died, as if out of memory or crashed by an agent: "
            "run again with one worker to see why"
        ) from None
    finally:
        ours.close()
        executor.shutdown()
        lifeline.close()


@contextlib.contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """A running Dask cluster, and a function that counts its threads as workers come and go."""
    require("cluster", "a Dask scheduler", "distributed")
    import distributed

    dask: Any = distributed  # Its functions have no annotations.
    if not isinstance(address, str) or not address.strip():
        raise WorkerError(f"{brief(address)} is no scheduler: give an address, tcp://HOST:8786")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError):
        raise WorkerError(
            f"no Dask scheduler answers at {brief(address)}: start one with `dask scheduler`, "
            "and give the address that it prints"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise WorkerError(f"the cluster has no workers: run `dask worker {address}`") from None
        executor = client.get_executor(pure=False)
        try:
            yield executor, lambda: max(sum(client.nthreads().values()), 1)
        except dask.KilledWorker:
            raise WorkerError("one part killed several Dask workers: see their logs") from None
        except (CancelledError, dask.comm.CommClosedError):
            raise WorkerError(f"the Dask scheduler at {brief(address)} has gone") from None
        finally:
            executor.shutdown(wait=False)
