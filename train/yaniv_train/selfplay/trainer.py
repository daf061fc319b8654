"""A whole run: start or resume, iterate until the limit, and keep the folder up to date."""

import dataclasses
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from yaniv_agents.network.model import Network
from yaniv_agents.network.own import (
    Factory,
    NetworkSpec,
    check_named,
    find_factory,
    name_of,
    restore_own,
)
from yaniv_agents.network.weights import restore_network
from yaniv_env.io.files import FileError, PathLike
from yaniv_env.io.folders import sole_writer
from yaniv_train.run.config import LIMITS, ConfigError, refuse_code
from yaniv_train.run.devices import chosen_device, has_bfloat16, thread_count, threads
from yaniv_train.run.folder import CHECKPOINT_FILE, RunFolder
from yaniv_train.run.loop import Run, Status, first_network, first_own_network, train_to_limit
from yaniv_train.run.monitor import Monitor
from yaniv_train.run.processes import Processes
from yaniv_train.selfplay.checkpoint import Checkpoint
from yaniv_train.selfplay.checks import check_memory, check_own_network
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.learner import SelfPlayLearner
from yaniv_train.selfplay.models import AnyNetwork

_FOR_A_GPU: dict[str, Any] = {"tables": 32_768, "keep": 1}
"""There a pass costs little, and each actor needs a large share of tables to keep off the GIL."""


def train(
    config: TrainConfig | None = None,
    out: PathLike | None = None,
    *,
    network: NetworkSpec | None = None,
    overwrite: bool = False,
    progress: bool = True,
    command: str | None = None,
) -> Run:
    """Train a network by masked PPO, and write its run folder.

    Args:
        config: The settings; by default two minutes of two-player Yaniv.
        out: The run folder; by default the first free ``runs/<rules>-<number>``.
        network: Your own, in place of the project's: a torch module's class, or
            ``py:module:Class``. docs/networks.md says what it must define.
        overwrite: Let ``out`` replace an earlier run.
        progress: Show live results on stderr.
        command: How the weights say they were made; by default as this call.
    """
    config = config or TrainConfig()
    factory = None if network is None else find_factory(network)
    name = None if factory is None else name_of(factory)
    command = command or f"train({config.as_code()}{f', network={name}' if name else ''})"
    with Processes() as processes, ExitStack() as held:

        def begin() -> Checkpoint:
            first, earlier = (
                first_own_network(config, factory) if factory else first_network(config)
            )
            shape = first.shape if isinstance(first, Network) else config.shape
            settled = {"shape": shape.model_dump(), "workers": thread_count(config)}
            status = Status(
                config=config.model_dump(mode="json") | _suited(config) | settled,
                command=command,
                earlier_runs=earlier,
                network=name,
                processes=processes.size,
            )
            return Checkpoint(status, first.state_dict())

        start = processes.from_leader(begin)
        return _run(
            start,
            "init",
            factory,
            processes,
            progress,
            lambda c: RunFolder.create(out, c, overwrite, held),
        )


def resume(
    folder: PathLike, *, network: NetworkSpec | None = None, progress: bool = True, **settings: Any
) -> Run:
    """Go on from a run's last checkpoint, with the settings that it was started with.

    ``settings`` may change where it runs and what it shows, or set a new limit. Agents written as
    ``py:`` must be given again, since a file never makes us run code. So must a ``network`` of
    your own, unless ``folder`` is the ``Run``.
    """
    network = network or getattr(folder, "network", None)
    factory = None if network is None else find_factory(network)
    path = Path(folder).expanduser()
    file, held = path / CHECKPOINT_FILE, ExitStack()

    def load() -> Checkpoint:
        if not file.exists():
            raise FileError(f"{path} holds no {CHECKPOINT_FILE}: name a self-play run's folder")
        held.enter_context(sole_writer(path))
        start = Checkpoint.load(file)
        check_named(start.status.network, factory, path, "--resume --network ")
        saved = start.status.config
        refuse_code({name: saved[name] for name in saved.keys() - settings.keys()}, file)
        start.status.config = now = (
            TrainConfig(**saved).resumed_with(settings).model_dump(mode="json")
        )
        if changed := [f"{name}={now[name]}" for name in LIMITS if now[name] != saved.get(name)]:
            start.status.command += f"; from step {start.status.spent.steps}, {' '.join(changed)}"
        return start

    with Processes() as processes, held:
        start = processes.from_leader(load)
        if start.status.processes != processes.size:
            raise ConfigError(
                f"{path} was trained by {start.status.processes} processes, not {processes.size}: "
                "start as many, or begin a new run with --init"
            )
        return _run(
            start, file, factory, processes, progress, lambda config: RunFolder(path, config)
        )


def _suited(config: TrainConfig) -> dict[str, Any]:
    """What ``device="auto"`` makes of the settings that were left alone."""
    device = chosen_device(config.device)
    if config.device != "auto" or device.type == "cpu":
        return {}
    suited = _FOR_A_GPU | ({"precision": "bfloat16"} if has_bfloat16(device) else {})
    return {name: suited[name] for name in suited.keys() - config.model_fields_set}


def _restore(
    config: TrainConfig, start: Checkpoint, source: PathLike, factory: Factory | None
) -> AnyNetwork:
    """The network of ``start``, once the run is known to suit it and to fit in memory."""
    if factory is None:
        check_memory(config, None)
        return restore_network(config.shape, start.weights, source)
    network = restore_own(factory, config.rules[0], start.weights, source)
    check_own_network(config, network)
    check_memory(config, network)
    return network


def _run(
    start: Checkpoint,
    source: PathLike,
    factory: Factory | None,
    processes: Processes,
    show: bool,
    open_folder: Callable[[TrainConfig], RunFolder],
) -> Run:
    """Everything that can be refused is, before the folder is touched."""
    config = TrainConfig(**start.status.config)
    network = _restore(config, start, source, factory)
    monitor = Monitor(config, show)
    processes.use(chosen_device(config.device))
    network.to(processes.device)
    saved = start if start.status.iteration else None
    try:
        learner = SelfPlayLearner(config, network, processes, saved)
    except (AttributeError, LookupError, RuntimeError, ValueError) as error:
        if saved is None:
            raise
        raise FileError(f"{source} cannot be resumed: {error}") from None
    folder = processes.from_leader(lambda: open_folder(config))
    with threads(learner.threads), learner:
        saving = config.checkpoint_seconds, config.snapshots
        run = train_to_limit(learner, start.status, folder, monitor, processes, *saving)
    return dataclasses.replace(run, network=factory)
