"""Playing a record's lines on an engine, which checks every move and score."""

from collections.abc import Callable
from typing import Any

from yaniv_env.actions import CALL, DRAW, PASS, action_name, take
from yaniv_env.cards import format_cards, parse_card, parse_cards, rank_name
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.engine.result import StepResult
from yaniv_env.engine.state import MAX_DRAWS
from yaniv_env.errors import RecordError
from yaniv_env.position.schema import read_position
from yaniv_env.record.lines import (
    DealLine,
    EndLine,
    HeaderLine,
    Line,
    ResultLine,
    StartLine,
    TurnLine,
    result_of,
    rules_of,
)

Step = Callable[[int], StepResult]

_NAMES = {
    HeaderLine: "a header",
    DealLine: "a deal",
    StartLine: "a position",
    TurnLine: "a turn",
    ResultLine: "the hand's result",
    EndLine: "the end",
}


class Replay:
    """Takes the lines after ``header`` one by one, and raises at the first that cannot be.

    ``engine`` is ready for the next move. ``table`` shows the cards after the latest line, which
    differ when that line ended a hand. ``seed`` decides only what the record leaves open.
    Actions go through ``step``, which may be replaced by one that also watches them.
    """

    def __init__(self, header: HeaderLine, seed: int = 0) -> None:
        self.rules = rules_of(header)
        self.engine = Engine(self.rules, 1, seed, header.episode, auto_reset=False)
        self.table = self.engine
        self.step: Step = self.engine.step
        self.expected: tuple[type[Line], ...] = (DealLine, StartLine)
        self._lone_hand = Engine(self.rules, episode="hand", auto_reset=False)
        self._first_hand = True
        self._stock: list[int] = []  # As much of its top as the record has named.
        self._result: ResultLine | None = None
        self._position: dict[str, Any] | None = None

    @property
    def position(self) -> dict[str, Any]:
        """That of ``table``, written out once for each line."""
        self._position = self._position or self.table.position()
        return self._position

    def add(self, line: Line) -> None:
        """Check one line and play it."""
        if type(line) not in self.expected:
            due = " or ".join(_NAMES[kind] for kind in self.expected) or "nothing more"
            raise RecordError(f"this is {_NAMES[type(line)]}, where {due} is due")
        self._position = None
        match line:
            case DealLine():
                self._lay_out(_dealt(self.engine, line, self._first_hand))
            case StartLine():
                self._lay_out(line.position)
            case TurnLine():
                self._turn(line)
            case ResultLine():
                self._score(line)
            case EndLine():
                self._end(line)

    def _lay_out(self, position: dict[str, Any]) -> None:
        self.engine.set_position(position)
        if self.engine.done[0]:
            raise RecordError("the position's game is over: a record starts where someone can move")
        self.table, self._first_hand = self.engine, False
        self._stock = read_position(position).stock or []
        self.expected = (TurnLine, EndLine)

    def _turn(self, turn: TurnLine, *, whole: bool = True) -> None:
        drawn = _drawn(turn)
        for card, top in zip(drawn, self._stock, strict=False):
            if card != top:
                raise RecordError(
                    f"{format_cards([card])} is drawn, but the stock has {format_cards([top])} next"
                )
        del self._stock[: len(drawn)]
        before = self.engine.records.take([0])
        step = _play(self.engine, self.step, turn, whole)
        if step is None or not step.hand_over[0]:
            return
        self._result, self.expected = result_of(step), (ResultLine,)
        if not step.done[0]:
            # The engine has dealt again, so play the turn once more to see how the cards lay.
            self.table = self._lone_hand.with_records(before)
            _play(self.table, self.table.step, turn, whole)

    def _score(self, result: ResultLine) -> None:
        for key, due in self._result or ():
            _require(key, getattr(result, key), due)
        self.expected = (EndLine,) if self.engine.done[0] else (DealLine, EndLine)

    def _end(self, end: EndLine) -> None:
        finished = bool(self.engine.done[0])
        _require("end", end.end, "finished" if finished else "unfinished")
        if end.places is not None:
            _require("places", end.places, self.engine.position()["places"])
        if end.begun is not None:
            if TurnLine not in self.expected:
                raise RecordError("begun: no turn can be under way once the hand is over")
            self._turn(end.begun, whole=False)
        self.expected = ()


def _require(key: str, written: object, due: object) -> None:
    if written != due:
        raise RecordError(f"{key}: the record has {written!r}, but the rules give {due!r}")


def _dealt(engine: Engine, deal: DealLine, first_hand: bool) -> dict[str, Any]:
    """The position that the engine has just dealt, with the record's cards in place of its own."""
    own, rules = engine.position(), engine.rules
    if not first_hand:
        _require("dealer", deal.dealer, own["dealer"])
    sizes = [[len((hand or "").split()) for hand in hands] for hands in (deal.hands, own["hands"])]
    _require("cards in hands", *sizes)
    _require("cards in offer", len(deal.offer.split()), len(own["offer"].split()))
    return own | {
        "hands": [hand or None for hand in deal.hands],
        "offer": deal.offer,
        "stock": deal.stock,
        "dealer": deal.dealer,
        "to_move": (own["to_move"] + deal.dealer - own["dealer"]) % rules.players,
        "wild_rank": rank_name(RANK_OF[parse_card(deal.offer)]) if rules.turn_up_wild else None,
    }


def _drawn(turn: TurnLine) -> list[int]:
    cards = parse_cards(f"{turn.draw or ''} {turn.sevens}")
    if len(cards) > MAX_DRAWS:
        raise RecordError(f"sevens: no turn draws {len(cards)} cards")
    return cards


def _actions(engine: Engine, turn: TurnLine) -> list[int]:
    """A record that starts from a position may find part of its first throw made."""
    table, throw = engine.records, parse_cards(turn.throw)
    made = table["throw"][0, : table["throw_size"][0]].tolist()
    if throw[: len(made)] != made:
        raise RecordError(f"throw: it must start with the position's {format_cards(made)}")
    endings = [DRAW] * bool(turn.draw) + [PASS] * turn.passes
    endings += [take(turn.take)] if turn.take else []
    if len(endings) > 1:
        raise RecordError("a turn has only one of draw, take and pass")
    return throw[len(made) :] + endings + [CALL] * turn.call


def _play(engine: Engine, play: Step, turn: TurnLine, whole: bool) -> StepResult | None:
    """Play a turn, or the start of one, and return its last step."""
    _require("seat", turn.seat, int(engine.to_move[0]))
    step, drawn, slapped = None, [], False
    engine.stack(written := _drawn(turn))
    for action in _actions(engine, turn):
        if step is not None and step.turn_over[0]:
            raise RecordError(f"the turn is over before its {action_name(action)}")
        step = play(action)
        drawn += engine.drawn()
        slapped |= bool(step.slapped[0])
    _check_draws(written, drawn)
    _require("slap", turn.slap, slapped)
    over = step is not None and bool(step.turn_over[0])
    if over and not whole:
        raise RecordError("begun: this turn is complete, so it belongs on a line of its own")
    if over or not whole:
        return step
    if not engine.view().end_call[0]:
        raise RecordError("the turn is incomplete: it needs a call, or a draw, take or pass")
    return play(PASS)


def _check_draws(written: list[int], drawn: list[int]) -> None:
    if len(written) != len(drawn):
        raise RecordError(
            f"sevens: the record draws {len(written)} cards in this turn, the rules {len(drawn)}"
        )
    for card, found in zip(written, drawn, strict=True):
        if card != found:
            raise RecordError(f"{format_cards([card])} is drawn, but it is not in the stock")
