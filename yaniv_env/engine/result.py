"""What one step did."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.engine.state import Outcome, Records


class StepResult:
    """New arrays with one row for each table stepped, and one column a seat where they have two.

    Each field of ``engine.state.Outcome`` is an attribute. Every step has ``seat``, ``rewards``,
    ``turn_over``, ``slapped``, ``hand_over`` and ``done``. The rest describe the hand that has just
    ended. Where none has, they are 0, or -1 for a seat.
    """

    __slots__ = ("_players", "records")

    def __init__(self, records: Records, players: int) -> None:
        self.records = records
        self._players = players

    @property
    def dealt_in(self) -> NDArray[np.bool_]:
        """Who played the hand."""
        return self.records["dealt_in"][:, : self._players].astype(np.bool_)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> NDArray[Any]: ...

    def __len__(self) -> int:
        return len(self.records)

    def __repr__(self) -> str:
        return f"<StepResult of {len(self)} tables, {self.done.sum()} done>"


def _column(name: str) -> property:
    """One field, without the seats that the table does not have."""
    if Outcome.dtype[name].shape:
        return property(lambda self: self.records[name][:, : self._players])
    return property(lambda self: self.records[name])


# Properties, since a real ``__getattr__`` would slow down every step of a single table.
for _name in {*(Outcome.dtype.names or ())} - {"dealt_in"}:
    setattr(StepResult, _name, _column(_name))
