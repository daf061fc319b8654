"""A record as one seat lived it, or open-handed. This is the only place that hides cards."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from yaniv_env.cards import format_cards, parse_cards
from yaniv_env.record.lines import End, Line, Result, Turn
from yaniv_env.record.replay import Replay

Event = dict[str, Any]
Position = dict[str, Any]


def witness(replay: Replay, lines: Iterable[Line], viewer: int | None) -> Iterator[Event]:
    """An event for each line, with None for the cards that ``viewer`` did not see."""
    seen = {seat for seat in range(replay.rules.players) if viewer in (None, seat)}
    after: Position = {}
    for line in lines:
        replay.add(line)
        before, after = after, replay.table.position()
        turn = line.begun if isinstance(line, End) else line
        if isinstance(turn, Turn):
            yield _turn(turn, before, after, seen) | _holding(replay, turn.seat, after, seen)
        if isinstance(line, Result):
            yield _result(replay, line, after)
        elif isinstance(line, End):
            places = replay.engine.position()["places"]
            yield {"event": "end", "finished": line.end == "finished", "places": places}
        elif not isinstance(line, Turn):
            yield _deal(after, seen)


def _deal(position: Position, seen: set[int]) -> Event:
    hands = position["hands"]
    public = ("hand_number", "turn", "dealer", "to_move", "caller", "scores", "wild_rank")
    return {
        "event": "deal",
        **{key: position[key] for key in (*public, "offer", "throw", "pile")},
        "hands": [hand if seat in seen else None for seat, hand in enumerate(hands)],
        "cards": [None if hand is None else len(hand.split()) for hand in hands],
    }


def _turn(turn: Turn, before: Position, after: Position, seen: set[int]) -> Event:
    own = turn.seat in seen
    ending = "draw" if turn.draw else "take" if turn.take else "pass" if turn.passes else None
    sevens = [
        {"seat": seat, "count": len(cards), "cards": format_cards(cards) if seat in seen else None}
        for seat, cards in enumerate(_gains(before["hands"], after["hands"]))
        if cards and seat != turn.seat
    ]
    return {
        "event": "turn",
        "turn": before["turn"],
        "seat": turn.seat,
        "throw": turn.throw,
        "ending": ending,
        "card": turn.take or (turn.draw if own else None),
        "sevens": sevens,
        "spied": _spied(turn.seat, before, after) if own and after["spied"] else [],
        "call": turn.call,
    }


def _gains(before: list[str | None], after: list[str | None]) -> list[list[int]]:
    """The cards that each seat's list has gained."""
    return [
        list((Counter(parse_cards(new or "")) - Counter(parse_cards(old or ""))).elements())
        for old, new in zip(before, after, strict=True)
    ]


def _spied(spy: int, before: Position, after: Position) -> list[Event]:
    """The hands of which the spy has just learnt something."""
    gains = _gains(before["spied"][spy], after["spied"][spy])
    return [{"seat": seat, "cards": after["hands"][seat]} for seat, new in enumerate(gains) if new]


def _total(replay: Replay, seat: int) -> int:
    return int(replay.table.view(seat=seat).total[0])


def _holding(replay: Replay, seat: int, position: Position, seen: set[int]) -> Event:
    hand = position["hands"][seat]
    return {
        "cards": len(hand.split()),
        "hand": hand if seat in seen else None,
        "total": _total(replay, seat) if seat in seen else None,
    }


def _result(replay: Replay, result: Result, position: Position) -> Event:
    """Everyone lays their cards down to be counted."""
    hands = position["hands"]
    return {
        "event": "result",
        **result.model_dump(),
        "caller": position["caller"],
        "hands": hands,
        "totals": [None if hand is None else _total(replay, s) for s, hand in enumerate(hands)],
    }
