"""The ``--out`` folder: finished parts while a run lasts, and its results once it is over."""

import hashlib
import io
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.jobs.workers import Workers
from yaniv_agents.reports.formats import json_text, read_versioned
from yaniv_env.io.files import (
    FileError,
    PathLike,
    check_writable,
    new_folder,
    write_bytes,
    write_text,
)

P = TypeVar("P")
Arrays = dict[str, NDArray[Any]]

FORMAT, VERSION = "yaniv-parts", 1


class Output:
    """A folder that is new, empty, or holds the unfinished parts of this very run.

    Args:
        path: The folder.
        identity: JSON data that holds everything on which the parts' results depend.
        files: The names of the results to come, so that a clash is refused before the work.
        overwrite: Replace those files, and discard the parts of any other run.
    """

    def __init__(
        self,
        path: PathLike,
        identity: Mapping[str, Any],
        files: Sequence[str],
        overwrite: bool = False,
    ) -> None:
        self.path = new_folder(path, overwrite=True)
        self._parts = self.path / "unfinished-parts"
        marker = self._parts / "run.json"
        wanted = json.loads(json_text({"format": FORMAT, "version": VERSION, **identity}))
        for name in files:
            check_writable(self.path / name, overwrite=True)
        try:
            self.resumed = marker.exists() and self._is_same_run(marker, wanted)
        except FileError:
            if not overwrite:
                raise
            self.resumed = False
        if not self.resumed:
            if not overwrite and any(self.path.iterdir()):
                raise FileError(f"{self.path} is not empty: choose another folder, or --overwrite")
            self._discard_parts()
            write_text(marker, json_text(wanted))

    def _is_same_run(self, marker: Path, wanted: dict[str, Any]) -> bool:
        found = read_versioned(marker, FORMAT, VERSION)
        if changed := [key for key in {**wanted, **found} if found.get(key) != wanted.get(key)]:
            raise FileError(
                f"{self.path} holds parts of a run with other {', '.join(changed)}: repeat that "
                "run to resume it, choose another folder, or start again with --overwrite"
            )
        return True

    def _discard_parts(self) -> None:
        if self._parts.exists():
            shutil.rmtree(self._parts)

    def _file(self, part: object) -> Path:
        return self._parts / f"{hashlib.sha256(repr(part).encode()).hexdigest()[:24]}.npz"

    def holds(self, part: object) -> bool:
        """Whether the part is finished. Parts are told apart by their ``repr``."""
        return self._file(part).exists()

    def load(self, part: object) -> Arrays | None:
        """A finished part, or None if its file is damaged."""
        try:
            with self._file(part).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error):
            return None

    def keep(self, part: object, arrays: Arrays) -> None:
        """Store a finished part."""
        data = io.BytesIO()
        np.savez_compressed(data, **arrays)  # type: ignore[arg-type]
        write_bytes(self._file(part), data.getvalue(), overwrite=True)

    def finish(self, files: Mapping[str, str]) -> None:
        """Write the results, by file name, and only then remove the parts."""
        for name, text in files.items():
            write_text(self.path / name, text, overwrite=True)
        self._discard_parts()


def run_parts(
    job: Callable[[P], Arrays], parts: Sequence[P], workers: Workers, output: Output | None = None
) -> Iterator[Arrays]:
    """``workers.map``, except that ``output`` keeps each result and supplies those it has."""
    if output is None:
        yield from workers.map(job, parts)
        return
    held = [output.holds(part) for part in parts]
    fresh = workers.map(job, [part for part, done in zip(parts, held, strict=True) if not done])
    for part, done in zip(parts, held, strict=True):
        arrays = output.load(part) if done else None
        if arrays is None:
            arrays = job(part) if done else next(fresh)
            output.keep(part, arrays)
        yield arrays
