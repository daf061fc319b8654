"""A result for a terminal of 80 columns."""

import io
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.table import Table

from yaniv_agents.evaluation.result import ArenaResult, Figures
from yaniv_agents.reports import wording
from yaniv_agents.stats.intervals import Estimate
from yaniv_env.errors import printable

WIDTH = 80
_SHOWN = ("margin", "win_rate", "points", "call_rate", "asaf_rate", "stalled")
_CROSS_COLUMNS = 4


def as_text(result: ArenaResult) -> str:
    """Plain text, in which nothing of a name is read as markup."""
    text = io.StringIO()
    console = Console(
        file=text,
        width=WIDTH,
        color_system=None,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    for block in _blocks(result):
        console.print(block)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _blocks(result: ArenaResult) -> Iterator[RenderableType]:
    yield printable(wording.title(result))
    yield wording.setting(result) + "\n"
    if result.schedule == "gauntlet":
        yield _figures("against", [(pairing.opponent, pairing) for pairing in result.pairings])
    else:
        yield _ratings(result)
        yield f"\n{wording.cross_caption(result)}:"
        yield from _cross_table(result)
        yield ""
        yield _figures("overall", [(agent.name, agent) for _, agent in wording.ranked(result)])
    yield "\n± is the 95% interval. A positive margin is points a hand to the good."
    yield from wording.notes(result)


def _table(first: str, headings: Sequence[str]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _figures(first: str, rows: Sequence[tuple[str, Figures]]) -> Table:
    """Each interval goes under its figure, since six of them do not fit in a line."""
    table = _table(first, [wording.HEADINGS[name] for name in _SHOWN])
    for label, figures in rows:
        table.add_row(
            printable(label), *(_cell(name, getattr(figures, name), "\n") for name in _SHOWN)
        )
    return table


def _cell(name: str, value: Estimate | None, gap: str = " ", *, signed: bool = False) -> str:
    if value is None:
        return ""
    mean = wording.number(name, value.mean, signed=signed)
    return f"{mean}{gap}{wording.reach(name, value)}".strip()


def _ratings(result: ArenaResult) -> Table:
    mixes = result.agents[0].equilibrium is not None
    table = _table("agent", ["rating", *(["equilibrium %", "its interval"] if mixes else [])])
    for rank, (_, agent) in enumerate(wording.ranked(result), 1):
        cells = [_cell(result.headline, agent.rating, signed=True)]
        if (share := agent.equilibrium) is not None:
            cells += [wording.number("equilibrium", share.mean), wording.span("equilibrium", share)]
        table.add_row(f"{rank} {printable(agent.name)}", *cells)
    return table


def _cross_table(result: ArenaResult) -> Iterator[Table]:
    """Columns go by rank, a few at a time."""
    order = wording.ranked(result)
    for start in range(0, len(order), _CROSS_COLUMNS):
        columns = [number for number, _ in order[start : start + _CROSS_COLUMNS]]
        table = _table("", [str(start + offset + 1) for offset in range(len(columns))])
        for rank, (row, agent) in enumerate(order, 1):
            cells = (_cell(result.headline, result.cross[row][column]) for column in columns)
            table.add_row(f"{rank} {printable(agent.name)}", *cells)
        yield table
