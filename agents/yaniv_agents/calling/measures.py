"""The figures that a way of calling is judged by. The first four can be the objective."""

from collections.abc import Sequence
from typing import NamedTuple

from yaniv_agents.reports import wording
from yaniv_agents.stats.intervals import Estimate, Tally
from yaniv_env.errors import YanivError, brief, suggest

_USUAL_POINTS = 15.0


class Measure(NamedTuple):
    """A figure for the agent studied. ``sign`` is 1 if more is better, and -1 if less is."""

    name: str
    label: str
    sign: int
    is_rate: bool

    @property
    def heading(self) -> str:
        """The label, with its unit where that is not points."""
        return f"{self.label} %" if self.is_rate else self.label

    @property
    def unit(self) -> str:
        """What a difference is counted in."""
        return "percentage points" if self.is_rate else "points a hand"

    def estimate(self, tally: Tally) -> Estimate:
        """The figure itself."""
        return tally.rate() if self.is_rate else tally.mean(_USUAL_POINTS)

    def difference(self, tally: Tally) -> Estimate:
        """The figure's paired difference between two ways of playing the same deals."""
        return tally.mean(1.0 if self.is_rate else _USUAL_POINTS)

    def number(self, value: float, *, signed: bool = False) -> str:
        """A value as text; a rate as a percentage, without its sign."""
        return wording.number("win_rate" if self.is_rate else self.name, value, signed=signed)

    def reach(self, estimate: Estimate) -> str:
        """The interval, as in ``±0.10``."""
        return wording.reach("win_rate" if self.is_rate else self.name, estimate)

    def show(self, estimate: Estimate, *, signed: bool = False) -> str:
        """A value with its interval."""
        return f"{self.number(estimate.mean, signed=signed)} {self.reach(estimate)}".strip()


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("margin", "margin", 1, False),
        Measure("points", "own points", -1, False),
        Measure("hands_won", "hands won", 1, True),
        Measure("matches_won", "matches won", 1, True),
        Measure("call_rate", "called", 1, True),
        Measure("asaf_rate", "Asaf", -1, True),
    )
}
HAND_OBJECTIVES = ("margin", "points", "hands_won")
OBJECTIVES = (*HAND_OBJECTIVES, "matches_won")


def objective_named(name: object, choices: Sequence[str] = OBJECTIVES) -> Measure:
    """The objective that a user names."""
    word = "_".join(str(name).lower().replace("-", " ").split())
    if word in choices:
        return MEASURES[word]
    if word in OBJECTIVES:
        raise YanivError(f"a chart looks at one hand, not {word}: choose from {', '.join(choices)}")
    raise YanivError(f"there is no objective {brief(name)}: {suggest(word, choices)}")
