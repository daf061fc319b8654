"""Running a study's parts on the arena's workers, with its progress and its resumable folder."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from yaniv_agents.calling.jobs import Job, Part
from yaniv_agents.jobs.output import Arrays, Output, run_parts
from yaniv_agents.jobs.progress import OnProgress
from yaniv_agents.jobs.workers import Workers
from yaniv_env.io.files import PathLike

_PROBE_DEALS = 32


class Runner:
    """Plays parts in order, and keeps them in ``output`` if there is one."""

    def __init__(self, pool: Workers, output: Output | None, progress: OnProgress | None) -> None:
        self._pool, self._output, self._progress = pool, output, progress
        self._done = self._planned = 0

    def run(self, job: Job, parts: Sequence[Part]) -> Iterator[Arrays]:
        """Each part's result."""
        self._planned += len(parts)
        for arrays in run_parts(job, parts, self._pool, self._output):
            self._done += 1
            if self._progress is not None:
                self._progress(self._done, self._planned)
            yield arrays

    def add_up(self, job: Job, parts: Sequence[Part], sums: Arrays | None = None) -> Arrays:
        """The parts' tallies, added to ``sums``."""
        total = dict(sums or {})
        for arrays in self.run(job, parts):
            total |= {name: total.get(name, 0) + values for name, values in arrays.items()}
        return total


def open_output(
    out: PathLike | None,
    jobs: Sequence[Job],
    lengths: Mapping[str, Any],
    files: Sequence[str],
    overwrite: bool,
) -> Output | None:
    """The folder for these jobs. It holds their unfinished parts, or must be free."""
    if out is None:
        return None
    identity = {
        **jobs[0].setting(),
        "rules": [job.rules.model_dump() for job in jobs],
        "thresholds": jobs[0].thresholds,
        "lengths": dict(lengths),
        "play by the agents": [_probe(job) for job in jobs],
    }
    return Output(out, identity, files, overwrite)


def _probe(job: Job) -> str:
    """A digest of some hands, which shows a change to an agent's code."""
    endings = job(job.parts("chart", 0, _PROBE_DEALS)[0])["endings"]
    return hashlib.sha256(endings.tobytes()).hexdigest()
