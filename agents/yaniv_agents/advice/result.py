"""Advice as data, as text and as JSON."""

import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from yaniv_agents.reports.measures import Measure
from yaniv_agents.reports.tables import WIDTH
from yaniv_agents.stats.intervals import Estimate
from yaniv_env.io.formats import Format
from yaniv_env.readable.wording import percent
from yaniv_env.rules import Rules

FORMAT = Format("yaniv-advice")

_WORTH_TELLING = 0.05
_MATCH_WON = Measure("win_chance", "match won")


class RankedTurn(NamedTuple):
    """One whole turn. Intervals are 95%, and cover the sampling of worlds alone."""

    turn: str
    """As ``Turn.parse`` reads it, such as ``"Kh Ks take 5h"``."""
    value: Estimate
    """The margin expected from this hand; with scores, weighted by its worth in the match."""
    behind: Estimate
    """What it loses to the best turn in the same worlds, which is known better than either."""
    asaf_risk: float | None
    """For a call, the chance that it fails."""
    champion: bool
    """Whether the champion plays it without search."""
    worlds: int
    win_chance: Estimate | None = None
    """With scores, the chance of winning the match."""


class Holding(NamedTuple):
    """An opponent's likely total: its mean, and the range that holds it four times in five."""

    cards: int
    mean: float
    low: int
    high: int


@dataclass(frozen=True)
class Advice:
    """The turns open to a player, best first. ``print`` it for a table."""

    rules: Rules
    hand: str
    total: int
    offer: str
    in_match: bool
    turns: list[RankedTurn]
    opponents: list[Holding]
    assumed: list[str]

    @property
    def best(self) -> str:
        """The turn to play."""
        return self.turns[0].turn

    @property
    def asaf_risk(self) -> float | None:
        """The chance that a call now would fail; None if the player may not call."""
        return next((turn.asaf_risk for turn in self.turns if turn.turn == "call"), None)

    def to_json(self) -> dict[str, Any]:
        """Everything, as plain data."""
        turns = [
            {k: v.to_json() if isinstance(v, Estimate) else v for k, v in turn._asdict().items()}
            for turn in self.turns
        ]
        data = {
            "rules": self.rules.model_dump(mode="json"),
            "hand": self.hand,
            "total": self.total,
            "offer": self.offer,
            "in_match": self.in_match,
            "best": self.best,
            "asaf_risk": self.asaf_risk,
            "turns": turns,
            "opponents": [opponent._asdict() for opponent in self.opponents],
            "assumed": self.assumed,
        }
        return FORMAT.stamp(data)

    def text(self, top: int = 5) -> str:
        """The ``top`` turns, and always the call and the champion's own choice."""
        offer = f"; on offer: {self.offer}" if self.offer else ""
        table = (
            f"{self.rules.name}: you hold {self.hand or 'no cards'} (total {self.total}){offer}."
        )
        unit = (
            "points of margin, weighted by the match score" if self.in_match else "points of margin"
        )
        lines = [*_wrap(table), "", *_wrap(self._verdict()), "", *self._rows(top), ""]
        lines += _wrap(f"Values are {unit}, with 95% intervals.")
        for number, (_, mean, low, high) in enumerate(self.opponents, 1):
            spread = f"about {mean:.0f}, and {low} to {high} four times in five"
            lines.append(f"Opponent {number}'s total is {low if low == high else spread}.")
        lines += ["", "Assumed:"]
        for assumption in self.assumed:
            lines += _wrap(f"- {assumption}", "  ")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text()

    def _verdict(self) -> str:
        verdict = f"Best: {self.best}."
        if close := [t.turn for t in self.turns[1:3] if t.behind.low < _WORTH_TELLING]:
            verdict += f" About as good: {'; '.join(close)}."
        if self.asaf_risk is None:
            return f"{verdict} You may not call."
        return f"{verdict} Asaf risk if you call: {percent(self.asaf_risk)}."

    def _rows(self, top: int) -> list[str]:
        shown = [
            (rank, turn)
            for rank, turn in enumerate(self.turns, 1)
            if rank <= top or turn.champion or turn.asaf_risk is not None
        ]
        width = max(4, *(len(turn.turn) for _, turn in shown))
        scored = f"  {'Match won %':>11}" if self.turns[0].win_chance else ""
        rows = [f"{'':>3}  {'Turn':<{width}}  {'Value':>11}  {'Behind':>10}{scored}"]
        for rank, turn in shown:
            behind = f"{turn.behind:.1f}" if rank > 1 else ""
            row = f"{rank:>3}  {turn.turn:<{width}}  {f'{turn.value:+.1f}':>11}  {behind:>10}"
            if win := turn.win_chance:
                row += f"  {_MATCH_WON.show(win):>11}"
            rows.append(f"{row}  champion's choice" if turn.champion else row.rstrip())
        if left := len(self.turns) - len(shown):
            rows.append(f"{'':>3}  and {left} more")
        return rows


def _wrap(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent=indent)
