"""The champion against the baselines, as the tables of docs/results.md: ``make strength``."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from yaniv_agents import ArenaResult, arena
from yaniv_agents.reports.measures import Measure
from yaniv_agents.reports.tables import TextTable
from yaniv_agents.stats.intervals import Estimate
from yaniv_env import Rules
from yaniv_env.rules.presets import FULL_SIZE

BASELINES = ("random", "greedy", "lookahead", "counter")
THRESHOLDS = range(6)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print Markdown."""
    print(f"\n{TextTable(header, list(rows)).markdown()}", flush=True)


def percent(rate: Estimate) -> str:
    """A rate and its interval, in percentage points."""
    return Measure("rate", "rate").show(rate)


def main(
    agent: str = "champion",
    duel: Annotated[bool, typer.Option(help="Two-player standard Yaniv.")] = True,
    grid: Annotated[bool, typer.Option(help="Every preset, at three table sizes.")] = True,
    scale: Annotated[float, typer.Option(min=0, help="Multiplies every sample size.")] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    workers: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Play an agent against the baselines, and print its results with 95% intervals."""

    def against(opponent: str, unit: str, count: int, rules: Rules | None = None) -> ArenaResult:
        size: dict[str, Any] = {unit: max(round(count * scale), 1)}
        return arena(agent, opponent, rules=rules or Rules(), seed=seed, workers=workers, **size)

    def overall(name: str) -> list[str]:
        hands, matches = against(name, "hands", 50_000), against(name, "matches", 2000)
        rates = hands.win_rate, hands.asaf_rate, matches.win_rate
        return [f"`{name}`", f"{hands.margin:+.2f}", *map(percent, rates)]

    def by_threshold(name: str) -> list[str]:
        results = (against(f"{name}:threshold={k}", "hands", 4000) for k in THRESHOLDS)
        return [f"`{name}`", *(f"{result.margin:+.1f}" for result in results)]

    def by_size(preset: str, name: str) -> list[str]:
        sizes = Rules.preset(preset).min_players, 4, 8
        results = (against(name, "hands", 8000, Rules.preset(preset, players=n)) for n in sizes)
        return [f"`{preset}`", f"`{name}`", *(f"{result.margin:+.2f}" for result in results)]

    if duel:
        header = ["against", "margin", "hands won %", "own calls failed %", "matches won %"]
        table(header, map(overall, BASELINES))
        table(["against, at threshold", *map(str, THRESHOLDS)], map(by_threshold, BASELINES))
    if grid:
        rows = (by_size(preset, name) for preset in FULL_SIZE for name in ("lookahead", "counter"))
        table(["game", "against a table of", "smallest table", "4 players", "8 players"], rows)


if __name__ == "__main__":
    typer.run(main)
