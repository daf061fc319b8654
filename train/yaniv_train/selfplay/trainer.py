"""A whole run: start or resume, iterate until the limit, and keep the folder up to date."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from yaniv_agents.network.weights import (
    restore_network,
)
from yaniv_env.io.files import FileError, PathLike
from yaniv_env.io.folders import sole_writer
from yaniv_train.run.config import LIMITS, ConfigError, refuse_code
from yaniv_train.run.devices import chosen_device, has_bfloat16, thread_count, threads
from yaniv_train.run.folder import CHECKPOINT_FILE, RunFolder
from yaniv_train.run.loop import Run, Status, first_network, train_to_limit
from yaniv_train.run.memory import feature_bytes, require_room
from yaniv_train.run.monitor import Monitor
from yaniv_train.run.processes import Processes
from yaniv_train.selfplay.actors import GAMES_AT_ONCE, games_of
from yaniv_train.selfplay.checkpoint import Checkpoint
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.learner import SelfPlayLearner

_BYTES_A_PLAYER = 200
"""What a decision keeps besides its features: each hand for the critic, and its return."""
_FOR_A_GPU: dict[str, Any] = {"tables": 32_768, "keep": 1}
"""There a pass costs little, and each actor needs a large share of tables to keep off the GIL."""


def train(
    config: TrainConfig | None = None,
    out: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: bool = True,
    command: str | None = None,
) -> Run:
    """Train a network by masked PPO, and write its run folder.

    Args:
        config: The settings; by default two minutes of two-player Yaniv.
        out: The run folder; by default the first free ``runs/<rules>-<number>``.
        overwrite: Let ``out`` replace an earlier run.
        progress: Show live results on stderr.
        command: How the weights say they were made; by default as this call.
    """
    config = config or TrainConfig()
    command = command or f"train({config.as_code()})"
    with Processes() as processes, ExitStack() as held:

        def begin() -> Checkpoint:
            network, earlier = first_network(config)
            settled = {"shape": network.shape.model_dump(), "workers": thread_count(config)}
            status = Status(
                config=config.model_dump(mode="json") | _suited(config) | settled,
                command=command,
                earlier_runs=earlier,
                processes=processes.size,
            )
            return Checkpoint(status, network.state_dict())

        start = processes.from_leader(begin)
        return _run(
            start, "init", processes, progress, lambda c: RunFolder.create(out, c, overwrite, held)
        )


def resume(folder: PathLike, *, progress: bool = True, **settings: Any) -> Run:
    """Go on from a run's last checkpoint, with the settings that it was started with.

    ``settings`` may change where it runs and what it shows, or set a new limit. Agents written as
    ``py:`` must be given again, since a file never makes us run code.
    """
    path = Path(folder).expanduser()
    file, held = path / CHECKPOINT_FILE, ExitStack()

    def load() -> Checkpoint:
        if not file.exists():
            raise FileError(f"{path} holds no {CHECKPOINT_FILE}: name a self-play run's folder")
        held.enter_context(sole_writer(path))
        start = Checkpoint.load(file)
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
        return _run(start, file, processes, progress, lambda config: RunFolder(path, config))


def _suited(config: TrainConfig) -> dict[str, Any]:
    """What ``device="auto"`` makes of the settings that were left alone."""
    device = chosen_device(config.device)
    if config.device != "auto" or device.type == "cpu":
        return {}
    suited = _FOR_A_GPU | ({"precision": "bfloat16"} if has_bfloat16(device) else {})
    return {name: suited[name] for name in suited.keys() - config.model_fields_set}


def _require_room(config: TrainConfig) -> None:
    games = [rules for rules, _ in games_of(config)]
    largest = max(games, key=lambda rules: (rules.players, rules.hand_size))
    each = feature_bytes(largest) + _BYTES_A_PLAYER * largest.players
    # Each game's rollout and minibatches, with the next rollout if actors play it meanwhile.
    copies = 1 + config.keep + (thread_count(config) > 1)
    at_once = min(len(games), GAMES_AT_ONCE)
    require_room(config, config.tables, games, (at_once * copies + 1) * each)


def _run(
    start: Checkpoint,
    source: PathLike,
    processes: Processes,
    show: bool,
    open_folder: Callable[[TrainConfig], RunFolder],
) -> Run:
    """Everything that can be refused is, before the folder is touched."""
    config = TrainConfig(**start.status.config)
    _require_room(config)
    monitor = Monitor(config, show)
    processes.use(chosen_device(config.device))
    network = restore_network(config.shape, start.weights, source).to(processes.device)
    saved = start if start.status.iteration else None
    try:
        learner = SelfPlayLearner(config, network, processes, saved)
    except (AttributeError, LookupError, RuntimeError, ValueError) as error:
        if saved is None:
            raise
        raise FileError(f"{source} cannot be resumed: {error}") from None
    folder = processes.from_leader(lambda: open_folder(config))
    with threads(learner.threads), learner:
        return train_to_limit(
            learner, start.status, folder, monitor, processes, config.checkpoint_seconds
        )
