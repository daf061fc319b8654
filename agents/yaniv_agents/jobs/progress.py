"""A progress bar on stderr, shown only in a terminal."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

OnProgress = Callable[[int, int], None]
"""Told how much is done, and how much is planned so far."""


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[OnProgress]:
    """A function that moves the bar, which disappears at the end."""
    console = Console(stderr=True)
    counts = TextColumn(f"{{task.completed:,}} of {{task.total:,}} {unit}")
    bar = Progress(
        BarColumn(),
        counts,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    with bar:
        task = bar.add_task(unit, total=0, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
