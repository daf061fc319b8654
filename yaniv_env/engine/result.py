"""What one step did."""

from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from yaniv_env.engine.state import Records

T = TypeVar("T", bound=np.generic)


class _Column(Generic[T]):
    """The field of the same name, without the seats that the table does not have."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: "StepResult", owner: Any = None) -> NDArray[T]:
        if result is None:
            return self
        column: NDArray[T] = result.records[self.name]
        return column if column.ndim == 1 else column[:, : result._players]


class StepResult:
    """New arrays with one row for each table stepped, and one column a seat where they have two.

    Everything from ``caller`` down describes the hand that has just ended. Where none has, it is
    0, or -1 for a seat.
    """

    seat = _Column[np.int8]()
    """Who acted."""
    rewards = _Column[np.float64]()
    """Each seat's reward for this step."""
    turn_over = _Column[np.bool_]()
    """The action completed a turn."""
    hand_over = _Column[np.bool_]()
    """A hand ended."""
    done = _Column[np.bool_]()
    """The episode ended."""
    caller = _Column[np.int8]()
    """Who called; -1 if the hand stalled."""
    winner = _Column[np.int8]()
    """The hand's winner."""
    asaf = _Column[np.bool_]()
    """The call failed."""
    stalled = _Column[np.bool_]()
    """The hand reached the turn limit."""
    turns = _Column[np.int16]()
    """Turns the hand lasted."""
    hand_totals = _Column[np.int16]()
    """What each player's cards were worth."""
    hand_points = _Column[np.int16]()
    """What each player scored."""
    scores = _Column[np.int16]()
    """Running totals, after exact totals."""
    places = _Column[np.int8]()
    """Places in the episode, from 1; 0 for whoever plays on."""

    __slots__ = ("_players", "records")

    def __init__(self, records: Records, players: int) -> None:
        self.records = records
        self._players = players

    @property
    def dealt_in(self) -> NDArray[np.bool_]:
        """Who played the hand."""
        return self.records["dealt_in"][:, : self._players].astype(np.bool_)

    def __len__(self) -> int:
        return len(self.records)

    def __repr__(self) -> str:
        return f"<StepResult of {len(self)} tables, {self.done.sum()} done>"
