"""Reading one lineup's figures from its sums."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from yaniv_agents.evaluation.plan import Lineup, Plan
from yaniv_agents.evaluation.result import MEASURES
from yaniv_agents.evaluation.sums import FIGURES
from yaniv_agents.jobs.parts import GROUPS, Arrays, added
from yaniv_agents.stats.intervals import Estimate, Floats, Tally
from yaniv_agents.stats.luck.control import corrected_margin, luck_weights
from yaniv_agents.stats.ratings import HeadToHead

_INDEX = {name: index for index, name in enumerate(FIGURES)}


def estimate(name: str, tally: Tally, hands_a_game: float, trials: float = 0) -> Estimate:
    """One of ``FIGURES``, with the kind of interval that suits it."""
    return MEASURES[name].estimate(tally, 1 if name == "place" else hands_a_game, trials)


@dataclass
class Contest:
    """The parts of one lineup that have been played so far."""

    plan: Plan
    lineup: Lineup
    sums: Arrays = field(default_factory=dict)

    def add(self, part: Arrays) -> None:
        """Count the next part in."""
        self.sums = added(self.sums, part)

    @property
    def deals(self) -> int:
        """Deals played, each in every rotation."""
        return int(self.sums["played"][0]) if self.sums else 0

    @property
    def hands(self) -> int:
        """Hands played, in matches or on their own."""
        return int(self.sums["played"][1])

    @property
    def turns(self) -> int:
        """Turns played."""
        return int(self.sums["played"][2])

    @property
    def hands_a_game(self) -> float:
        """1, or the mean length of a match."""
        return self.hands / (self.deals * self.plan.rules.players)

    def seats(self, side: int) -> int:
        """How many seats a side has, unless the tables are mixed."""
        return self.plan.rules.players - 1 if side else 1

    def tally(self, side: int, name: str, *, raw: bool = False) -> Tally:
        """One side's figure; the margin without the luck of the draws, unless ``raw``."""
        if name != "margin" or raw or not self.plan.counts_luck:
            return Tally(self.sums["tallies"][side, _INDEX[name]])
        # Margins add up to 0 over a table, so the other side's sum is the first's, reversed.
        products = self.sums["luck_products"]
        hands = self.plan.rules.players * self.seats(side)
        return corrected_margin(products, hands, sign=-1 if side else 1)

    def figure(self, side: int, name: str, *, raw: bool = False) -> Estimate:
        """``tally`` as an estimate."""
        return estimate(name, self.tally(side, name, raw=raw), self.hands_a_game)

    def groups(self, side: int, name: str) -> Floats:
        """A figure's numerator and denominator in each group of deals."""
        groups: Floats = self.sums["groups"][:, side, _INDEX[name]].copy()
        if name == "margin" and self.plan.counts_luck:
            weights = luck_weights(self.sums["luck_products"])[np.arange(GROUPS) % 2]
            groups[:, 0] -= (self.sums["luck_groups"] * weights).sum(axis=1) * (-1 if side else 1)
        return groups

    def cells(self) -> Iterator[HeadToHead]:
        """What this contest adds to the cross-table."""
        name = self.plan.headline
        if self.plan.schedule == "mixed":
            for row, column in np.argwhere(~np.eye(len(self.lineup), dtype=bool)).tolist():
                tally = Tally(self.sums["cross_tallies"][row, column])
                groups = self.sums["cross_groups"][:, row, column]
                yield HeadToHead(row, column, estimate(name, tally, 1), groups)
            return
        for side in range(2 if self.plan.rules.players == 2 else 1):
            row, column = self.lineup[side], self.lineup[1 - side]
            yield HeadToHead(row, column, self.figure(side, name), self.groups(side, name))

    def gains(self) -> tuple[float, float]:
        """The factors by which pairing, and then the correction for luck, cut the variance."""
        name = self.plan.headline
        unpaired = Tally(self.sums["unpaired"]).variance / self.plan.rules.players
        paired, corrected = self.tally(0, name, raw=True).variance, self.tally(0, name).variance
        if min(paired, corrected) < 1e-9:
            return math.nan, math.nan
        return unpaired / paired, paired / corrected if self.plan.counts_luck else math.nan
