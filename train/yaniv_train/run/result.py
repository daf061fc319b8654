"""What a trainer hands back."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """A finished or interrupted run. Like its ``folder``, it is an agent spec."""

    folder: Path
    steps: int
    seconds: float
    cpu_seconds: float
    finished: bool
    """False after Ctrl-C or SIGTERM."""

    def __fspath__(self) -> str:
        return str(self.folder)
