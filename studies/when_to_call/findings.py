"""From the parts' arrays to the figures on the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from studies.when_to_call.parts import Hands, Table
from studies.when_to_call.plan import STANDINGS, Plan, Setting
from studies.when_to_call.thumbs import RULES_OF_THUMB, by_thumb
from yaniv_agents.calling.choices import HAND_OBJECTIVES, MEASURES
from yaniv_agents.calling.endings import by_deal, first_endings
from yaniv_agents.calling.fitting import Cell, Sample, fixed_chart, improve
from yaniv_agents.chart.policy import Flags
from yaniv_agents.chart.situations import MOMENTS
from yaniv_agents.jobs.parts import Arrays
from yaniv_agents.reports.measures import MARGIN, Measure
from yaniv_agents.stats.intervals import Estimate, Floats, Tally
from yaniv_env.engine.state import Records

MANY_CARDS = 3
"""The chart's last column stands for this many cards or more."""
_PASSES = 8


class Pick(NamedTuple):
    """The threshold picked, and all that fresh deals do not show to be worse, itself included."""

    best: int
    as_good: list[int]


class HandFindings:
    """One table's figures. A gain is in margin on fresh deals, over calling at every chance."""

    def __init__(self, table: Table, picking: Records, fresh: Records, *, charted: bool) -> None:
        self.rules, self.players = table.rules, table.rules.players
        self.has_limit = table.rules.highest_call is not None
        self.limit = table.highest if table.rules.highest_call is None else table.rules.highest_call
        self.deals = int(fresh["table"][-1]) // self.players + 1
        tried, checked = (self._by_threshold(endings) for endings in (picking, fresh))
        self.picks = {name: self._pick(MEASURES[name], tried, checked) for name in HAND_OBJECTIVES}
        self.best, self.as_good = self.picks["margin"]

        sample = Sample(fresh, self.players, MARGIN)
        margins = by_deal(checked["margin"], self.players)
        always = margins[:, -1]
        self.by_threshold = [self._gain(column - always) for column in margins.T]
        self.gain = self.by_threshold[self.best]
        # Copies of one agent have a margin of 0 on each deal, once every seat is counted.
        self.own_way = self._gain(-always)

        opening, used = _is_opening(fresh), range(RULES_OF_THUMB + 1)
        thumbs = [sample.scores(opening | by_thumb(count, self.players)(fresh)) for count in used]
        self.each_rule = [self._gain(step) for step in np.diff(thumbs, axis=0)]
        self.thumbs = self._gain(thumbs[-1] - always)

        no_opening = sample.scores(~opening & (fresh["total"] <= self.best))
        self.opening = self._gain(margins[:, self.best] - no_opening)
        self.cells: dict[tuple[int, int], Cell] = {}
        if charted:
            self.chart = self._gain(sample.scores(self._make_chart(picking, fresh)) - always)

    def _gain(self, by_deals: Floats, measure: Measure = MARGIN) -> Estimate:
        return measure.difference(Tally.of(by_deals, self.players))

    def _by_threshold(self, endings: Records) -> Records:
        """The ending of each table at each threshold."""
        opening = _is_opening(endings)
        rules = (opening | (endings["total"] <= k) for k in range(self.limit + 1))
        return endings.take(np.column_stack([first_endings(endings, calls) for calls in rules]))

    def _pick(self, measure: Measure, tried: Records, checked: Records) -> Pick:
        first, fresh = (
            measure.sign * by_deal(endings[measure.name], self.players)
            for endings in (tried, checked)
        )
        best = int(first.sum(axis=0).argmax())
        leads = [self._gain(fresh[:, best] - column, measure) for column in fresh.T]
        return Pick(best, [k for k, lead in enumerate(leads) if not lead.low > 0])

    def _make_chart(self, picking: Records, fresh: Records) -> Flags:
        """Fill ``cells``, by total and fewest cards, and give the chart's calls on fresh deals."""
        sample = Sample(_blurred(picking), self.players, MARGIN)
        fit = improve(sample, fixed_chart(sample, tuple(range(self.limit + 1))), _PASSES)
        for number, cell in fit.cells.items():
            _, _, total, _, column = np.unravel_index(number, fit.chart.grid.shape)
            self.cells[int(total), int(column) + 1] = cell
        return fit.chart.calls(_blurred(fresh))


def _is_opening(endings: Records) -> Flags:
    """Dhumbal's opening call, which the thresholds and the rules of thumb always take."""
    flags: Flags = endings["moment"] == MOMENTS.index("opening")
    return flags


def _blurred(endings: Records) -> Records:
    """The same chances, for a player who looks only at their total and the card counts."""
    blurred = endings.copy()
    blurred["known"], blurred["round"] = 0, 1
    blurred["fewest"] = endings["fewest"].clip(max=MANY_CARDS)
    return blurred


class ScoreFinding(NamedTuple):
    """One kind of chance at one standing."""

    chances: int
    calls: Estimate
    gain: Estimate


@dataclass(frozen=True)
class Findings:
    """Everything on the page. Matches go by rules used, scores by standing and kind."""

    hands: dict[Setting, HandFindings]
    matches: dict[int, Estimate]
    scores: dict[tuple[str, str], ScoreFinding]


def work_out(plan: Plan, results: Iterator[Arrays], charted: Sequence[Setting]) -> Findings:
    """Read ``results``, which come in the order of ``plan.parts``, one table at a time."""
    hands = {
        setting: HandFindings(
            parts[0].table, *_picking_and_fresh(parts, results), charted=setting in charted
        )
        for setting, parts in plan.hands.items()
    }
    matches = {part.rules_used: Estimate(*next(results)["won"].tolist()) for part in plan.matches}
    return Findings(hands, matches, _score_findings(list(results)))


def _picking_and_fresh(parts: Sequence[Hands], results: Iterator[Arrays]) -> list[Records]:
    if len(parts) == 1:
        both, half = next(results)["endings"], parts[0].deals // 2 * parts[0].table.rules.players
        picking, fresh = both[both["table"] < half], both[both["table"] >= half]
        fresh["table"] -= half
        return [picking, fresh]
    endings: dict[bool, list[Records]] = {False: [], True: []}
    for part in parts:
        endings[part.fresh].append(next(results)["endings"])
    return [np.concatenate(pieces) for pieces in endings.values()]


def _score_findings(results: Sequence[Arrays]) -> dict[tuple[str, str], ScoreFinding]:
    safe, calls, gain = (
        np.concatenate([arrays[name] for arrays in results]) for name in ("safe", "calls", "gain")
    )
    won = MEASURES["matches_won"]
    return {
        (name, kind): ScoreFinding(
            int(rows.sum()),
            Tally.of(calls[rows, column]).rate(),
            won.difference(Tally.of(gain[rows, column])),
        )
        for column, name in enumerate(STANDINGS)
        for kind, rows in (("safe", safe), ("doubtful", ~safe))
    }
