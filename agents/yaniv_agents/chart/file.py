"""The saved chart: JSON with one line of letters for each row, meant to be edited by hand."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictStr

from yaniv_agents.chart.policy import BY_THRESHOLD, CALL_NOW, PLAY_ON, Chart
from yaniv_agents.chart.situations import FEWEST, KNOWN, MOMENTS, Grid
from yaniv_env.errors import YanivError, brief, reported_as, suggest
from yaniv_env.io.fields import Closed, Number, plain_keys, read_json, validate
from yaniv_env.io.files import FileError, PathLike, read_text
from yaniv_env.io.formats import Format, file_in, json_text
from yaniv_env.rules import Rules

T = TypeVar("T")

CHART_FILE = "chart.json"
FORMAT = Format("yaniv-chart")
MAX_BYTES = 256 * 1024
MAX_TOTALS = 32
MAX_STAGES = 8

_LETTERS = {CALL_NOW: "C", PLAY_ON: "P", BY_THRESHOLD: "."}
_MOVES = {letter: move for move, letter in _LETTERS.items()} | {"-": BY_THRESHOLD}


def _rising(numbers: list[int]) -> list[int]:
    if any(first >= second for first, second in pairwise(numbers)):
        raise ValueError("the numbers must rise")
    return numbers


_Keyed = Annotated[dict[str, T], BeforeValidator(plain_keys)]
_Rising = Annotated[list[Number], AfterValidator(_rising)]


class _ChartFile(Closed):
    format: str
    version: int
    notes: Any = None
    rules: _Keyed[Any] | None
    threshold: Number
    totals: Annotated[_Rising, Field(min_length=1, max_length=MAX_TOTALS)]
    rounds: Annotated[_Rising, Field(max_length=MAX_STAGES - 1)]
    moves: _Keyed[_Keyed[_Keyed[StrictStr]]]


def chart_text(chart: Chart, made_for: str) -> str:
    """The file's contents. Rows in which the rules allow no call are left out."""
    grid, rules = chart.grid, chart.rules
    notes = [
        f"A call chart made for {made_for}.",
        "moves goes by moment, then the opponents' known cards, then your total.",
        f"A line has a group for each stage, rounds {' | '.join(grid.round_labels)},",
        f"and in it a letter for the fewest cards an opponent holds: {' '.join(FEWEST)}.",
        "C calls, P plays on, and . calls at the threshold or less.",
    ]
    moves = {
        moment: {
            known: {grid.total_labels[row]: _line(block[row]) for row in rows}
            for known, block in zip(KNOWN, blocks, strict=True)
        }
        for moment, blocks in zip(MOMENTS, chart.moves, strict=True)
        if (rows := grid.rows(moment, rules))
    }
    data = {
        "notes": notes,
        "rules": None if rules is None else rules.settings(),
        "threshold": chart.threshold,
        "totals": grid.totals,
        "rounds": grid.rounds,
        "moves": moves,
    }
    # Lists of numbers read better on one line.
    return re.sub(r"\[\n[\d,\s]+\]", _one_line, json_text(FORMAT.stamp(data)))


def _one_line(found: re.Match[str]) -> str:
    return f"[{' '.join(found[0][1:-1].split())}]"


def _line(stages: Any) -> str:
    return " | ".join(" ".join(_LETTERS[move] for move in stage) for stage in stages)


def load_chart(path: PathLike) -> Chart:
    """The chart in a file, or in the ``chart.json`` of a folder."""
    path = file_in(path, CHART_FILE)
    data = read_json(read_text(path, MAX_BYTES), path)
    hint = f"name the {CHART_FILE} that `yaniv thresholds --chart --out DIR` writes"
    with reported_as(FileError, f"{path}: "):
        return _chart(validate(_ChartFile, FORMAT.open(plain_keys(data), hint)))


def _chart(file: _ChartFile) -> Chart:
    grid = Grid(tuple(file.totals), tuple(file.rounds))
    moves = np.full(grid.shape, BY_THRESHOLD, np.int8)
    for moment, name, blocks in _entries(file.moves, MOMENTS, "moves"):
        for known, block, lines in _entries(blocks, KNOWN, name):
            for row, where, line in _entries(lines, grid.total_labels, block):
                moves[moment, known, row] = _read_line(line, len(grid.round_labels), where)
    rules = None if file.rules is None else Rules.from_settings(file.rules)
    return Chart(rules, grid, file.threshold, moves)


def _entries(
    entries: Mapping[str, T], keys: Sequence[str], where: str
) -> Iterator[tuple[int, str, T]]:
    """Each entry with its key's number, and its place in the file in words."""
    for key, value in entries.items():
        if key not in keys:
            raise YanivError(f"{where} has no key {brief(key)}: {suggest(key, keys)}")
        yield keys.index(key), f"{where}[{key!r}]", value


def _read_line(line: str, stages: int, where: str) -> list[list[int]]:
    groups = [re.sub(r"[\s,;]", "", group) for group in line.upper().split("|")]
    if wrong := [letter for letter in "".join(groups) if letter not in _MOVES]:
        raise YanivError(
            f"{where} has {brief(wrong[0])}: write C to call, P to play on, or . for the threshold"
        )
    if [len(group) for group in groups] != [len(FEWEST)] * stages:
        raise YanivError(
            f"{where} needs {stages} groups of {len(FEWEST)} letters with | between them, "
            f"not {brief(line)}"
        )
    return [[_MOVES[letter] for letter in group] for group in groups]
