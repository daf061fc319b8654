"""What every trainer does first: pick the device and threads, and make the first network."""

import contextlib
import re
from collections.abc import Iterator

import torch

from yaniv_agents.network.champion import CHAMPION, champion_file
from yaniv_agents.network.model import Network
from yaniv_agents.network.weights import Origin, load_weights
from yaniv_env.errors import brief
from yaniv_env.seeds import derive_seed
from yaniv_train.run.config import ConfigError, RunConfig

_USEFUL_THREADS = 4
"""The layers are small, so more threads only wait for one another."""


def chosen_device(name: str) -> torch.device:
    """The device that ``name`` means, if this machine has it."""
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise ConfigError(f"there is no device {brief(name)}: choose cpu, cuda or cuda:N")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ConfigError(f"torch finds no {name} on this machine: use --device cpu")
    return device


def thread_count(config: RunConfig) -> int:
    """The threads that the run asks for, or else as many as are of use."""
    return config.workers or min(torch.get_num_threads(), _USEFUL_THREADS)


@contextlib.contextmanager
def threads(count: int) -> Iterator[None]:
    """Give torch ``count`` threads, and afterwards those that it had."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def first_network(config: RunConfig) -> tuple[Network, list[Origin]]:
    """The weights of ``init`` with the runs that made them, or else random ones."""
    if config.init is not None:
        shipped = config.init.strip().lower() == CHAMPION
        network, header = load_weights(champion_file(config.rules[0]) if shipped else config.init)
        return network, header.runs
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive_seed(config.seed, "first weights"))
        return Network(config.shape), []
