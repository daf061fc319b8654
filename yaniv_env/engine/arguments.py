"""Checks on what callers hand to the engine. Kernels check no bounds, so these come first."""

import contextlib
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from yaniv_env.engine.kernels import Indices, rises_within
from yaniv_env.errors import ActionTypeError, IllegalActionError, YanivError, brief, suggest
from yaniv_env.ram import SMALL, require_memory

_INT64 = np.dtype(np.int64)


def one_of(name: str, value: Any, choices: Any) -> Any:
    """``value``, if the Literal ``choices`` lists it."""
    if not isinstance(value, str) or value not in get_args(choices):
        raise YanivError(f"there is no {name} {brief(value)}: {suggest(value, get_args(choices))}")
    return value


def _integers(values: Any) -> Indices | None:
    """A flat, writable ``int64`` array, which is the one type that kernels are compiled for."""
    if type(values) is np.ndarray and values.dtype is _INT64 and values.flags.carray:
        return values if values.ndim == 1 else values.reshape(1) if values.ndim == 0 else None
    if type(values) is np.int64 or (type(values) is int and values.bit_length() < 64):
        return np.array([values], _INT64)
    try:
        array = np.atleast_1d(values)
    except (TypeError, ValueError):
        return None
    if array.ndim != 1 or (array.dtype.kind not in "iu" and array.size):
        return None
    if isinstance(values, list | tuple) and any(isinstance(v, bool | np.bool_) for v in values):
        return None
    return array.astype(np.int64)


def check_actions(actions: ArrayLike, count: int) -> Indices:
    """One whole number for each of ``count`` tables."""
    array = _integers(actions)
    if array is None:
        raise ActionTypeError(
            f"actions must be whole numbers from 0 to 108, one a table, not {brief(actions)}"
        )
    if len(array) != count:
        raise IllegalActionError(f"{len(array)} actions for {count} tables: give one for each")
    return array


def check_numbers(name: str, values: ArrayLike, count: int, bound: int) -> Indices:
    """One number under ``bound`` for each of ``count`` tables, or one for all of them."""
    array = _integers(values)
    if array is None or len(array) not in (1, count) or not _within(array, bound):
        raise YanivError(
            f"{name} must be one whole number from 0 to {bound - 1}, or one for each of the "
            f"{count} tables, not {brief(values)}"
        )
    return array if len(array) == count else np.repeat(array, count)


def check_rows(tables: ArrayLike, count: int, *, distinct: bool) -> Indices:
    """Table numbers, from numbers or from one flag for each of ``count`` tables."""
    array = _integers(tables)
    if array is not None and rises_within(array, count):
        return array
    if array is None and np.shape(tables) == (count,) and np.asarray(tables).dtype == np.bool_:
        return np.flatnonzero(tables)
    if array is None or not _within(array, count):
        raise YanivError(
            f"tables must be numbers from 0 to {count - 1}, or a flag for each table, "
            f"not {brief(tables)}"
        )
    if distinct and len(np.unique(array)) < len(array):
        raise YanivError("a table is named twice: name each one once")
    return array


def check_scores(scores: ArrayLike, count: int, players: int, highest: int) -> Indices:
    """A row of running totals for each of ``count`` tables, or one for all of them."""
    with contextlib.suppress(ValueError):  # Rows of unequal length.
        array = np.asarray(scores)
        fits = array.dtype.kind in "iu" and array.shape in ((players,), (count, players))
        if fits and ((array >= 0) & (array <= highest)).all():
            return array.astype(np.int64)
    raise YanivError(
        f"scores must be {players} whole numbers from 0 to {highest}, one a seat, or such a row "
        f"for each of the {count} tables, not {brief(scores)}"
    )


def check_room(count: int, each: int, what: str = "") -> None:
    """Refuse to take ``each`` bytes for ``count`` tables, or for ``what`` of them, if too many."""
    if count * each > SMALL:
        require_memory(count * each, f"{what}{count:,} tables", "use fewer tables at a time")


def _within(array: Indices, bound: int) -> bool:
    if len(array) == 1:
        return 0 <= array.item() < bound
    # Seen as unsigned, a negative number is a huge one.
    return len(array) == 0 or int(array.view(np.uint64).max()) < bound
