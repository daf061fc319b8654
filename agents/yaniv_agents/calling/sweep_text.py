"""A sweep in words, and for a terminal of 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence

from yaniv_agents.calling.candidates import highest_threshold
from yaniv_agents.calling.measures import MEASURES, Measure
from yaniv_agents.calling.sweep_result import CrossTable, TableSweep, ThresholdSweep
from yaniv_agents.evaluation.text import WIDTH
from yaniv_agents.reports import wording
from yaniv_env.errors import printable
from yaniv_env.rules.text import describe

_CROSS_COLUMNS = 8


def title(sweep: ThresholdSweep) -> str:
    """Who played."""
    return f"Call thresholds: {sweep.players_named}"


def setting(sweep: ThresholdSweep, table: TableSweep) -> str:
    """The rules, the sample and the seed."""
    matches = f" and {table.matches:,} matches" if table.matches else ""
    return (
        f"{describe(table.rules).splitlines()[0]}; seed {sweep.seed}; "
        f"{table.hands:,} hands{matches} a threshold"
    )


def measures(table: TableSweep) -> list[Measure]:
    """The figures that were played for."""
    return [each for name, each in MEASURES.items() if getattr(table.thresholds[0], name)]


def findings(sweep: ThresholdSweep, table: TableSweep) -> Iterator[str]:
    """The best threshold, and how sure that is."""
    measure, thresholds = sweep.measure, [row.threshold for row in table.thresholds]
    yield f"Best for {measure.label}: threshold {table.best}."
    if table.fresh is None:
        yield "It was not checked on fresh deals."
    else:
        result = f"{measure.heading} {measure.show(table.fresh)}"
        verdict = "Confirmed" if table.confirmed else "Not confirmed"
        yield f"{verdict} on fresh deals ({result})."
    if table.ahead:
        yield f"Better than it there: {_listed(table.ahead)}."
    if table.tied:
        yield f"Cannot be told from it: {_listed(table.tied)}."
    elif len(thresholds) > 1 and not table.ahead:
        yield "Every other threshold is clearly behind."
    if table.best == thresholds[-1] != highest_threshold(table.rules):
        yield "It is the highest tried, so a higher one may be better."
    if table.best == thresholds[0] > 0:
        yield "It is the lowest tried, so a lower one may be better."
    if (limit := table.rules.highest_call) is not None and thresholds[-1] > max(limit, 0):
        yield f"Thresholds above {limit} differ from it only in the opening call."


def cross_caption(sweep: ThresholdSweep, cross: CrossTable) -> str:
    """What the cross-table shows."""
    return (
        f"{printable(sweep.agent)} against itself: {MEASURES[cross.figure].heading} of the row's "
        f"threshold against the column's, {cross.hands:,} hands a pair"
    )


def mix(table: TableSweep, cross: CrossTable) -> str:
    """The equilibrium, in words."""
    shares = []
    for row, share in zip(table.thresholds, cross.equilibrium, strict=True):
        if share.mean > 0:
            span = wording.span("equilibrium", share)
            percent = f"{wording.number('equilibrium', share.mean)}%"
            shares.append(f"threshold {row.threshold}, {percent}{span and f' ({span})'}")
    return f"Equilibrium, the mix that no threshold beats: {'; '.join(shares)}."


def sweep_text(sweep: ThresholdSweep) -> str:
    """Plain text."""
    lines = _prose(title(sweep))
    for table in sweep.tables:
        lines += ["", *_prose(setting(sweep, table)), "", *_figures(table), ""]
        lines += _prose(" ".join(findings(sweep, table)))
        if (cross := table.cross_table) is not None:
            lines += ["", *_prose(f"{cross_caption(sweep, cross)}:"), *_cross_table(table, cross)]
            lines += _prose(mix(table, cross))
    return "\n".join([*lines, "", "± is the 95% interval. Asaf is the share of calls that failed."])


def _prose(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH)


def _listed(thresholds: Sequence[int]) -> str:
    return ", ".join(map(str, thresholds))


def _figures(table: TableSweep) -> Iterator[str]:
    shown = [measure for measure in measures(table) if measure.name != "call_rate"]
    rows = [["threshold", *(measure.heading for measure in shown)]]
    for row in table.thresholds:
        label = f"{'* ' if row.threshold == table.best else ''}{row.threshold}"
        rows.append([label, *(measure.show(getattr(row, measure.name)) for measure in shown)])
    return _aligned(rows)


def _cross_table(table: TableSweep, cross: CrossTable) -> Iterator[str]:
    """Each interval goes under its figure, and columns go a few at a time."""
    figure, names = MEASURES[cross.figure], [str(row.threshold) for row in table.thresholds]
    for start in range(0, len(names), _CROSS_COLUMNS):
        columns = range(start, min(start + _CROSS_COLUMNS, len(names)))
        rows = [["threshold", *(names[column] for column in columns)]]
        for row, cells in enumerate(cross.cells):
            shown = [None if column == row else cells[column] for column in columns]
            rows.append([names[row], *(figure.number(c.mean) if c else "" for c in shown)])
            rows.append(["", *(figure.reach(c) if c else "" for c in shown)])
        yield from _aligned(rows)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.rjust, row, widths)).rstrip()
