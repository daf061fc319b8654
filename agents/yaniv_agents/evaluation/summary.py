"""Putting the contests of a run together into its result."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from yaniv_agents.evaluation.contest import Contest, estimate
from yaniv_agents.evaluation.plan import Plan
from yaniv_agents.evaluation.result import ArenaResult, Calls, Pairing, Standing
from yaniv_agents.evaluation.sums import FIGURES
from yaniv_agents.jobs.roster import Roster
from yaniv_agents.stats import ratings
from yaniv_agents.stats.intervals import Estimate, Floats, Tally
from yaniv_env.io.formats import versions

Sides = list[tuple[Contest, int]]


def summarise(
    plan: Plan, roster: Roster, contests: Sequence[Contest], precision: float | None
) -> ArenaResult:
    """The result of contests that have all been played."""
    cells = [cell for contest in contests for cell in contest.cells()]
    cross: list[list[Estimate | None]] = [[None] * plan.agents for _ in range(plan.agents)]
    for cell in cells:
        cross[cell.row][cell.column] = cell.estimate
    agents = [
        Standing(**entry, **_overall(_sides(contests, number)), rating=rating, equilibrium=share)
        for number, (entry, rating, share) in enumerate(
            zip(roster.to_json(), *_rate(plan, cells), strict=True)
        )
    ]
    games = sum(contest.deals for contest in contests) * plan.rules.players
    widths = [cell.estimate.half_width for cell in cells]
    return ArenaResult(
        **{name: getattr(agents[0], name) for name in FIGURES},
        episode=plan.episode,
        schedule=plan.schedule,
        seed=plan.seed,
        deals=max(contest.deals for contest in contests),
        hands=sum(contest.hands for contest in contests),
        matches=games if plan.episode == "match" else None,
        turns=sum(contest.turns for contest in contests),
        precision=precision,
        precision_reached=None if precision is None else all(w <= precision for w in widths),
        agents=agents,
        pairings=[_pairing(each, roster.names) for each in contests if plan.schedule != "mixed"],
        cross=cross,
        rules=plan.rules,
        versions=versions(),
    )


def _pairing(contest: Contest, names: Sequence[str]) -> Pairing:
    pairing_gain, luck_gain = (None if math.isnan(gain) else gain for gain in contest.gains())
    return Pairing(
        **{name: contest.figure(0, name) for name in FIGURES},
        agent=names[contest.lineup[0]],
        opponent=names[contest.lineup[1]],
        deals=contest.deals,
        hands=contest.hands,
        raw_margin=contest.figure(0, "margin", raw=True),
        pairing_gain=pairing_gain,
        luck_gain=luck_gain,
    )


def _sides(contests: Sequence[Contest], agent: int) -> Sides:
    """Where an agent played. The tables that it filled count only if it never sat alone."""
    sides = [(each, each.lineup.index(agent)) for each in contests if agent in each.lineup]
    return [(contest, side) for contest, side in sides if contest.seats(side) == 1] or sides


def _overall(sides: Sides) -> dict[str, Any]:
    first, first_side = sides[0]
    if len(sides) == 1:
        figures = {name: first.figure(first_side, name) for name in FIGURES}
    else:
        figures = {name: _pooled(sides, name) for name in FIGURES}
    return {**figures, "calls": _call_profile(sides)}


def _pool(sides: Sides, arrays: Sequence[Floats]) -> Floats:
    """The mean of the contests' sums, each scaled to the shortest so that all count alike."""
    deals = np.array([contest.deals for contest, _ in sides])
    pooled: Floats = np.einsum("c,c...->...", deals.min() / deals / len(sides), np.stack(arrays))
    return pooled


def _tally(sides: Sides, top: Floats, bottom: Floats) -> tuple[Tally, float]:
    """Contests share deals, so the samples are groups. Also a floor for the independent trials."""
    first = sides[0][0]
    trials = bottom.sum() / first.plan.rules.players
    return Tally.of(top, bottom), min(trials, *(contest.deals for contest, _ in sides))


def _pooled(sides: Sides, name: str) -> Estimate:
    groups = _pool(sides, [contest.groups(side, name) for contest, side in sides])
    tally, trials = _tally(sides, groups[:, 0], groups[:, 1])
    return estimate(name, tally, sides[0][0].hands_a_game, trials)


def _call_profile(sides: Sides) -> list[Calls]:
    by_contest = [contest.sums["calls"][:, side] for contest, side in sides]
    counts = np.sum(by_contest, axis=(0, 1))[:, 1]
    failed, made = np.moveaxis(_pool(sides, by_contest), -1, 0)
    return [
        Calls(
            total=total,
            count=int(counts[total]),
            share=Tally.rate(*_tally(sides, made[:, total], made.sum(axis=1))),
            asaf_rate=Tally.rate(*_tally(sides, failed[:, total], made[:, total])),
        )
        for total in np.flatnonzero(counts).tolist()
    ]


def _rate(plan: Plan, cells: Sequence[ratings.HeadToHead]) -> tuple[Sequence[Estimate | None], ...]:
    """Each agent's rating, and its share of the equilibrium mix."""
    nothing = [None] * plan.agents
    if plan.schedule == "gauntlet":
        return nothing, nothing
    tables = ratings.resampled_tables(cells, plan.agents, plan.par, plan.seed)
    # Resampling agents that never played differently would call their ratings exact.
    least = min(cell.estimate.half_width for cell in cells) / plan.agents
    rated = ratings.intervals(ratings.ratings(tables), least)
    if plan.rules.players > 2:
        return rated, nothing
    return rated, ratings.equilibrium_shares(tables)
