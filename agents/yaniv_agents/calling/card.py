"""A chart laid out as a strategy card, and what the terminal, page and picture say about it."""

from collections.abc import Iterator
from typing import NamedTuple

from yaniv_agents.calling.chart_result import CallChart, ChartCell
from yaniv_agents.calling.fitting import THIN
from yaniv_agents.calling.measures import MEASURES
from yaniv_agents.chart.situations import FEWEST, KNOWN, MOMENTS
from yaniv_env.rules.text import describe

_MOMENTS = {
    "turn": "At the start of a turn",
    "opening": "On your first turn",
    "turn_end": "At the end of a turn",
}
_KNOWN = {
    "nothing": "you know none of their cards",
    "low": "their known cards add up to your total or less",
    "high": "their known cards add up to more than your total",
}
_FILLS = {"C": "#7fcdb0", "c": "#d3eee3", "P": "#f2a57c", "p": "#fbe1d2"}
_THIN_FILL = "#f1f2f4"

THEM = (
    '"They" are the opponents with the fewest cards, and a card is known if you saw it go into '
    "their hand. If there are several, go by the most dangerous: one with low known cards, or else "
    "one with none known."
)


class Square(NamedTuple):
    """One place on the card. ``cell`` is None if the situation never came up."""

    mark: str
    cell: ChartCell | None

    @property
    def thin(self) -> bool:
        """Whether the move is only the fixed threshold's."""
        return self.mark not in _FILLS

    @property
    def fill(self) -> str:
        """Green to call and orange to play on; pale if it is close, and grey if thin."""
        return _FILLS.get(self.mark, _THIN_FILL)

    @property
    def risk(self) -> str:
        """The Asaf risk, where it is known."""
        return "" if self.cell is None or self.thin else f"{self.cell.asaf_risk.mean:.0%}"


class Block(NamedTuple):
    """Rows by total, each with a group of squares for every stage of the hand."""

    title: str
    stages: list[str]
    rows: dict[str, list[list[Square]]]


def blocks(study: CallChart) -> Iterator[Block]:
    """A block for each moment and state of knowledge that came up."""
    grid = study.grid
    cells = {study.place(cell): cell for cell in study.cells}
    moments = [moment for moment in MOMENTS if grid.rows(moment, study.rules)]
    for moment, known in sorted({place[:2] for place in cells}):
        opening = MOMENTS[moment] == "opening"
        stages = ["1"] if opening else grid.round_labels
        rows = {
            grid.total_labels[row]: [
                [
                    _square(cells.get((moment, known, row, stage, fewest)), study, grid.totals[row])
                    for fewest in range(len(FEWEST))
                ]
                for stage in range(len(stages))
            ]
            for row in grid.rows(MOMENTS[moment], study.rules)
        }
        lead = f"{_MOMENTS[MOMENTS[moment]]}, if" if len(moments) > 1 else "If"
        headings = [f"round{'' if stage.isdigit() else 's'} {stage}" for stage in stages]
        yield Block(f"{lead} {_KNOWN[KNOWN[known]]}", headings, rows)


def _square(cell: ChartCell | None, study: CallChart, total: int) -> Square:
    if cell is None or cell.thin:
        return Square("(C)" if total <= study.threshold else "(P)", cell)
    letter = cell.move[0]
    return Square(letter if cell.value.low <= 0 <= cell.value.high else letter.upper(), cell)


def title(study: CallChart) -> str:
    """Who the chart is for."""
    return f"When to call: {study.players_named}"


def setting(study: CallChart) -> str:
    """The rules, the objective and the sample."""
    return (
        f"{describe(study.rules).splitlines()[0]}; best for {study.measure.label}; "
        f"seed {study.seed}; {study.hands:,} hands"
    )


def legend(study: CallChart) -> list[tuple[list[Square], str]]:
    """Each kind of mark, and what it means."""
    meanings = {
        "C": "call",
        "P": "play on",
        "c p": "too close to be sure",
        "(C) (P)": f"thin (under {THIN} deals): threshold {study.threshold} decides",
    }
    return [
        ([Square(mark, None) for mark in marks.split()], text) for marks, text in meanings.items()
    ]


def evidence(study: CallChart, cell: ChartCell | None) -> str:
    """One cell's figures, in words."""
    if cell is None:
        return "never came up"
    return (
        f"calling gains {study.measure.show(cell.value, signed=True)}; Asaf risk "
        f"{MEASURES['asaf_rate'].show(cell.asaf_risk)}%; {cell.chances:,} chances"
    )


def findings(study: CallChart) -> Iterator[str]:
    """How the chart did, and whatever should make a reader careful."""
    measure, grid = study.measure, study.grid
    if not study.cells:
        yield "No chance to call came up: play more hands, or raise the thresholds."
    if (fresh := study.fresh) is None:
        yield f"The best fixed threshold is {study.threshold}. The chart was not confirmed."
    else:
        yield (
            f"On {fresh.hands:,} fresh hands the chart gains "
            f"{measure.show(fresh.gain, signed=True)} {measure.unit} over the best fixed "
            f"threshold, {study.threshold} ({measure.heading}: {measure.show(fresh.chart)} against "
            f"{measure.show(fresh.threshold)}; 95% intervals)."
        )
        if not fresh.gain.low > 0:
            yield "That does not show it to be better than the threshold: try more hands."
    if study.rules.highest_call is None or grid.totals[-1] < study.rules.highest_call:
        yield f"With more than {grid.totals[-1]}, play on."
    if not study.settled:
        yield (
            f"Some moves were still changing after pass {study.passes}; "
            "this is the chart of the best pass."
        )
