"""From the parts' arrays to the figures on the page."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from studies.when_to_call.parts import Hands, Table
from studies.when_to_call.plan import STANDINGS, Plan, Setting
from studies.when_to_call.thumbs import RULES_OF_THUMB, by_thumb
from yaniv_agents.calling.choices import HAND_OBJECTIVES, MEASURES
from yaniv_agents.calling.fitting import best_threshold, improve
from yaniv_agents.calling.sample import Cell, Sample
from yaniv_agents.chart.policy import Flags, Page
from yaniv_agents.chart.situations import MOMENTS, Grid
from yaniv_agents.jobs.parts import Arrays
from yaniv_agents.stats.intervals import Estimate, Tally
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

    def __init__(self, table: Table, picking: Arrays, fresh: Arrays, *, charted: bool) -> None:
        self.rules, self.players = table.rules, table.rules.players
        self.has_limit = table.rules.highest_call is not None
        self.limit = table.highest if table.rules.highest_call is None else table.rules.highest_call
        self.picks = {
            name: self._pick(_sample(picking, name), _sample(fresh, name))
            for name in HAND_OBJECTIVES
        }
        self.best, self.as_good = self.picks["margin"]

        sample = _sample(fresh)
        endings, fixed = sample.endings, self._thresholds(sample)
        always, opening = fixed[-1], _is_opening(endings)
        self.deals = sample.deals
        self.by_threshold = [sample.gain(calls, always) for calls in fixed]
        self.gain = self.by_threshold[self.best]
        self.own_way = sample.gain(endings["sure"], always)
        self.opening = sample.gain(fixed[self.best], fixed[self.best] & ~opening)

        thumbs = [opening | by_thumb(n, self.players)(endings) for n in range(RULES_OF_THUMB + 1)]
        self.each_rule = [sample.gain(more, fewer) for fewer, more in itertools.pairwise(thumbs)]
        self.thumbs = sample.gain(thumbs[-1], always)
        self.cells: dict[tuple[int, int], Cell] = {}
        if charted:
            self.chart = sample.gain(self._make_chart(picking).rates(_blurred(endings)), always)

    def _thresholds(self, sample: Sample) -> list[Flags]:
        return [_is_opening(sample.endings) | sample.up_to(k) for k in range(self.limit + 1)]

    def _pick(self, tried: Sample, checked: Sample) -> Pick:
        best = int(np.argmax([tried.merit(calls) for calls in self._thresholds(tried)]))
        fixed = self._thresholds(checked)
        leads = [checked.gain(fixed[best], calls) for calls in fixed]
        return Pick(best, [k for k, lead in enumerate(leads) if not lead.low > 0])

    def _make_chart(self, picking: Arrays) -> Page:
        """It fills ``cells`` too, by total and fewest cards."""
        sample = _sample(picking | {"endings": _blurred(picking["endings"])})
        grid = Grid(tuple(range(self.limit + 1)), ())
        fit = improve(sample, Page.blank(grid, best_threshold(sample, grid.totals)), _PASSES)
        for number, cell in fit.cells.items():
            _, _, total, _, column = np.unravel_index(number, grid.shape)
            self.cells[int(total), int(column) + 1] = cell
        return fit.page


def _sample(arrays: Arrays, objective: str = "margin") -> Sample:
    """For each seat in turn, while the others call in their own way."""
    sample = Sample.joined([(arrays["endings"], arrays[objective])], MEASURES[objective], 1)
    return sample.against(sample.endings["sure"])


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


def _picking_and_fresh(parts: Sequence[Hands], results: Iterator[Arrays]) -> list[Arrays]:
    played = [next(results) for _ in parts]
    arrays = {name: np.concatenate([each[name] for each in played]) for name in played[0]}
    fresh = np.repeat([part.fresh for part in parts], [len(each["endings"]) for each in played])
    if len(parts) == 1:
        fresh = arrays["endings"]["table"] >= parts[0].deals // 2
    return [{name: each[rows] for name, each in arrays.items()} for rows in (~fresh, fresh)]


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
