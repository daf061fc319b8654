"""What the arena found, as Python objects, JSON and DataFrames."""

import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from yaniv_agents.evaluation.plan import Schedule
from yaniv_agents.reports.formats import load_result
from yaniv_agents.stats.intervals import Estimate
from yaniv_env.engine.rulebook import Episode
from yaniv_env.io.files import PathLike
from yaniv_env.rules import Rules

if TYPE_CHECKING:
    import pandas as pd

JSON_FILE = "results.json"


def _nulls_as_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: math.nan if number is None else number for key, number in value.items()}
    return value


Figure = Annotated[Estimate, BeforeValidator(_nulls_as_nan)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class Figures(_Model):
    """How one agent did. docs/evaluation.md defines each figure."""

    margin: Figure
    win_rate: Figure
    points: Figure
    place: Figure
    call_rate: Figure
    asaf_rate: Figure
    stalled: Figure
    hand_length: Figure


class Calls(_Model):
    """An agent's calls at one total: how many, their share of its calls, and how many failed."""

    total: int
    count: int
    share: Figure
    asaf_rate: Figure


class Standing(Figures):
    """One agent over the whole run."""

    name: str
    spec: str
    files: str | None
    rating: Figure | None
    equilibrium: Figure | None
    calls: list[Calls]


class Pairing(Figures):
    """One agent alone at a table of another."""

    agent: str
    opponent: str
    deals: int
    hands: int
    raw_margin: Figure
    pairing_gain: float | None
    luck_gain: float | None


class ArenaResult(Figures):
    """A finished run. Its own figures are those of the first agent named."""

    format: Literal["yaniv-arena"] = "yaniv-arena"
    version: Literal[1] = 1
    episode: Episode
    schedule: Schedule
    seed: int
    deals: int
    hands: int
    matches: int | None
    turns: int
    precision: float | None
    precision_reached: bool | None
    agents: list[Standing]
    pairings: list[Pairing]
    cross: list[list[Figure | None]]
    rules: Rules
    versions: dict[str, str]

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(self.agents) < 2 or {len(self.cross), *map(len, self.cross)} != {len(self.agents)}:
            raise ValueError("cross needs a row and a column for each of two or more agents")
        return self

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a ``results.json``, or the one in a folder."""
        return load_result(cls, path, JSON_FILE)

    @property
    def headline(self) -> str:
        """The figure in the cross-table: the margin for hands, the win rate for matches."""
        return "margin" if self.episode == "hand" else "win_rate"

    def to_json(self) -> dict[str, Any]:
        """Plain data for strict JSON, with None for what could not be estimated."""
        data = json.loads(self.model_dump_json())
        return {"format": self.format, "version": self.version, **data}

    def rows(self) -> Iterator[dict[str, Any]]:
        """Every estimate as one tidy row. ``opponent`` and ``total`` are None where it has none."""
        for agent, opponent, total, name, value in self._estimates():
            yield {"agent": agent, "opponent": opponent, "figure": name, "total": total} | vars(
                value
            )

    def _estimates(self) -> Iterator[tuple[str, str | None, int | None, str, Estimate]]:
        for pairing in self.pairings:
            for name, value in _figures(pairing):
                yield pairing.agent, pairing.opponent, None, name, value
        for agent, cells in zip(self.agents, self.cross, strict=True):
            for other, cell in zip(self.agents, cells, strict=True):
                if cell is not None and not self.pairings:
                    yield agent.name, other.name, None, self.headline, cell
            for name, value in _figures(agent):
                yield agent.name, None, None, name, value
            for calls in agent.calls:
                yield agent.name, None, calls.total, "share_of_calls", calls.share
                yield agent.name, None, calls.total, "asaf_rate_at_total", calls.asaf_rate

    def to_frame(self) -> "pd.DataFrame":
        """``rows`` as a DataFrame: the contents of ``results.csv``."""
        import pandas as pd

        return pd.DataFrame(self.rows()).astype({"total": "Int64"})

    def cross_table(self) -> "pd.DataFrame":
        """The means of ``cross``: each row's agent against each column's."""
        import pandas as pd

        names = [agent.name for agent in self.agents]
        means = [[math.nan if cell is None else cell.mean for cell in row] for row in self.cross]
        return pd.DataFrame(means, pd.Index(names, name="agent"), pd.Index(names, name="opponent"))

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from yaniv_agents.evaluation.report import report

        return report(self)

    def __str__(self) -> str:
        from yaniv_agents.evaluation.text import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return str(self)


def _figures(model: _Model) -> Iterator[tuple[str, Estimate]]:
    return ((name, value) for name, value in model if isinstance(value, Estimate))
