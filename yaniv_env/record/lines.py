"""The kinds of line in a record, and how each is read and written."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool

from yaniv_env.cards import card_name, format_cards, parse_card
from yaniv_env.engine.result import StepResult
from yaniv_env.engine.rulebook import Episode
from yaniv_env.errors import RecordError, brief, reported_as, suggest
from yaniv_env.io.fields import Closed, Number, plain_keys, validate, word
from yaniv_env.io.formats import Format
from yaniv_env.position.schema import read_cards
from yaniv_env.rules import MAX_PLAYERS, Rules

FORMAT = Format("yaniv-record")
MAX_NAME = 1000

_Cards = Annotated[str, BeforeValidator(lambda value: format_cards(read_cards(value)))]
_Card = Annotated[str, BeforeValidator(lambda value: card_name(parse_card(value)))]
_Mapping = Annotated[dict[str, Any], BeforeValidator(plain_keys)]
_WORD = BeforeValidator(word)
_BY_SEAT = Field(max_length=MAX_PLAYERS)


class Line(Closed):
    """One line. Cards are text, in the spelling that ``format_cards`` gives."""

    model_config = ConfigDict(frozen=True)

    def text(self) -> str:
        """The line as JSON, without the keys that are at their defaults."""
        return json.dumps(self.model_dump(by_alias=True, exclude_defaults=True), ensure_ascii=False)


class HeaderLine(Line):
    """What is played, and by whom."""

    format: Annotated[Literal["yaniv-record"], _WORD]
    version: Number
    rules: _Mapping
    episode: Annotated[Episode, _WORD]
    players: Annotated[list[Annotated[str, Field(max_length=MAX_NAME)]], _BY_SEAT] | None = None


class DealLine(Line):
    """The start of a hand. The stock is top first, and may be cut short or left out."""

    dealer: Number
    hands: Annotated[list[_Cards | None], _BY_SEAT]
    offer: _Cards = ""
    stock: _Cards = ""


class StartLine(Line):
    """In place of the first deal: any position."""

    position: _Mapping


class TurnLine(Line):
    """One turn. An end-of-turn call that is declined is not written."""

    seat: Number
    throw: _Cards = ""
    draw: _Card | None = None
    slap: StrictBool = False
    take: _Card | None = None
    passes: StrictBool = Field(False, alias="pass")
    sevens: _Cards = ""
    call: StrictBool = False


class ResultLine(Line):
    """How a hand was scored."""

    result: Annotated[Literal["call", "asaf", "stall"], _WORD]
    winner: Number
    points: Annotated[list[Number], _BY_SEAT]
    scores: Annotated[list[Number], _BY_SEAT]


class EndLine(Line):
    """The last line, without which the file has been cut off."""

    end: Annotated[Literal["finished", "unfinished"], _WORD]
    places: Annotated[list[Number], _BY_SEAT] | None = None
    begun: Annotated[TurnLine, BeforeValidator(plain_keys)] | None = None


_KIND_BY_KEY: dict[str, type[Line]] = {
    "format": HeaderLine,
    "dealer": DealLine,
    "position": StartLine,
    "seat": TurnLine,
    "result": ResultLine,
    "end": EndLine,
}


def read_line(data: Any) -> Line:
    """The line that one JSON value stands for."""
    if not isinstance(data, Mapping):
        raise RecordError(f"each line is one JSON object, not {brief(data)}")
    with reported_as(RecordError):
        data = plain_keys(data)
        data = FORMAT.upgrade(data) if "version" in data else data
        return validate(_kind(data), data)


def _kind(data: Mapping[str, Any]) -> type[Line]:
    """The kind that has most of these keys, so that one misspelt key can be named."""
    kind = max(_KIND_BY_KEY.values(), key=lambda kind: len(data.keys() & kind.model_fields))
    if not data.keys() & kind.model_fields:
        key = next(iter(data), "")
        raise RecordError(f"no line has the key {brief(key)}: {suggest(key, _KIND_BY_KEY)}")
    return kind


def header_of(rules: Rules, episode: Episode, players: Sequence[str] | None) -> HeaderLine:
    """The first line of a new record."""
    fields = {"rules": json.loads(json.dumps(rules.settings())), "episode": episode}
    with reported_as(RecordError):
        return validate(HeaderLine, FORMAT.stamp(fields | {"players": players}))


def rules_of(header: HeaderLine) -> Rules:
    """The rules that a header names."""
    rules = Rules.from_settings(header.rules)
    if header.players is not None and len(header.players) != rules.players:
        raise RecordError(f"players: {len(header.players)} names for {rules.players} seats")
    return rules


def result_of(step: StepResult) -> ResultLine:
    """The scoring of the hand that a step at one table has ended."""
    return ResultLine(
        result="stall" if step.stalled[0] else "asaf" if step.asaf[0] else "call",
        winner=int(step.winner[0]),
        points=step.hand_points[0].tolist(),
        scores=step.scores[0].tolist(),
    )
