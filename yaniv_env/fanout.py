"""Both vector APIs let a caller reach into each sub-environment. Here those are only tables."""

from collections.abc import Iterable
from typing import Any

from yaniv_env.errors import YanivError, brief, suggest
from yaniv_env.learner import LearnerTables
from yaniv_env.opponents import Opponents

METHODS = ("action_masks", "position", "render", "set_opponents", "view")


def call_each(
    tables: LearnerTables, chosen: Iterable[int], name: str, *args: Any, **kwargs: Any
) -> list[Any]:
    """What the method ``name`` of ``Yaniv-v0`` gives at each of the ``chosen`` tables."""
    rows = tables.all[list(chosen)]
    if name == "action_masks":
        return list(tables.masks(rows))
    if name == "set_opponents":
        return _set_opponents(tables, len(set(rows.tolist())), *args, **kwargs)
    if name not in METHODS:
        raise AttributeError(f"{brief(name)} is no method of a table: {suggest(name, METHODS)}")
    return [getattr(tables, name)(row, *args, **kwargs) for row in rows.tolist()]


def _set_opponents(tables: LearnerTables, count: int, opponents: Opponents) -> list[None]:
    if count != len(tables.all):
        raise YanivError("all tables share their opponents: leave out indices, and use a Pool")
    tables.lineup.replace(opponents)
    return [None] * count
