"""The keys of a position and how each is read, before any rule is applied to it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError

from yaniv_env.cards import parse_cards, parse_rank
from yaniv_env.engine.state import RECENT
from yaniv_env.errors import PositionError, brief, suggest
from yaniv_env.files import parse_json, read_text
from yaniv_env.rules import MAX_PACK, MAX_PLAYERS

PositionLike = Mapping[str, Any] | str | os.PathLike[str]
"""A mapping, or the path of a JSON file that holds one."""

MAX_FILE_SIZE = 256 * 1024
VERSION = 1


def _cards(value: Any) -> list[int]:
    listed = isinstance(value, list | tuple) and len(value) <= MAX_PACK
    return parse_cards(" ".join(map(str, value)) if listed else value)


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _plain_keys(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    plain = {_word(key): item for key, item in value.items()}
    if len(plain) < len(value):
        raise ValueError("a key is given twice, in different letter case")
    return plain


def _whole(value: Any) -> Any:
    """Let numpy's integers pass for Python's."""
    return value.item() if getattr(value, "shape", None) == () else value


Cards = Annotated[list[int], BeforeValidator(_cards)]
Number = Annotated[StrictInt, BeforeValidator(_whole), Field(ge=0, le=32_100)]
_BY_SEAT = Field(max_length=MAX_PLAYERS)


class PastTurn(BaseModel):
    """One remembered turn: the cards thrown, and where the new card came from."""

    model_config = ConfigDict(extra="forbid")

    throw: Cards
    draw: Annotated[Literal["stock", "offer", "pass"], BeforeValidator(_word)]


_PastTurns = Annotated[
    list[Annotated[PastTurn, BeforeValidator(_plain_keys)]], Field(max_length=RECENT)
]


class Position(BaseModel):
    """A position with its cards read. None stands for a default that depends on the rest."""

    model_config = ConfigDict(extra="forbid")

    version: Number = VERSION
    hands: Annotated[list[Cards | None], _BY_SEAT]
    offer: Cards | None
    to_move: Number | None = None
    dealer: Number | None = None
    scores: Annotated[list[Number], _BY_SEAT] | None = None
    turn: Number | None = None
    throw: Cards | None = None
    pile: Cards | None = None
    stock: Cards | None = None
    offer_by: Number | None = None
    caller: Number | None = None
    phase: Annotated[Literal["turn", "end_call", "over"], BeforeValidator(_word)] = "turn"
    known: Annotated[list[Cards | None], _BY_SEAT] | None = None
    wild_rank: Annotated[int, BeforeValidator(parse_rank)] | None = None
    spied: Annotated[list[Annotated[list[Cards | None], _BY_SEAT]], _BY_SEAT] | None = None
    recent: Annotated[list[_PastTurns], _BY_SEAT] | None = None
    hand_number: Number = 0
    places: Annotated[list[Number | None], _BY_SEAT] | None = None


def read_position(source: PositionLike) -> Position:
    """Check the form of a position, and name the key at fault."""
    data: Any = source
    if isinstance(source, str | os.PathLike):
        data = parse_json(read_text(Path(source), MAX_FILE_SIZE), str(source))
    if not isinstance(data, Mapping):
        raise PositionError(f"a position is a mapping with 'hands' and 'offer', not {brief(data)}")
    try:
        data = _plain_keys(data)
        if data.get("version", VERSION) != VERSION:
            raise ValueError(f"version {brief(data['version'])} is unknown: upgrade yaniv-env")
        return Position.model_validate(data)
    except ValidationError as error:
        raise PositionError(f"position: {_explain(error)}") from None
    except ValueError as error:
        raise PositionError(f"position: {error}") from None


def _explain(error: ValidationError) -> str:
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    name, *path = problem["loc"]
    if problem["type"] == "extra_forbidden":
        keys = PastTurn.model_fields if path else Position.model_fields
        return f"there is no key {brief(problem['loc'][-1])}: {suggest(problem['loc'][-1], keys)}"
    where = str(name) + "".join(f"[{step!r}]" for step in path)
    if problem["type"] == "missing":
        return f"{where} is missing"
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{where}: {reason}"
