"""The arena's page: a heat map, the intervals, and how each agent calls."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from yaniv_agents.evaluation.plan import Plan
from yaniv_agents.evaluation.result import ArenaResult, Standing
from yaniv_agents.evaluation.sums import CALL_TOTALS
from yaniv_agents.reports import wording
from yaniv_agents.reports.page import COLOURS, inline_svg, plot_style, render_page
from yaniv_agents.stats.intervals import Estimate

_WIDTH = 4.4
_LONGEST_LABEL = 20


def report(result: ArenaResult) -> str:
    """One page that needs no other file."""
    order = wording.ranked(result)
    par = Plan(result.rules, result.episode, result.schedule, len(order), result.seed).par
    totals = [calls.total for agent in result.agents for calls in agent.calls]
    with plot_style():
        intervals = _intervals(result, par)
        profiles = [(agent, _profile(agent, max(totals, default=0))) for _, agent in order]
    return render_page(
        __package__,
        "arena.html",
        result=result,
        order=order,
        wording=wording,
        colour=_colouring(result, par),
        intervals=intervals,
        profiles=profiles,
    )


def _colouring(result: ArenaResult, par: float) -> Callable[[Estimate], str]:
    """CSS for a cell: blue above par, red below, and pale where the interval holds par."""
    leads = [abs(cell.mean - par) for row in result.cross for cell in row if cell is not None]
    largest = max((lead for lead in leads if lead > 0), default=1.0)

    def colour(cell: Estimate) -> str:
        if not (cell.low > par or cell.high < par):
            return "background: #f3f4f5"
        # The root keeps close contests visible beside a rout.
        depth = math.copysign(math.sqrt(abs(cell.mean - par) / largest), cell.mean - par)
        shade = mpl.colors.to_hex(mpl.colormaps["RdBu"](0.5 + 0.42 * depth))
        return f"background: {shade}; color: {'#fff' if abs(depth) > 0.72 else 'inherit'}"

    return colour


def _intervals(result: ArenaResult, par: float) -> Markup:
    """The ratings, or in a gauntlet the result against each opponent."""
    rows: list[tuple[str, Any]]
    unit = "points a hand" if result.episode == "hand" else "win rate"
    if result.schedule == "gauntlet":
        rows = [(each.opponent, getattr(each, result.headline)) for each in result.pairings]
        label = "margin, in points a hand" if result.episode == "hand" else unit
    else:
        rows = [(agent.name, agent.rating) for _, agent in wording.ranked(result)]
        label, par = f"rating, in {unit}", 0.0
    figure = Figure((_WIDTH, 0.8 + 0.34 * len(rows)), layout="constrained")
    axes = figure.subplots()
    means, arms = _arms([value for _, value in rows])
    axes.axvline(par, color="#777777", linewidth=1)
    axes.errorbar(means, range(len(rows)), xerr=arms, fmt="o", markersize=4, capsize=4)
    axes.set_yticks(range(len(rows)), [_shorten(name) for name, _ in rows])
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x")
    if result.episode == "match":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return inline_svg(figure, f"95% intervals of the {label}")


def _profile(agent: Standing, highest: int) -> Markup | None:
    if not agent.calls:
        return None
    figure = Figure((_WIDTH, 2.0), layout="constrained")
    shares, failures = figure.subplots(1, 2)
    totals = [calls.total for calls in agent.calls]
    _bars(shares, totals, [calls.share for calls in agent.calls], COLOURS[0], highest)
    _bars(failures, totals, [calls.asaf_rate for calls in agent.calls], COLOURS[1], highest)
    shares.set_title("share of its calls", fontsize=10)
    failures.set_title("calls that failed", fontsize=10)
    return inline_svg(figure, f"Calls of {agent.name}, by the total called")


def _bars(
    axes: Axes, totals: list[int], values: Sequence[Estimate], colour: str, highest: int
) -> None:
    means, arms = _arms(values)
    axes.bar(totals, means, yerr=arms, color=colour, error_kw={"elinewidth": 1})
    capped = f", last {highest}+" if highest == CALL_TOTALS - 1 else ""
    top = min(max(1.05 * axes.get_ylim()[1], 0.1), 1.0)
    axes.set(xlabel=f"total called{capped}", xlim=(-0.7, highest + 0.7), ylim=(0, top))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.grid(axis="y")


def _arms(values: Sequence[Estimate]) -> tuple[Any, Any]:
    means, lows, highs = np.array([[value.mean, value.low, value.high] for value in values]).T
    return means, np.abs([means - lows, highs - means])


def _shorten(name: str) -> str:
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"
