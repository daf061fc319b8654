"""Is the champion's Asaf risk right? ``make reliability`` plots it against what calls would meet.

At every chance that it has to call, the table is forked and the call is made in the copy.
"""

from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from studies.strength import percent, table
from yaniv_agents.jobs.play import Indices, play
from yaniv_agents.reports.page import plot_style
from yaniv_agents.saved import champion
from yaniv_agents.stats.intervals import Estimate, Floats, Tally, means_and_ends
from yaniv_env import Engine, Rules
from yaniv_env.actions import CALL
from yaniv_env.seeds import table_seeds
from yaniv_env.specs import make_agent
from yaniv_env.specs.protocol import Actions

OPPONENTS = ("champion", "counter", "lookahead", "greedy")
BINS = 10
WELL_FILLED = 1000


class Chances(NamedTuple):
    """One entry for each chance to call."""

    deal: Indices
    total: Indices
    risk: Floats
    failed: Floats
    taken: NDArray[np.bool_]

    def mean(self, values: Floats, among: NDArray[np.bool_] | None = None) -> Tally:
        """A tally of ``values``, clustered by deal."""
        weights = np.ones(len(values)) if among is None else among.astype(np.float64)
        return Tally.of(np.bincount(self.deal, values * weights), np.bincount(self.deal, weights))


def find_chances(opponent: str, hands: int, seed: int, purpose: str) -> Chances:
    """The champion's chances to call in two-player Yaniv."""
    rules = Rules()
    agent, found = champion(rules), []

    def watch(engine: Engine, rows: Indices, tables: Indices, actions: Actions) -> None:
        chosen = engine.action_mask(rows)[:, CALL] & (engine.to_move[rows] == 0)
        if chosen.any():
            fork = engine.fork(rows[chosen])
            view = fork.view()
            failed = fork.step(np.full(len(fork), CALL)).asaf.astype(np.float64)
            risk = agent.asaf_risk(view)
            found.append((tables[chosen], view.total, risk, failed, actions[chosen] == CALL))

    players = [agent, make_agent(opponent, rules)]
    play(players, [0, 1], rules, table_seeds(seed, purpose, hands), watchers=[watch])
    return Chances(*map(np.concatenate, zip(*found, strict=True)))


def filled_bins(chances: Chances, least: int) -> list[tuple[float, Estimate]]:
    """The mean risk and the share of failures, in each tenth that has ``least`` chances."""
    tenth = np.minimum(chances.risk * BINS, BINS - 1).astype(int)
    groups = [among for each in range(BINS) if (among := tenth == each).sum() >= least]
    return [
        (float(chances.risk[among].mean()), chances.mean(chances.failed, among).rate())
        for among in groups
    ]


def report(opponent: str, hands: int, seed: int, least: int, axes: Axes) -> list[str]:
    """Add one opponent to the plot, and return its row of the table."""
    chances = find_chances(opponent, hands, seed, "reliability")
    others = find_chances(opponent, hands // 4, seed, "table by total")
    failures, counts = (np.bincount(others.total, each, 6) for each in (others.failed, None))
    by_total = (failures / np.maximum(counts, 1))[chances.total]
    errors = [(guess - chances.failed) ** 2 for guess in (chances.risk, by_total)]
    bins = filled_bins(chances, least)
    risks, rates = [100 * risk for risk, _ in bins], [rate for _, rate in bins]
    means, lows, highs = 100 * means_and_ends(rates)
    axes.errorbar(
        risks, means, [means - lows, highs - means], marker="o", markersize=4, label=opponent
    )
    gap, rate = max(((rate.mean - risk, rate) for risk, rate in bins), key=lambda it: abs(it[0]))
    return [
        f"`{opponent}`",
        f"{len(chances.risk):,}",
        f"{100 * gap:+.1f} ±{100 * rate.half_width:.1f}",
        *(f"{chances.mean(each).mean():.4f}" for each in errors),
        f"{100 * chances.risk[chances.taken].mean():.1f}",
        percent(chances.mean(chances.failed, chances.taken).rate()),
    ]


def main(
    hands: Annotated[int, typer.Option(min=100)] = 50_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    least: Annotated[int, typer.Option(min=2, help="Chances in a well-filled bin.")] = WELL_FILLED,
    plot: Path = Path("docs/images/reliability.png"),
) -> None:
    """Print the table of docs/results.md, and draw its plot."""
    header = ["against", "chances", "worst bin, points", "Brier score", "of a table by total"]
    with plot_style():
        figure = Figure(figsize=(5.5, 5), layout="constrained")
        axes = figure.subplots()
        axes.fill_between([0, 100], [-3, 97], [3, 103], color="#e4e4e4", label="within 3 points")
        rows = (report(opponent, hands, seed, least, axes) for opponent in OPPONENTS)
        table([*header, "own calls: expected %", "failed %"], rows)
        axes.set(xlim=(0, 100), ylim=(0, 100), aspect="equal")
        axes.set(xlabel="the champion's Asaf risk, %", ylabel="calls that would fail, %")
        axes.legend(title="against", alignment="left")
        plot.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(plot, dpi=110)


if __name__ == "__main__":
    typer.run(main)
