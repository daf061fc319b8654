"""A whole MaskablePPO run: iterate until the limit, and keep the folder up to date."""

import contextlib
import io
import random
import time
from collections.abc import Iterator

import numpy as np
import torch

from yaniv_agents.network.agent import NetworkAgent
from yaniv_agents.network.weights import WEIGHTS_FILE, Header, Origin, save_weights
from yaniv_agents.sb3.archive import SB3_FILE
from yaniv_env.io.files import PathLike, write_bytes
from yaniv_train.run.clock import Course, launched_by_torchrun
from yaniv_train.run.config import ConfigError
from yaniv_train.run.folder import RunFolder
from yaniv_train.run.monitor import Monitor, Yardstick
from yaniv_train.run.result import Run
from yaniv_train.run.start import first_network, thread_count, threads
from yaniv_train.sb3.config import MaskableConfig
from yaniv_train.sb3.learner import Learner

_SAVE_SECONDS = 30


def train_maskable(
    config: MaskableConfig | None = None,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: bool = True,
    command: str | None = None,
) -> Run:
    """Train with sb3-contrib's ``MaskablePPO``, and write a run folder.

    The arguments are those of ``train``. By default it plays its own snapshots for two minutes.
    """
    config = config or MaskableConfig()
    command = command or f"train_maskable({config.as_code()})"
    if launched_by_torchrun():
        raise ConfigError("maskable-ppo runs in one process: start it without torchrun")
    network, earlier = first_network(config) if config.policy == "network" else (None, [])
    shape = config.shape if network is None else network.shape
    config = config.model_copy(update={"shape": shape, "workers": thread_count(config)})
    with threads(thread_count(config)), _own_random_numbers():
        # Everything that can be refused is, before the folder is touched.
        Yardstick(config)
        learner = Learner(config, network)
        folder = RunFolder.create(out, config, overwrite)
        with Course(config) as course, Monitor(config, folder, progress) as monitor:
            save_at, finished, stop = 0.0, False, False
            while not stop:
                statistics = learner.iterate(course.progress)
                course.steps += learner.steps_each
                done, spent = course.progress, course.spent()
                monitor.update(learner.agent, spent, done, statistics)
                finished = done == 1
                stop = finished or course.interrupted
                if stop or time.monotonic() >= save_at:
                    figures = spent.model_dump(include={"steps", "cpu_seconds"})
                    run = Origin(command=command, seed=config.seed, **figures)
                    _save(learner, folder, [*earlier, run])
                    save_at = time.monotonic() + _SAVE_SECONDS
    return Run(folder.path, **spent.model_dump(), finished=finished)


def _save(learner: Learner, folder: RunFolder, runs: list[Origin]) -> None:
    if isinstance(learner.agent, NetworkAgent):
        network = learner.agent.network
        header = Header(shape=network.shape, rules=list(learner.config.rules), runs=runs)
        save_weights(folder.path / WEIGHTS_FILE, network, header)
    archive = io.BytesIO()
    learner.model.save(archive, exclude=["_last_obs"])
    write_bytes(folder.path / SB3_FILE, archive.getvalue(), overwrite=True)


@contextlib.contextmanager
def _own_random_numbers() -> Iterator[None]:
    """SB3 seeds and uses the global generators. The caller gets them back as they were."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
