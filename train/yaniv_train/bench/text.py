"""A result for a terminal of 80 columns."""

import math
from collections.abc import Iterator

from yaniv_env.errors import printable
from yaniv_train.bench.result import BenchResult, Measurement, Row, Spread

__all__ = ["as_text"]


def as_text(result: BenchResult) -> str:
    """Each row's figure beside its target, with what was measured under it."""
    heading = (
        f"{printable(result.processor)}, {result.cores} cores, seed {result.seed}. "
        "Medians of the repeats, with their range.\n"
        "Seconds are CPU time on one core, unless a row says otherwise."
    )
    return "\n\n".join([heading, *("\n".join(_lines(row)) for row in result.rows)])


def _lines(row: Row) -> Iterator[str]:
    yield f"{row.name}: {row.what}"
    if (found := row.measurement) is None:
        yield f"  skipped: {row.skipped}"
        return
    for name, side in found.sides.items():
        yield f"  {name:<24}{_number(side.median):>12} {row.unit:<9}{_range(side)}".rstrip()
    yield "  " + _verdict(row, found)


def _verdict(row: Row, found: Measurement) -> str:
    unit = "×" if found.peer else f" {row.unit}"
    figure = f"{_number(found.figure.median)}{unit} {_range(found.figure)}".rstrip()
    target = f"target {row.bound} {row.target:,g}{unit}"
    if found.reachable is not None and found.reachable < row.target:
        target += f" or the machine's {_number(found.reachable)}{unit}"
    verdict = f"{figure}; {target}: {'met' if row.met else 'MISSED'}"
    if row.aim is None:
        return verdict
    reached = "met" if found.figure.median >= row.aim else "not met"
    return f"{verdict}; aim {row.aim:,g}{unit}: {reached}"


def _range(spread: Spread) -> str:
    return f"({_number(spread.low)} to {_number(spread.high)})" if spread.repeats > 1 else ""


def _number(value: float) -> str:
    """Three significant figures, which is as much as a timing is good for; four from 1,000."""
    decimals = 2 + (1000 <= value < 10_000) - math.floor(math.log10(value))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"
