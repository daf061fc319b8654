"""A call chart with the evidence for each of its cells."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from yaniv_agents.calling.study import Frozen, Study
from yaniv_agents.chart.file import chart_text
from yaniv_agents.chart.policy import BY_THRESHOLD, CALL_NOW, PLAY_ON, Chart
from yaniv_agents.chart.situations import FEWEST, KNOWN, MOMENTS, Grid
from yaniv_agents.evaluation.result import Figure
from yaniv_env.io.files import PathLike, write_text
from yaniv_env.rules import Rules

if TYPE_CHECKING:
    import matplotlib.figure

_ESTIMATES = ("asaf_risk", "value")


class ChartCell(Frozen):
    """One situation. ``value`` is what calling gains over playing on by the chart.

    A ``thin`` cell was seen in too few deals, and its move is the best fixed threshold's.
    """

    moment: str
    known: str
    total: str
    rounds: str
    fewest_cards: str
    move: Literal["call", "play on"]
    thin: bool
    chances: int
    deals: int
    asaf_risk: Figure
    value: Figure


class FixedThreshold(Frozen):
    """The objective under one threshold, on the hands that made the chart."""

    threshold: int
    result: Figure


class Confirmation(Frozen):
    """The chart and the best fixed threshold on the same fresh deals, and the chart's gain."""

    hands: int
    chart: Figure
    threshold: Figure
    gain: Figure


class CallChart(Study):
    """A chart. ``threshold`` is the best fixed one, and ``rounds`` end the stages of a hand."""

    COLUMNS: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("moment", "known", "total", "rounds", "fewest_cards", "move"), "str"),
        **{"thin": "bool", "chances": "int", "deals": "int"},
        **{f"{name}{end}": "float" for name in _ESTIMATES for end in ("", "_low", "_high")},
    }

    format: Literal["yaniv-chart-study"] = "yaniv-chart-study"
    rules: Rules
    hands: int
    threshold: int
    passes: int
    settled: bool
    fresh: Confirmation | None
    fixed: list[FixedThreshold]
    rounds: list[int]
    cells: list[ChartCell]

    @property
    def grid(self) -> Grid:
        """The chart's rows and stages."""
        return Grid(tuple(fixed.threshold for fixed in self.fixed), tuple(self.rounds))

    def place(self, cell: ChartCell) -> tuple[int, ...]:
        """Where a cell lies in ``grid.shape``."""
        return (
            MOMENTS.index(cell.moment),
            KNOWN.index(cell.known),
            self.grid.total_labels.index(cell.total),
            self.grid.round_labels.index(cell.rounds),
            FEWEST.index(cell.fewest_cards),
        )

    def save(self, path: PathLike, overwrite: bool = False) -> Path:
        """Write the moves as a file for the agent option ``chart=FILE``."""
        moves = np.full(self.grid.shape, BY_THRESHOLD, np.int8)
        for cell in self.cells:
            if not cell.thin:
                moves[self.place(cell)] = CALL_NOW if cell.move == "call" else PLAY_ON
        chart = Chart(self.rules, self.grid, self.threshold, moves)
        made_for = f"{self.players_named}, for {self.objective}"
        return write_text(path, chart_text(chart, made_for), overwrite)

    def rows(self) -> Iterator[dict[str, Any]]:
        """One row for each cell that came up."""
        for cell in self.cells:
            row = {name: value for name, value in cell if name not in _ESTIMATES}
            for name in _ESTIMATES:
                value = getattr(cell, name)
                row |= {name: value.mean, f"{name}_low": value.low, f"{name}_high": value.high}
            yield row

    def plot(self) -> "matplotlib.figure.Figure":
        """The chart as a picture, to show or to ``savefig``."""
        from yaniv_agents.calling.pictures import chart_picture

        return chart_picture(self)

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from yaniv_agents.calling.pages import chart_page

        return chart_page(self)

    def __str__(self) -> str:
        from yaniv_agents.calling.card_text import card_text

        return card_text(self).plain
