"""Fitting a reply to a sample of chances to call.

The decision list is grown greedily, with a beam search for each line's conditions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from yaniv_agents.calls.profile import LAST_ROUND
from yaniv_agents.calls.reply import CALL, FACTS, PLAY_ON, Condition, Line, Move, decide
from yaniv_agents.profiles.sampling import Chances
from yaniv_env.arrays import Flags, Float64Array, Indices

MOST_LINES = 6
MOST_CONDITIONS = 3

_MOVES: tuple[Move, ...] = (CALL, PLAY_ON, -20, -10, 10, 20)
_BEAM = 6
_CUTS = 9
_SCORE_FACTS, _SCORE_CUTS = ("room", "their_room", "their_gap"), (10, 20, 30, 50)
_CAUTION = 1.25
"""A line's gain is discounted by this many standard errors, times the root of its length."""


def fit_lines(chances: Chances, least_share: float = 0.025) -> list[Line]:
    """Find the lines that gain most over the general advice, and clearly gain, in a sample.

    Args:
        chances: The sample.
        least_share: A line that adds less than this share of the whole gain is not worth a
            person's trouble, and is left out.

    Returns:
        At most ``MOST_LINES`` lines, in the order in which to check them.
    """
    search, lines = _Search(chances), list[Line]()
    for _ in range(2 * MOST_LINES):
        grown = search.refined(search.with_another_line(lines))
        if len(grown) > MOST_LINES:
            grown = max(_each_without_one(grown), key=search.total)
        if search.total(grown) <= search.total(lines):
            break
        lines = grown
    slight = least_share * (search.total(lines) - search.total([]))
    while lines:
        shorter = max(_each_without_one(lines), key=search.total)
        if search.total(lines) - search.total(shorter) >= slight:
            break
        lines = shorter
    return lines


class _Search:
    """A greedy search for a decision list, which judges every candidate by its exact result."""

    def __init__(self, chances: Chances) -> None:
        self._chances, self._columns = chances, chances.columns
        self._conditions = [each for fact in FACTS for each in _cuts(fact, self._columns[fact])]
        self._flags = {each: each.holds(self._columns) for each in self._conditions}
        self._advice = decide([], self._columns)
        self._moves = {move: decide([Line((), move)], self._columns) for move in _MOVES}

    def _calls(self, lines: Sequence[Line]) -> Flags:
        calls = self._advice
        for line in reversed(lines):
            changes = calls != self._moves[line.move]
            for condition in line.conditions:
                changes &= self._flags[condition]
            calls = calls ^ changes
        return calls

    def _results(self, lines: Sequence[Line]) -> Float64Array:
        return self._chances.by_game(self._calls(lines))

    def total(self, lines: Sequence[Line]) -> float:
        return float(self._results(lines).sum())

    def _merit(self, lines: Sequence[Line], line: Line, without: Float64Array) -> float:
        """The gain of ``lines`` over the results ``without`` one ``line`` of them, discounted."""
        gains = self._results(lines) - without
        error = np.sqrt(np.square(gains).sum())
        return float(gains.sum() - _CAUTION * error * np.sqrt(1 + len(line.conditions)))

    def with_another_line(self, lines: list[Line]) -> list[Line]:
        """Put the best new line first, unless none has any merit."""
        without, calls = self._results(lines), self._calls(lines)
        rows, advantages = self._chances.advantages(calls)
        best, most = lines, 0.0
        for move in _MOVES:
            changes = self._moves[move][rows].astype(np.int8) - calls[rows]
            changed = np.flatnonzero(changes)
            for conditions in self._promising(rows[changed], (changes * advantages)[changed]):
                line = Line(conditions, move)
                if (merit := self._merit([line, *lines], line, without)) > most:
                    best, most = [line, *lines], merit
        return best

    def _promising(self, rows: Indices, gains: Float64Array) -> Iterator[tuple[Condition, ...]]:
        """Yield the sets of conditions under which single changes of these rows gain most."""
        flags = np.array([self._flags[each][rows] for each in self._conditions], np.float32)
        beam: list[tuple[int, ...]] = [()]
        yield ()
        for _ in range(MOST_CONDITIONS if self._conditions else 0):
            weights = np.array([flags[list(each)].prod(axis=0) * gains for each in beam])
            sums = np.einsum("br,cr->bc", weights.astype(np.float32), flags)
            # Sets that flag the same rows have the same sum, and only one of them is kept.
            best = np.unique(-sums, return_index=True)[1][:_BEAM]
            pairs = zip(*np.unravel_index(best, sums.shape), strict=True)
            beam = [(*beam[shorter], int(added)) for shorter, added in pairs]
            for each in beam:
                yield tuple(sorted({self._conditions[index] for index in each}))

    def refined(self, lines: list[Line]) -> list[Line]:
        """Improve each line in turn by small changes, and drop it if it has no merit."""
        lines = list(lines)
        for index in reversed(range(len(lines))):
            before, after = lines[:index], lines[index + 1 :]
            without, tried = self._results([*before, *after]), dict[Line, float]()
            best = lines[index]
            while best not in tried or any(each not in tried for each in self._neighbours(best)):
                for line in (best, *self._neighbours(best)):
                    if line not in tried:
                        tried[line] = self._merit([*before, line, *after], line, without)
                best = max(tried, key=tried.__getitem__)
            lines[index : index + 1] = [best] if tried[best] > 0 else []
        return lines

    def _neighbours(self, line: Line) -> Iterator[Line]:
        yield from (replace(line, move=move) for move in _MOVES)
        for index, condition in enumerate(line.conditions):
            rest = line.conditions[:index] + line.conditions[index + 1 :]
            yield replace(line, conditions=rest)
            alike = [each for each in self._conditions if each[:2] == condition[:2]]
            place = alike.index(condition)
            for other in alike[max(place - 1, 0) : place + 2]:
                yield replace(line, conditions=tuple(sorted({*rest, other})))


def _each_without_one(lines: list[Line]) -> Iterator[list[Line]]:
    return (lines[:index] + lines[index + 1 :] for index in range(len(lines)))


def _cuts(fact: str, values: Indices) -> Iterator[Condition]:
    """Yield conditions on one fact that split these chances in different ways."""
    if fact == "round":
        # A few long stand-offs hold many chances, and would attract cuts such as round 82.
        values = np.append(values[values <= LAST_ROUND], LAST_ROUND + 1)
    levels = np.unique(values)
    if fact in _SCORE_FACTS:
        levels = np.array([cut for cut in _SCORE_CUTS if (values <= cut).any()], np.int64)
    elif len(levels) > _CUTS + 1:
        levels = np.unique(np.quantile(values, np.linspace(0, 1, _CUTS + 2)[1:], method="lower"))
    for level in levels[levels < values.max(initial=0)].tolist():
        yield Condition(fact, "at_most", level)
        yield Condition(fact, "at_least", level + 1)
