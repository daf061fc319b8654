"""Everything one seat may know, for a batch of tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.engine.state import Records
from yaniv_env.engine.viewing import flatten
from yaniv_env.layout import SEAT_FIELDS, TABLE_FIELDS, observation_scale, rule_features
from yaniv_env.rules import Rules

_OF_TABLE = frozenset(field.name for field in TABLE_FIELDS)
_OF_SEAT = frozenset(field.name for field in SEAT_FIELDS)


class View:
    """A snapshot with one row a table, which later steps do not change.

    Each field of ``yaniv_env.layout`` is an attribute: ``view.hand`` has shape ``(rows, 53)``, and
    ``view.known`` ``(rows, players, 53)`` with seats counted from the viewer in playing order.
    Compiled agents read the same fields from the records ``table_records`` and ``seat_records``.
    """

    __slots__ = ("rules", "seat_records", "table_records")

    def __init__(self, rules: Rules, table_records: Records, seat_records: Records) -> None:
        self.rules = rules
        self.table_records = table_records
        self.seat_records = seat_records

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name in _OF_TABLE:
            return self.table_records[name]
        if name in _OF_SEAT:
            return self.seat_records[name]
        raise AttributeError(f"a View has no field {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_OF_TABLE, *_OF_SEAT]

    def __len__(self) -> int:
        return len(self.table_records)

    def __getitem__(self, rows: int | slice | Sequence[int] | NDArray[Any]) -> "View":
        """Select rows as numpy would. One number gives a view of one row."""
        # take() copies whole records, where indexing would go field by field.
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return View(self.rules, self.table_records.take(chosen), self.seat_records.take(chosen, 0))

    def __repr__(self) -> str:
        return f"<View of {len(self)} {self.rules.name} tables of {self.rules.players}>"

    def observation(self) -> NDArray[np.float32]:
        """The view as new observation vectors, one row a table."""
        scale = observation_scale(self.rules.players)
        observations = np.empty((len(self), len(scale)), np.float32)
        flatten(
            self.table_records, self.seat_records, scale, rule_features(self.rules), observations
        )
        return observations
