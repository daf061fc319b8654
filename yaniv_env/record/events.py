"""A record as one seat lived it, or open-handed. This is the only place that hides cards."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypedDict, cast

from yaniv_env.record.lines import EndLine, Line, ResultLine, TurnLine
from yaniv_env.record.replay import Replay

Position = dict[str, Any]


class DealEvent(TypedDict):
    """A hand begins. Lists go by seat, and a player who is out has None for ``cards``."""

    event: Literal["deal"]
    hand_number: int
    turn: int
    dealer: int
    to_move: int
    caller: int | None
    scores: list[int]
    wild_rank: str | None
    offer: str
    throw: str
    pile: str
    hands: list[str | None]
    cards: list[int | None]


class TurnEvent(TypedDict):
    """A turn is played. ``cards``, ``hand`` and ``total`` are what the player is left with."""

    event: Literal["turn"]
    turn: int
    seat: int
    throw: str
    ending: str | None
    card: str | None
    sevens: list[dict[str, Any]]
    spied: list[dict[str, Any]]
    call: bool
    cards: int
    hand: str | None
    total: int | None


class ResultEvent(TypedDict):
    """Everyone lays their cards down to be counted."""

    event: Literal["result"]
    result: Literal["call", "asaf", "stall"]
    winner: int
    points: list[int]
    scores: list[int]
    caller: int | None
    hands: list[str | None]
    totals: list[int | None]


class EndEvent(TypedDict):
    """The record stops."""

    event: Literal["end"]
    finished: bool
    places: list[int]


Event = DealEvent | TurnEvent | ResultEvent | EndEvent


def witness(replay: Replay, lines: Iterable[Line], viewer: int | None) -> Iterator[Event]:
    """An event for each line, with None for the cards that ``viewer`` did not see."""
    seen = {seat for seat in range(replay.rules.players) if viewer in (None, seat)}
    after: Position = {}
    for line in lines:
        replay.add(line)
        before, after = after, replay.position
        turn = line.begun if isinstance(line, EndLine) else line
        if isinstance(turn, TurnLine):
            yield _turn(replay, turn, before, after, seen)
        if isinstance(line, ResultLine):
            yield _result(replay, line, after)
        elif isinstance(line, EndLine):
            places = replay.engine.position()["places"]
            yield EndEvent(event="end", finished=line.end == "finished", places=places)
        elif not isinstance(line, TurnLine):
            yield _deal(after, seen)


def table_seen(replay: Replay, viewer: int | None) -> dict[str, Any]:
    """The table after the latest line. Lists go by seat, with None for what ``viewer`` cannot see.

    ``known`` is what everyone knows of each hand, and ``spied`` what each spy knows beyond that.
    """
    position = replay.position

    def own(by_seat: list[Any]) -> list[Any]:
        return [each if viewer in (None, seat) else None for seat, each in enumerate(by_seat)]

    return {
        **{key: position[key] for key in ("offer", "throw", "known")},
        "stock": len(position["stock"].split()),
        "cards": [None if hand is None else len(hand.split()) for hand in position["hands"]],
        "hands": own(position["hands"]),
        "totals": own(replay.table.totals()[0].tolist()),
        "spied": position["spied"] and own(position["spied"]),
    }


def _deal(position: Position, seen: set[int]) -> DealEvent:
    hands = position["hands"]
    public = ("hand_number", "turn", "dealer", "to_move", "caller", "scores", "wild_rank")
    event = {
        "event": "deal",
        **{key: position[key] for key in (*public, "offer", "throw", "pile")},
        "hands": [hand if seat in seen else None for seat, hand in enumerate(hands)],
        "cards": [None if hand is None else len(hand.split()) for hand in hands],
    }
    return cast(DealEvent, event)


def _turn(
    replay: Replay, turn: TurnLine, before: Position, after: Position, seen: set[int]
) -> TurnEvent:
    own, hand = turn.seat in seen, after["hands"][turn.seat]
    ending = "draw" if turn.draw else "take" if turn.take else "pass" if turn.passes else None
    sevens = [
        {"seat": seat, "count": len(cards), "cards": " ".join(cards) if seat in seen else None}
        for seat, cards in enumerate(_gains(before["hands"], after["hands"]))
        if cards and seat != turn.seat
    ]
    return {
        "event": "turn",
        "turn": before["turn"],
        "seat": turn.seat,
        "throw": turn.throw,
        "ending": "slap" if turn.slap else ending,
        "card": turn.take or (turn.draw if own or turn.slap else None),
        "sevens": sevens,
        "spied": _spied(turn.seat, before, after) if own and after["spied"] else [],
        "call": turn.call,
        "cards": len(hand.split()),
        "hand": hand if own else None,
        "total": _total(replay, turn.seat) if own else None,
    }


def _gains(before: list[str | None], after: list[str | None]) -> list[list[str]]:
    """The cards that each seat's list has gained."""
    return [
        list((Counter((new or "").split()) - Counter((old or "").split())).elements())
        for old, new in zip(before, after, strict=True)
    ]


def _spied(spy: int, before: Position, after: Position) -> list[dict[str, Any]]:
    """The hands of which the spy has just learnt something."""
    gains = _gains(before["spied"][spy], after["spied"][spy])
    return [{"seat": seat, "cards": after["hands"][seat]} for seat, new in enumerate(gains) if new]


def _total(replay: Replay, seat: int) -> int:
    return int(replay.table.totals()[0, seat])


def _result(replay: Replay, result: ResultLine, position: Position) -> ResultEvent:
    hands = position["hands"]
    return {
        "event": "result",
        "result": result.result,
        "winner": result.winner,
        "points": list(result.points),
        "scores": list(result.scores),
        "caller": position["caller"],
        "hands": hands,
        "totals": [None if hand is None else _total(replay, s) for s, hand in enumerate(hands)],
    }
