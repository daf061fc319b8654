"""Where a run computes: its device and threads, and how a batch gets to a GPU."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from yaniv_agents.network.batches import map_arrays
from yaniv_env.errors import brief
from yaniv_train.run.config import ConfigError, RunConfig

B = TypeVar("B", bound=tuple[Any, ...])

_USEFUL_THREADS = {"cpu": 4, "cuda": 16}
"""The layers are small, so more threads only wait for one another."""
_ALIGNMENT = 256
_WARM_UPS = 2
_recording = threading.Lock()


def chosen_device(name: str) -> torch.device:
    """The device that ``name`` means, if this machine has it."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise ConfigError(f"there is no device {brief(name)}: choose cpu, cuda, cuda:N or auto")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ConfigError(f"torch finds no {name} on this machine: use --device cpu")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster than float32 there."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def thread_count(config: RunConfig) -> int:
    """The threads that the run asks for, or else as many as are of use."""
    useful = _USEFUL_THREADS[chosen_device(config.device).type]
    return config.workers or min(torch.get_num_threads(), useful)


@contextlib.contextmanager
def threads(count: int) -> Iterator[None]:
    """Give torch ``count`` threads, and afterwards those that it had."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def new_stream(device: torch.device) -> Any:
    """A queue of work that does not wait for the others. Only CUDA has such; elsewhere None."""
    return torch.cuda.Stream(device) if device.type == "cuda" else None  # type: ignore[no-untyped-call]


def device_of(network: nn.Module) -> torch.device:
    """Where its weights are."""
    return next(network.parameters()).device


class Staged(Generic[B]):
    """``work`` on a device, with one transfer for each batch. On CUDA it is replayed as a graph.

    Every layout of a batch gets buffers and a graph of its own, so batches should be padded to
    few shapes. ``work`` must not wait for the device, and its result lasts until the next call.
    """

    def __init__(self, work: Callable[[B], Tensor], device: torch.device) -> None:
        self._work, self._device = work, device
        self._stages: dict[object, _Stage] = {}
        self._pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None

    def __call__(self, batch: B) -> Tensor:
        layout = map_arrays(lambda array: (array.shape, array.dtype), batch)
        if layout not in self._stages:
            self._stages[layout] = _Stage(batch, self._device)
        stage = self._stages[layout]
        stage.send(batch)
        if self._pool is None:
            return self._work(stage.tensors)
        if stage.graph is None:
            stage.graph, stage.result = self._record(stage.tensors)
        stage.graph.replay()
        return stage.result

    def _record(self, tensors: B) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph, current = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        with _recording, torch.cuda.stream(side := new_stream(self._device)):
            side.wait_stream(current)
            for _ in range(_WARM_UPS):
                self._work(tensors)
            side.synchronize()
            # Other threads go on using the GPU meanwhile.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            result = self._work(tensors)
            graph.capture_end()
        current.wait_stream(side)
        return graph, result


class _Stage:
    """One buffer on the device, and ``tensors``: a batch whose arrays are views of it."""

    graph: torch.cuda.CUDAGraph | None = None
    result: Tensor

    def __init__(self, batch: Any, device: torch.device) -> None:
        arrays: list[NDArray[Any]] = []
        map_arrays(arrays.append, batch)
        sizes = [-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays]
        self._starts = np.cumsum([0, *sizes]).tolist()
        self._buffer = torch.empty(self._starts[-1], dtype=torch.uint8, device=device)
        self.tensors = self._views(self._buffer, batch, lambda view, array: view)

    def _views(self, buffer: Tensor, batch: Any, use: Callable[[Tensor, Any], Any]) -> Any:
        starts = iter(self._starts)

        def view(array: NDArray[Any]) -> Any:
            part = buffer.narrow(0, next(starts), array.nbytes)
            return use(part.view(getattr(torch, array.dtype.name)).view(array.shape), array)

        return map_arrays(view, batch)

    def send(self, batch: Any) -> None:
        # Torch reuses pinned memory once its transfer has ended, so nothing waits here.
        host = torch.empty(self._starts[-1], dtype=torch.uint8, pin_memory=self._buffer.is_cuda)
        self._views(host, batch, lambda view, array: np.copyto(view.numpy(), array))
        self._buffer.copy_(host, non_blocking=True)
