"""What a run folder says about its run, and which runs differ only in their seed."""

import csv
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from yaniv_agents.network.own import Factory, check_named, find_factory, name_of
from yaniv_agents.network.weights import WEIGHTS_FILE, read_weights
from yaniv_env import Rules, YanivError
from yaniv_env.errors import brief, printable, reported_as
from yaniv_env.io.fields import validate
from yaniv_env.io.files import FileError, PathLike, read_text
from yaniv_env.io.formats import MAX_JSON_BYTES, Frozen
from yaniv_env.rules.text import title
from yaniv_env.specs.text import split_spec
from yaniv_train.run.config import FORMAT
from yaniv_train.run.folder import CONFIG_FILE, METRICS_FILE, snapshots_in
from yaniv_train.run.loop import Run

_NO_SETTING = ("format", "version", "versions", "seed")
_ONLY_WATCHING = ("baseline", "exploitability", "checkpoint_seconds")


class Logged(Frozen):
    """One row of a run's live results."""

    steps: int
    cpu_seconds: float
    progress: float
    margin: float
    margin_low: float
    margin_high: float


class _Config(Frozen):
    rules: list[Rules] = Field(min_length=1)
    seed: int
    baseline: str


@dataclass(frozen=True)
class SavedRun:
    """A run, as its folder has it."""

    folder: Path
    seed: int
    rules: Rules
    """Its first game, at which the live results were measured."""
    baseline: str
    settings: dict[str, Any]
    """All that bears on what it learns, but for the seed."""
    logged: list[Logged]
    network: Factory | None

    @classmethod
    def read(cls, given: PathLike, networks: Sequence[Factory]) -> "SavedRun":
        """A user's network comes with ``given``, or is the one of ``networks`` with its name."""
        folder, network = _folder_and_network(given)
        if not (folder / METRICS_FILE).is_file():
            raise FileError(
                f"{folder} holds no {METRICS_FILE}: name folders that `yaniv train` wrote"
            )
        written = FORMAT.read(folder / CONFIG_FILE)
        with reported_as(FileError, f"{folder} is damaged: "):
            config = validate(_Config, written)
            lines = read_text(folder / METRICS_FILE, MAX_JSON_BYTES).splitlines()
            if not (logged := [validate(Logged, row) for row in csv.DictReader(lines)]):
                raise FileError(f"its {METRICS_FILE} is empty")
        name = read_weights(folder)[1].network if (folder / WEIGHTS_FILE).exists() else None
        network = network or next((each for each in networks if name_of(each) == name), None)
        check_named(name, network, folder, "--network ")
        settings = _settings(written, config.rules, name)
        return cls(folder, config.seed, config.rules[0], config.baseline, settings, logged, network)

    def stages(self) -> list[Run]:
        """Its snapshots and then its last weights, as agents."""
        files = [*snapshots_in(self.folder).values(), self.folder]
        return list({stage.steps: stage for stage in map(self._stage, files)}.values())

    def _stage(self, path: Path) -> Run:
        has_header = path.is_file() or (path / WEIGHTS_FILE).exists()
        spent = read_weights(path)[1].runs[-1] if has_header else self.logged[-1]
        finished = self.logged[-1].progress == 1
        return Run(path, spent.steps, 0, spent.cpu_seconds, finished, network=self.network)


def _folder_and_network(given: PathLike) -> tuple[Path, Factory | None]:
    if isinstance(given, os.PathLike):
        return Path(given).expanduser(), getattr(given, "network", None)
    if not isinstance(given, str):
        raise YanivError(f"{brief(given)} is no run: give a folder or a Run")
    folder, options = split_spec(given)
    if other := options.keys() - {"network"}:
        raise YanivError(f"a run that is compared takes no option {min(other)}, only network")
    return Path(folder).expanduser(), find_factory(options["network"]) if options else None


def _settings(written: dict[str, Any], games: list[Rules], network: str | None) -> dict[str, Any]:
    """Flat, with ``shape.width`` and the like. Only Stable-Baselines3's runs have a ``policy``."""
    self_play = "policy" not in written
    skipped = (*_NO_SETTING, *_ONLY_WATCHING, *(["snapshots"] if self_play else []))
    settings = {
        "algo": "self-play" if self_play else "maskable-ppo",
        "network": network or "built-in",
    }
    settings |= {name: value for name, value in written.items() if name not in skipped}
    shape = settings.pop("shape", None)
    if network is None and isinstance(shape, dict):
        settings |= {f"shape.{name}": size for name, size in shape.items()}
    return settings | {"rules": "; ".join(map(title, games))}


def in_groups(runs: Sequence[SavedRun]) -> dict[str, list[SavedRun]]:
    """Runs with the same settings, under a label made of those in which the groups differ."""
    names = differing(runs)
    groups: dict[str, list[SavedRun]] = {}
    for run in runs:
        own = [name for name in names if name in run.settings]
        label = ", ".join(f"{name}={in_words(run.settings[name])}" for name in own)
        group = groups.setdefault(printable(label) or "all runs", [])
        if twin := next((other for other in group if other.seed == run.seed), None):
            raise YanivError(
                f"{twin.folder} and {run.folder} have the same settings and seed, so they are not "
                "two samples: leave one out"
            )
        group.append(run)
    return groups


def differing(runs: Sequence[SavedRun]) -> list[str]:
    """The settings that take more than one value, among the runs that have them."""
    values: dict[str, set[str]] = {}
    for run in runs:
        for name, value in run.settings.items():
            values.setdefault(name, set()).add(json.dumps(value))
    return [name for name, each in values.items() if len(each) > 1]


def in_words(value: Any) -> str:
    """A setting's value, for a label."""
    if isinstance(value, list):
        return "+".join(map(in_words, value)) or "none"
    return "none" if value is None else str(value)
