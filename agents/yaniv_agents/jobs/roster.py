"""The agents of a run: named, built once in each process, and fingerprinted."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from yaniv_agents.jobs.play import play
from yaniv_env.errors import AgentError, brief, printable
from yaniv_env.rules import Rules
from yaniv_env.seeds import derive_seed, table_seeds
from yaniv_env.specs import AgentSpec, make_agent
from yaniv_env.specs.protocol import Agent
from yaniv_env.specs.text import exists, split_spec

MAX_NAME = 200
_PROBE_HANDS = 256
_WEIGHTS = (".safetensors", ".zip", ".pth")


class Roster:
    """Agents by number. It pickles as their specs, and a worker builds each on first use.

    Every agent gets the same seed, so its play does not depend on who else is named.
    """

    def __init__(
        self, specs: Sequence[AgentSpec], rules: Rules, seed: int, names: Sequence[str] = ()
    ) -> None:
        if isinstance(names, str) or len(names) > len(specs):
            raise AgentError(f"give a list of at most {len(specs)} names, not {brief(names)}")
        self.specs = list(specs)
        self.names = _distinct([*names, *map(describe, self.specs[len(names) :])])
        self.rules = rules
        self._seed = seed
        self.files = [_file_digest(spec) for spec in self.specs]
        """For each agent, the SHA-256 of the weights and other files that its spec names."""
        self._built: dict[int, Agent] = {}
        for number in range(len(self)):  # A bad spec is refused before any work.
            self[number]

    def __len__(self) -> int:
        return len(self.specs)

    def __getitem__(self, number: int) -> Agent:
        if number not in self._built:
            agent = make_agent(self.specs[number], self.rules, derive_seed(self._seed, "agents"))
            if _file_digest(self.specs[number]) != self.files[number]:
                raise AgentError(
                    f"the files of {self.names[number]!r} changed during the run, or differ on a "
                    "worker: evaluate a copy that stays as it is"
                )
            self._built[number] = agent
        return self._built[number]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_built": {}}

    def probe(self, number: int, most_hands: int = _PROBE_HANDS) -> str:
        """A fingerprint of some self-play, which shows a change to an agent's code or object."""
        seeds = table_seeds(self._seed, "arena probe", min(most_hands, _PROBE_HANDS))
        hands = play([self[number]], 0, self.rules, seeds, names=[self.names[number]])
        return fingerprint(hands.hand_totals, hands.turns)

    def to_json(self) -> list[dict[str, Any]]:
        """Each agent's name, spec and file digest."""
        return [
            {"name": name, "spec": describe(spec), "files": files}
            for name, spec, files in zip(self.names, self.specs, self.files, strict=True)
        ]


def fingerprint(*arrays: NDArray[Any]) -> str:
    """A digest by which a resumed run can tell that something is as it was."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def describe(spec: AgentSpec) -> str:
    """A spec as text; for an object, the name of its function or class."""
    if isinstance(spec, str | os.PathLike):
        return printable(os.fspath(spec).strip())
    return str(getattr(spec, "__name__", type(spec).__name__))


def _distinct(wanted: Sequence[str]) -> list[str]:
    names: list[str] = []
    uses: Counter[str] = Counter()
    for given in wanted:
        if not isinstance(given, str) or not given.strip():
            raise AgentError(f"{brief(given)} cannot name an agent: give some text")
        name = stem = printable(given.strip())[-MAX_NAME:]
        while name in names:
            uses[stem] += 1
            name = f"{stem} #{uses[stem] + 1}"
        names.append(name)
    return names


def _file_digest(spec: AgentSpec) -> str | None:
    if isinstance(spec, str):
        target, options = split_spec(spec)
        named = [target, *options.values()]
    else:
        named = [os.fspath(spec)] if isinstance(spec, os.PathLike) else []
    files: list[Path] = []
    for path in (Path(text).expanduser() for text in named if text and exists(text)):
        inside = sorted(path.iterdir()) if path.is_dir() else []
        files += [file for file in inside if file.suffix in _WEIGHTS] if inside else [path]
    digest = hashlib.sha256()
    readable = [file for file in files if file.is_file()]
    for file in readable:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest() if readable else None
