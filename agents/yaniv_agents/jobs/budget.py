"""How many deals a contest gets: a fixed count, or as many as a precision takes."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

from yaniv_agents.evaluation.contest import Contest
from yaniv_agents.evaluation.plan import Plan
from yaniv_env.errors import YanivError, brief, whole_number

DEFAULT_HANDS = 20_000
MAX_GAMES = 10**9
"""Hands or matches in one run, over all its pairings."""
FINEST_PRECISION = 0.001

_FEWEST_DEALS = 2
_FIRST_LOOK = {"hand": 512, "match": 128}
"""Deals before the first interval is trusted to say how many more are needed."""
_GROWTH = (1.02, 16)


def whole_deals(games: float, players: int = 1) -> int:
    """The deals that hold ``games`` in every seating, and at least enough for an interval."""
    return max(math.ceil(games / players), _FEWEST_DEALS)


@dataclass(frozen=True)
class Budget:
    """At most ``deals`` for each contest, and fewer if they reach ``precision``."""

    deals: int
    precision: float | None

    @classmethod
    def of(cls, plan: Plan, games: int | None, precision: float | None) -> Self:
        """Check a user's numbers. ``games`` is rounded up to whole deals."""
        most = MAX_GAMES // len(plan.lineups)
        if games is None:
            games = DEFAULT_HANDS if precision is None else most
        games = whole_number("hands" if plan.episode == "hand" else "matches", games, 1, most)
        if precision is not None and (
            isinstance(precision, bool)
            or not isinstance(precision, Real)
            or not FINEST_PRECISION <= precision < math.inf
        ):
            raise YanivError(
                f"precision must be a number from {FINEST_PRECISION} up, such as 0.1 for an "
                f"interval of ±0.1, not {brief(precision)}"
            )
        deals = whole_deals(games, plan.rules.players)
        return cls(deals, None if precision is None else float(precision))

    def target(self, contest: Contest) -> int:
        """How many deals the contest should have after the next round. It looks only at widths."""
        if self.precision is None:
            return self.deals
        if not contest.deals:
            return min(_FIRST_LOOK[contest.plan.episode], self.deals)
        widths = [cell.estimate.half_width for cell in contest.cells()]
        if all(width <= self.precision for width in widths):
            return contest.deals
        least, most = _GROWTH
        wanted = max(most if math.isnan(w) else least * (w / self.precision) ** 2 for w in widths)
        return min(math.ceil(contest.deals * min(wanted, most)), self.deals)
