"""The processes that ``torchrun`` starts to train one network together; without it, just one."""

import os
from collections.abc import Callable
from typing import Any, Self, TypeVar

import torch
from torch import distributed, nn

from yaniv_env import YanivError

T = TypeVar("T")


def launched_by_torchrun() -> bool:
    """Whether this process is one of several that may train together."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_leader() -> bool:
    """Whether this process is the one that reports."""
    return not launched_by_torchrun() or os.environ["RANK"] == "0"


class Processes:
    """Each plays its own tables, and all apply the mean of their gradients."""

    def __init__(self) -> None:
        launched = launched_by_torchrun()
        self.size = int(os.environ["WORLD_SIZE"]) if launched else 1
        self.rank = int(os.environ["RANK"]) if launched else 0
        self.device = torch.device("cpu")

    def use(self, device: torch.device) -> None:
        """Work on ``device``; with several GPUs, on this process's own."""
        self.device = device
        if self.size > 1 and self.device.type == "cuda":
            self.device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(self.device)

    def __enter__(self) -> Self:
        if self.size > 1:
            # Objects always travel by the CPU, so they need no GPU to have been chosen.
            nccl = torch.cuda.is_available() and distributed.is_nccl_available()
            distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
        return self

    def __exit__(self, *exception: object) -> None:
        if self.size > 1:
            distributed.destroy_process_group()

    @property
    def leads(self) -> bool:
        """Whether this is the one process that reads and writes the run folder."""
        return self.rank == 0

    def average_gradients(self, module: nn.Module) -> None:
        """Give every process the mean of their gradients, in one exchange."""
        if self.size > 1:
            gradients = [each.grad for each in module.parameters() if each.grad is not None]
            distributed.all_reduce(sums := torch.cat([each.flatten() for each in gradients]))
            parts = torch.split(sums / self.size, [each.numel() for each in gradients])
            for gradient, mean in zip(gradients, parts, strict=True):
                gradient.copy_(mean.view_as(gradient))

    def gather(self, own: T) -> list[T]:
        """Every process's value, by rank."""
        values = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, own)
        return values

    def from_leader(self, work: Callable[[], T]) -> T:
        """The result of ``work``, done by the leader alone. Its refusal stops every process."""
        outcome: Any = None
        if self.size == 1:
            return work()
        if self.leads:
            try:
                outcome = work()
            except YanivError as error:
                outcome = YanivError(str(error))
        result: T = self.gather(outcome)[0]
        if isinstance(result, YanivError):
            raise result
        return result
