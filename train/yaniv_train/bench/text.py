"""A result for a terminal."""

import math
from collections.abc import Iterator

from yaniv_agents.reports.tables import TextTable, plain_text
from yaniv_train.bench.rows import BenchResult, Row
from yaniv_train.bench.timing import Spread

__all__ = ["as_text"]


def as_text(result: BenchResult) -> str:
    """A table for each row: what its sides reached, and their ratio."""
    return plain_text(
        f"{result.processor}, {result.cores} cores, seed {result.seed}.",
        "Seconds are CPU time on one core, unless a row says otherwise.",
        *(block for row in result.rows for block in _blocks(row)),
    )


def _blocks(row: Row) -> Iterator[str | TextTable]:
    yield from ("", f"{row.name}: {row.what}")
    if (found := row.measurement) is None:
        yield f"skipped: {row.skipped}"
        return
    lines = [_line(name, side, f" {row.unit}") for name, side in found.sides.items()]
    ratio = [_line("ratio", found.figure, "×")] if found.peer else []
    yield TextTable(["", "median", "range" * (found.figure.repeats > 1)], lines + ratio)


def _line(name: str, spread: Spread, unit: str) -> list[str]:
    extent = f"{_number(spread.low)} to {_number(spread.high)}" if spread.repeats > 1 else ""
    return [name, _number(spread.median) + unit, extent]


def _number(value: float) -> str:
    """Three significant figures, which is as much as a timing is good for; four from 1,000."""
    decimals = 2 + (1000 <= value < 10_000) - math.floor(math.log10(value))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"
