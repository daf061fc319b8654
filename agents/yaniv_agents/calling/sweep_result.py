"""What a sweep of fixed thresholds found."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from yaniv_agents.calling.study import Frozen, Study
from yaniv_agents.evaluation.result import Figure
from yaniv_agents.stats.intervals import Estimate
from yaniv_env.errors import YanivError
from yaniv_env.rules import Rules

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd


class ThresholdFigures(Frozen):
    """How one threshold did. ``behind`` is the best one's lead over it, in the objective."""

    threshold: int
    margin: Figure
    points: Figure
    hands_won: Figure
    matches_won: Figure | None
    call_rate: Figure
    asaf_rate: Figure
    behind: Figure | None


class CrossTable(Frozen):
    """The agent against itself: each row's threshold against each column's, and their mix."""

    figure: Literal["margin", "hands_won"]
    hands: int
    cells: list[list[Figure]]
    equilibrium: list[Figure]


class TableSweep(Frozen):
    """One table size.

    ``best`` is picked on the first deals. ``fresh`` is its result on others, which also decide
    ``behind``, ``tied`` (cannot be told from it), ``ahead`` (beat it) and ``confirmed`` (none did).
    Without fresh deals the first ones decide, and ``fresh`` and ``confirmed`` are None.
    """

    players: int
    hands: int
    matches: int
    best: int
    fresh: Figure | None
    confirmed: bool | None
    tied: list[int]
    ahead: list[int]
    thresholds: list[ThresholdFigures]
    cross_table: CrossTable | None
    rules: Rules


class ThresholdSweep(Study):
    """A sweep, with one entry of ``tables`` for each table size."""

    COLUMNS: ClassVar[dict[str, str]] = {
        **{"players": "int", "threshold": "int", "against": "Int64", "figure": "str"},
        **dict.fromkeys(("mean", "low", "high"), "float"),
    }

    format: Literal["yaniv-thresholds"] = "yaniv-thresholds"
    tables: list[TableSweep]

    @property
    def best(self) -> dict[int, int]:
        """The best threshold for each table size."""
        return {table.players: table.best for table in self.tables}

    def rows(self) -> Iterator[dict[str, Any]]:
        """Every estimate as one tidy row. ``against`` is a threshold of the cross-table."""
        for table in self.tables:
            for threshold, against, figure, value in self._estimates(table):
                place = {"players": table.players, "threshold": threshold, "against": against}
                yield place | {"figure": figure} | vars(value)

    def _estimates(self, table: TableSweep) -> Iterator[tuple[int, int | None, str, Estimate]]:
        thresholds = [row.threshold for row in table.thresholds]
        for row in table.thresholds:
            for name, value in row:
                if isinstance(value, Estimate):
                    yield row.threshold, None, name, value
        if table.fresh is not None:
            yield table.best, None, f"fresh_{self.objective}", table.fresh
        if (cross := table.cross_table) is not None:
            for own, cells, share in zip(thresholds, cross.cells, cross.equilibrium, strict=True):
                yield own, None, "equilibrium", share
                for other, cell in zip(thresholds, cells, strict=True):
                    yield own, other, f"cross_{cross.figure}", cell

    def cross_table(self) -> "pd.DataFrame":
        """The means of the two-player cross-table: each row's threshold against each column's."""
        frame = self.to_frame().dropna(subset="against")
        if frame.empty:
            raise YanivError("this sweep has no cross-table: it needs a table of two players")
        return frame.pivot(index="threshold", columns="against", values="mean")

    def plot(self) -> "matplotlib.figure.Figure":
        """Each objective by threshold, with a line for each table size."""
        from yaniv_agents.calling.pictures import sweep_picture

        return sweep_picture(self)

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from yaniv_agents.calling.pages import sweep_page

        return sweep_page(self)

    def __str__(self) -> str:
        from yaniv_agents.calling.sweep_text import sweep_text

        return sweep_text(self)
