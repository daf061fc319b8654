"""The file that a game is kept in."""

import itertools
from pathlib import Path

from yaniv_env.errors import RecordError
from yaniv_env.io.files import check_writable
from yaniv_env.record import GameRecord


class SaveFile:
    """Saves one game again and again, and never over another.

    Without a ``path`` it is the first free one of ``game.jsonl``, ``game-2.jsonl`` and so on.
    """

    def __init__(self, path: Path | None, overwrite: bool) -> None:
        self.path = check_writable(path or _free(Path("game.jsonl")), overwrite)
        self._expected = _stamp(self.path)
        self._saved: GameRecord | None = None

    def save(self, record: GameRecord) -> None:
        """Write ``record``; beside the file, if something else has written to that meanwhile."""
        found = _stamp(self.path)
        if found is not None and record is self._saved and found == self._expected:
            return
        if found not in (None, self._expected) and not _holds(self.path, record):
            self.path = _free(self.path)
        record.save(self.path, overwrite=True)
        self._saved, self._expected = record, _stamp(self.path)


def _free(path: Path) -> Path:
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not each.exists())


def _stamp(path: Path) -> tuple[int, int, int] | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _holds(path: Path, record: GameRecord) -> bool:
    """True after a save that was interrupted just as it had finished."""
    try:
        return GameRecord.load(path) == record
    except RecordError:
        return False
