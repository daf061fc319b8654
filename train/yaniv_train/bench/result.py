"""What the benchmark found, as Python objects and as JSON."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, computed_field

Bound = Literal["at least", "at most"]
Rates = Mapping[str, Sequence[float]]
"""For each side, one value a repeat."""


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class Spread(_Model):
    """The median of some repeats, and their range."""

    median: float
    low: float
    high: float
    repeats: int

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        """Sum up one value for each repeat."""
        middle = statistics.median(values)
        return cls(median=middle, low=min(values), high=max(values), repeats=len(values))


def ratio(found: Rates, top: str, bottom: str) -> Spread:
    """One side over another, within each repeat."""
    return Spread.of([a / b for a, b in zip(found[top], found[bottom], strict=True)])


class Measurement(_Model):
    """``figure`` is what a target applies to. ``ours`` and ``peer`` name two of ``sides``.

    With a peer, ``figure`` is their ratio, taken within each repeat. Otherwise it is ours.
    """

    figure: Spread
    sides: dict[str, Spread]
    ours: str
    peer: str | None = None
    reachable: float | None = None
    """What the machine itself allows. It stands in for a target above it."""

    @classmethod
    def of(
        cls, found: Rates, ours: str, peer: str | None = None, figure: Spread | None = None
    ) -> Self:
        """Sum up every side's repeats."""
        sides = {name: Spread.of(values) for name, values in found.items()}
        return cls(figure=figure or sides[ours], sides=sides, ours=ours, peer=peer)


class Row(_Model):
    """One line of the table. A row that was skipped says why, and has no measurement."""

    name: str
    what: str
    unit: str
    bound: Bound
    target: float
    aim: float | None
    measurement: Measurement | None = None
    skipped: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool | None:
        """Whether the median is on the right side of the target."""
        if (found := self.measurement) is None:
            return None
        if self.bound == "at most":
            return found.figure.median <= self.target
        return found.figure.median >= min(self.target, found.reachable or self.target)


class BenchResult(_Model):
    """A finished run."""

    format: Literal["yaniv-bench"] = "yaniv-bench"
    version: Literal[1] = 1
    seed: int
    seconds: float
    repeats: int
    rows: list[Row]
    processor: str
    cores: int
    versions: dict[str, str]
