"""A whole run: start or resume, iterate until the limit, and keep the folder up to date."""

import contextlib
import time
from pathlib import Path
from typing import Any

from yaniv_agents.network.agent import NetworkAgent
from yaniv_agents.network.weights import (
    WEIGHTS_FILE,
    Header,
    Origin,
    restore_network,
    save_weights,
)
from yaniv_env.io.files import FileError, PathLike
from yaniv_train.run.clock import Course
from yaniv_train.run.config import LIMITS, ConfigError, refuse_code
from yaniv_train.run.folder import CHECKPOINT_FILE, RunFolder
from yaniv_train.run.monitor import Monitor, Yardstick
from yaniv_train.run.result import Run
from yaniv_train.run.start import chosen_device, first_network, thread_count, threads
from yaniv_train.selfplay.checkpoint import Checkpoint, Status
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.learner import Learner
from yaniv_train.selfplay.team import Team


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
    with Team() as team:

        def begin() -> Checkpoint:
            network, earlier = first_network(config)
            settled = {"shape": network.shape.model_dump(), "workers": thread_count(config)}
            status = Status(
                config=config.model_dump(mode="json") | settled,
                command=command,
                earlier_runs=earlier,
                processes=team.size,
            )
            return Checkpoint(status, network.state_dict())

        start = team.from_leader(begin)
        learner = _learner(start, team, "init")
        folder = team.from_leader(lambda: RunFolder.create(out, learner.config, overwrite))
        return _run(learner, start.status, folder, team, progress)


def resume(folder: PathLike, *, progress: bool = True, **settings: Any) -> Run:
    """Go on from a run's last checkpoint, with the settings that it was started with.

    ``settings`` may change where it runs and what it shows, or set a new limit. Agents written as
    ``py:`` must be given again, since a file never makes us run code.
    """
    path = Path(folder).expanduser()
    file = path / CHECKPOINT_FILE

    def load() -> Checkpoint:
        if not file.exists():
            raise FileError(f"{path} holds no {CHECKPOINT_FILE}: name a self-play run's folder")
        start = Checkpoint.load(file)
        saved = start.status.config
        refuse_code({name: saved[name] for name in saved.keys() - settings.keys()}, file)
        start.status.config = now = (
            TrainConfig(**saved).resumed_with(settings).model_dump(mode="json")
        )
        if changed := [f"{name}={now[name]}" for name in LIMITS if now[name] != saved.get(name)]:
            start.status.command += f"; from step {start.status.spent.steps}, {' '.join(changed)}"
        return start

    with Team() as team:
        start = team.from_leader(load)
        if start.status.processes != team.size:
            raise ConfigError(
                f"{path} was trained by {start.status.processes} processes, not {team.size}: "
                "start as many, or begin a new run with --init"
            )
        learner = _learner(start, team, file)
        return _run(learner, start.status, RunFolder(path, learner.config), team, progress)


def _learner(start: Checkpoint, team: Team, source: PathLike) -> Learner:
    """Everything that can be refused is, before the folder is touched."""
    config = TrainConfig(**start.status.config)
    Yardstick(config)
    team.use(chosen_device(config.device))
    network = restore_network(config.shape, start.weights, source).to(team.device)
    if not start.status.iteration:
        return Learner(config, network, team)
    try:
        learner = Learner(config, network, team, start.logbooks[team.rank])
        learner.optimizer.restore(start.optimizer)
    except (LookupError, RuntimeError, ValueError) as error:
        raise FileError(f"{source} cannot be resumed: {error}") from None
    return learner


def _run(learner: Learner, status: Status, folder: RunFolder, team: Team, show: bool) -> Run:
    config, agent = learner.config, NetworkAgent(learner.network)
    with contextlib.ExitStack() as stack:
        stack.enter_context(threads(thread_count(config)))
        course = stack.enter_context(Course(config, status.spent))
        monitor = None
        if team.leads:
            monitor = stack.enter_context(Monitor(config, folder, show, status.rows))
        progress, saved_at, stop = team.gather(course.progress)[0], time.monotonic(), False
        _save(learner, status, folder, team)
        while progress < 1 and not stop:
            statistics = learner.iterate(status.iteration, progress)
            status.iteration += 1
            course.steps += learner.steps_each
            due = time.monotonic() >= saved_at + config.checkpoint_seconds
            # The leader's clock decides, so that all members keep in step.
            news = team.gather((course.progress, due, course.interrupted))
            (progress, due, _), stop = news[0], any(each[2] for each in news)
            status.spent = course.spent(team.size)
            if monitor is not None:
                monitor.update(agent, status.spent, progress, statistics)
                status.rows = [dict(row) for row in monitor.rows]
            if due or stop or progress == 1:
                _save(learner, status, folder, team)
                saved_at = time.monotonic()
    return Run(folder.path, **status.spent.model_dump(), finished=progress == 1)


def _save(learner: Learner, status: Status, folder: RunFolder, team: Team) -> None:
    own = {game: tables.logbook.arrays() for game, tables in enumerate(learner.games)}
    logbooks = dict(enumerate(team.gather(own)))
    if not team.leads:
        return
    network, config, spent = learner.network, learner.config, status.spent
    checkpoint = Checkpoint(status, network.state_dict(), learner.optimizer.state(), logbooks)
    checkpoint.save(folder.path / CHECKPOINT_FILE)
    run = Origin(
        command=status.command, seed=config.seed, steps=spent.steps, cpu_seconds=spent.cpu_seconds
    )
    header = Header(shape=network.shape, rules=list(config.rules), runs=[*status.earlier_runs, run])
    save_weights(folder.path / WEIGHTS_FILE, network, header)
