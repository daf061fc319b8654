"""What the terminal and the page both say about a result."""

import math

from yaniv_agents.evaluation.result import ArenaResult, Standing
from yaniv_agents.stats.intervals import Estimate
from yaniv_env.rules.text import describe

HEADINGS = {
    "margin": "margin",
    "win_rate": "win %",
    "points": "points",
    "place": "place",
    "call_rate": "call %",
    "asaf_rate": "Asaf %",
    "stalled": "stall %",
    "hand_length": "turns",
}
PERCENTAGES = ("win_rate", "call_rate", "asaf_rate", "stalled", "equilibrium")


def number(name: str, value: float, *, signed: bool = False) -> str:
    """A value of the figure ``name``, as a percentage without its sign where it is a rate."""
    if math.isnan(value):
        return "n/a"
    digits = 1 if name in PERCENTAGES else 2
    shown = round(value * 100 if name in PERCENTAGES else value, digits) + 0.0
    return f"{shown:{'+' if signed or name == 'margin' else ''}.{digits}f}"


def reach(name: str, value: Estimate) -> str:
    """The interval's longer arm, so that a lopsided one is never shown too narrow."""
    arm = max(value.high - value.mean, value.mean - value.low)
    if math.isnan(arm):
        return ""
    digits, scale = (1, 100) if name in PERCENTAGES else (2, 1)
    return f"±{max(arm * scale, 10**-digits):.{digits}f}"


def span(name: str, value: Estimate) -> str:
    """An interval by its ends."""
    return (
        "" if math.isnan(value.low) else f"{number(name, value.low)} to {number(name, value.high)}"
    )


def title(result: ArenaResult) -> str:
    """Who played."""
    first, second, *more = (agent.name for agent in result.agents)
    if result.schedule != "gauntlet":
        kind = "A league" if result.schedule == "league" else "Mixed tables"
        return f"{kind} of {len(result.agents)} agents"
    opponents = f"{len(more) + 1} opponents" if more else second
    return f"{first} against {opponents}"


def setting(result: ArenaResult) -> str:
    """The rules, the sample and the seed."""
    players = result.rules.players
    unit = "hands" if result.episode == "hand" else "matches"
    fewest = min((pairing.deals for pairing in result.pairings), default=result.deals)
    counts = " to ".join(dict.fromkeys(f"{deals * players:,}" for deals in (fewest, result.deals)))
    each = " a pairing" if len(result.pairings) > 1 else ""
    return (
        f"{describe(result.rules).splitlines()[0]}; seed {result.seed}; "
        f"{counts} {unit}{each}, each deal in {players} seatings"
    )


def cross_caption(result: ArenaResult) -> str:
    """What an entry of the cross-table is."""
    if result.schedule == "mixed" and result.episode == "hand":
        return "Points a hand by which the row beat the column at the same table"
    if result.schedule == "mixed":
        return "Percentage of shared matches in which the row finished above the column"
    figure = "Margin, in points a hand," if result.episode == "hand" else "Win percentage"
    against = "against" if result.rules.players == 2 else "alone at a table of"
    return f"{figure} of the row {against} the column"


def ranked(result: ArenaResult) -> list[tuple[int, Standing]]:
    """The agents with their numbers: best rated first, or as named if there are no ratings."""

    def rating(entry: tuple[int, Standing]) -> float:
        rated = entry[1].rating
        return 0.0 if rated is None or math.isnan(rated.mean) else -rated.mean

    return sorted(enumerate(result.agents), key=rating)


def notes(result: ArenaResult) -> list[str]:
    """The variance saved, and a precision that was missed."""
    said = []
    for cause, gains in (
        ("pairing the deals", [pairing.pairing_gain for pairing in result.pairings]),
        ("correcting for the draws", [pairing.luck_gain for pairing in result.pairings]),
    ):
        if known := [gain for gain in gains if gain is not None]:
            factor = " to ".join(dict.fromkeys(f"{gain:.2f}" for gain in (min(known), max(known))))
            said.append(f"{factor}× from {cause}")
    lines = [f"Variance saved: {', '.join(said)}."] if said else []
    if result.precision_reached is False:
        lines.append(f"The limit on games came before the precision of ±{result.precision:g}.")
    return lines
