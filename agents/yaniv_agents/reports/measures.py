"""A figure that agents are judged by: how it gets its interval, and how it is written.

>>> MARGIN.show(Estimate(1.2, 1.15, 1.25)), Measure("asaf", "Asaf").show(Estimate(0, 0, 0.14))
('+1.20 ±0.05', '0.0 (0.0 to 14.0)')
"""

import math
from typing import NamedTuple

from yaniv_agents.reports.tables import Entry
from yaniv_agents.stats.intervals import Estimate, Tally


class Measure(NamedTuple):
    """``spread`` is the usual size of one hand's deviation; a rate, written in percent, has none.

    ``sign`` is 1 if more is better, and -1 if less is.
    """

    name: str
    label: str
    spread: float | None = None
    sign: int = 1

    @property
    def is_rate(self) -> bool:
        """Whether it lies between 0 and 1."""
        return self.spread is None

    @property
    def heading(self) -> str:
        """The label, with its unit where that is not points."""
        return f"{self.label} %" if self.is_rate else self.label

    @property
    def unit(self) -> str:
        """What a difference is counted in."""
        return "percentage points" if self.is_rate else "points a hand"

    @property
    def slight(self) -> float:
        """A difference that few would care about: a tenth of a point, or of a rate 1 in 100."""
        return 0.01 if self.is_rate else 0.1

    def estimate(self, tally: Tally, hands_a_game: float = 1, trials: float = 0) -> Estimate:
        """The figure itself. ``trials`` is as in ``Tally.rate``."""
        if self.spread is None:
            return tally.rate(trials)
        spread = self.spread / math.sqrt(hands_a_game)
        return tally.mean(spread * tally.samples / max(tally.samples, trials, 1))

    def difference(self, tally: Tally) -> Estimate:
        """The figure's paired difference between two ways of playing the same deals."""
        return tally.mean(self.spread or 1.0)

    def number(self, value: float, *, signed: bool = False) -> str:
        """A value as text; a rate as a percentage, without its sign."""
        if math.isnan(value):
            return "n/a"
        scale, digits = (100, 1) if self.is_rate else (1, 2)
        plus = "+" if signed or self.name == "margin" else ""
        return f"{round(value * scale, digits) + 0.0:{plus}.{digits}f}"

    def entry(self, value: Estimate, *, signed: bool = False, style: str = "") -> Entry:
        """A value with its interval's longer arm, or with both ends if the interval is lopsided."""
        arm = max(value.high - value.mean, value.mean - value.low)
        scale, digits = (100, 1) if self.is_rate else (1, 2)
        reach = "" if math.isnan(arm) else f"±{max(arm * scale, 10**-digits):.{digits}f}"
        if value.lopsided:
            # Rounded outwards, so that 0 events in a million never read as exactly none.
            steps = scale * 10**digits
            low, high = (round(end * steps, 6) for end in (value.low, value.high))
            ends = math.floor(low) / steps, math.ceil(high) / steps
            reach = " to ".join(self.number(end, signed=signed) for end in ends)
        return Entry(self.number(value.mean, signed=signed), reach, style)

    def entry_with_ends(self, value: Estimate) -> Entry:
        """A value with both ends of its interval."""
        ends = f"{self.number(value.low)} to {self.number(value.high)}"
        return Entry(self.number(value.mean), "" if math.isnan(value.low) else ends)

    def show(self, value: Estimate, *, signed: bool = False) -> str:
        """``entry`` as one piece of text."""
        return str(self.entry(value, signed=signed))


MARGIN = Measure("margin", "margin", spread=15.0)
EQUILIBRIUM = Measure("equilibrium", "equilibrium")
