"""From the endings of many hands to a chart, by policy iteration."""

from dataclasses import dataclass

import numpy as np

from yaniv_agents.calling.endings import by_deal, first_endings, next_endings
from yaniv_agents.chart.policy import BY_THRESHOLD, CALL_NOW, PLAY_ON, Chart, Flags
from yaniv_agents.chart.situations import MOMENTS, Grid
from yaniv_agents.reports.measures import Measure
from yaniv_agents.stats.intervals import Estimate, Floats, Tally
from yaniv_env.engine.state import NOBODY, Records

THIN = 30
"""A cell seen in fewer deals than this has no move of its own."""


@dataclass(frozen=True)
class Cell:
    """The chances that fell in one cell. ``value`` is what calling gains over playing on."""

    chances: int
    deals: int
    asaf_risk: Estimate
    value: Estimate

    @property
    def move(self) -> int:
        """The better move, if there were deals enough to say."""
        if self.deals < THIN:
            return BY_THRESHOLD
        return CALL_NOW if self.value.mean > 0 else PLAY_ON


@dataclass(frozen=True)
class Fit:
    """A chart, the cells that decided its moves, and whether one more pass would keep them."""

    chart: Chart
    cells: dict[int, Cell]
    passes: int
    settled: bool


class Sample:
    """Endings, with ``rotations`` tables to a deal, scored by one objective."""

    def __init__(self, endings: Records, rotations: int, objective: Measure) -> None:
        self.endings = endings
        self.rotations = rotations
        self.objective = objective
        self.hands = int(endings["table"][-1]) + 1
        self._scores = endings[objective.name].astype(np.float64)
        self._is_chance = endings["chance_for"] != NOBODY

    def scores(self, calls: Flags) -> Floats:
        """The objective's sum for each deal, under a rule with these ``calls``."""
        return by_deal(self._scores[first_endings(self.endings, calls)], self.rotations)

    def merit(self, calls: Flags) -> float:
        """A number that is higher for a better rule."""
        return float(self.objective.sign * self.scores(calls).sum())

    def stages(self) -> tuple[int, ...]:
        """The rounds that split the chances into thirds, or fewer parts if they lie close."""
        ordinary = self._is_chance & (self.endings["moment"] != MOMENTS.index("opening"))
        rounds = self.endings["round"][ordinary]
        if not len(rounds):
            return ()
        ends = np.quantile(rounds, [1 / 3, 2 / 3], method="lower")
        return tuple(sorted({int(end) for end in ends if end < rounds.max()}))

    def weigh(self, chart: Chart) -> dict[int, Cell]:
        """Compare calling with playing on by ``chart``, at each chance that ``chart`` reaches."""
        endings = self.endings
        calls = chart.calls(endings)
        reached = np.arange(len(endings)) <= first_endings(endings, calls)[endings["table"]]
        chances = np.flatnonzero(reached & self._is_chance)
        played_on = self._scores[next_endings(endings, calls)[chances + 1]]
        gains = self.objective.sign * (self._scores[chances] - played_on)
        cells = chart.grid.cells(endings.take(chances))
        deals, failed = endings["table"][chances] // self.rotations, endings["asaf"][chances]
        order = np.argsort(cells, kind="stable")
        numbers, starts = np.unique(cells[order], return_index=True)
        return {
            int(number): self._cell(deals[group], gains[group], failed[group])
            for number, group in zip(numbers, np.split(order, starts[1:]), strict=False)
        }

    def _cell(self, deals: Records, gains: Floats, failed: Flags) -> Cell:
        """Chances in one deal share its luck, so the deal is the unit of sampling."""
        clusters = np.unique(deals, return_inverse=True)[1]
        counts = np.bincount(clusters)
        risk = Tally.of(np.bincount(clusters, failed), counts).rate()
        value = self.objective.difference(Tally.of(np.bincount(clusters, gains), counts))
        return Cell(len(deals), len(counts), risk, value)


def fixed_chart(sample: Sample, thresholds: tuple[int, ...]) -> Chart:
    """A chart with a row for each threshold and no moves yet: it plays the best of them."""
    best = max(thresholds, key=lambda k: sample.merit(sample.endings["total"] <= k))
    grid = Grid(thresholds, sample.stages())
    return Chart(None, grid, best, np.full(grid.shape, BY_THRESHOLD, np.int8))


def improve(sample: Sample, chart: Chart, iterations: int) -> Fit:
    """Give each cell its better move, and again with the new chart, until no move changes.

    What a hidden hand is likely to hold depends on the chances let pass before, so close cells can
    go round in circles. Then the chart that did best on these deals is kept.
    """
    fits: list[Fit] = []
    for passes in range(1, iterations + 1):
        cells = sample.weigh(chart)
        moves = np.full(chart.grid.shape, BY_THRESHOLD, np.int8)
        moves.flat[list(cells)] = [cell.move for cell in cells.values()]
        before, chart = chart, Chart(chart.rules, chart.grid, chart.threshold, moves)
        if np.array_equal(chart.calls(sample.endings), before.calls(sample.endings)):
            return Fit(chart, cells, passes, settled=True)
        fits.append(Fit(chart, cells, iterations, settled=False))
    return max(fits, key=lambda fit: sample.merit(fit.chart.calls(sample.endings)))
