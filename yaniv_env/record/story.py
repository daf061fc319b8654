"""A record's events in words."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from yaniv_env.errors import printable
from yaniv_env.record.events import Event
from yaniv_env.rules import Rules
from yaniv_env.rules.text import describe


def tell(
    rules: Rules, players: Sequence[str], events: Iterable[Event], viewer: int | None
) -> Iterator[str]:
    """The lines of the story."""
    names = [printable(name) for name in players]
    if len(set(names)) < len(names):
        names = [f"{name} (seat {seat})" for seat, name in enumerate(names)]
    sight = "open-handed" if viewer is None else f"as {names[viewer]} saw it"
    yield f"{describe(rules).splitlines()[0]}, {sight}"
    tellers = {"deal": _deal, "turn": _turn, "result": _result, "end": _end}
    for event in events:
        yield from tellers[event["event"]](event, names)


def _cards(count: int) -> str:
    return "a card" if count == 1 else f"{count or 'no'} cards"


def _name(seat: int, names: list[str]) -> str:
    return set_cell_size(names[seat], max(map(cell_len, names)))


def _deal(event: Event, names: list[str]) -> Iterator[str]:
    later = f", from turn {event['turn'] + 1}" if event["turn"] else ""
    yield ""
    yield f"Hand {event['hand_number'] + 1}, dealt by {names[event['dealer']]}{later}"
    for seat, (hand, count) in enumerate(zip(event["hands"], event["cards"], strict=True)):
        cards = "out" if count is None else hand or _cards(count)
        yield f"     {_name(seat, names)}  score {event['scores'][seat]:3}  {cards}"
    facts = [f"On offer: {event['offer'] or 'nothing'}."]
    if event["wild_rank"]:
        facts.append(f"Rank {event['wild_rank']} counts 0.")
    if event["caller"] is not None:
        facts.append(f"{names[event['caller']]} has called.")
    yield f"     {' '.join(facts)}"


def _turn(event: Event, names: list[str]) -> Iterator[str]:
    deeds = [f"throws {event['throw']}"] if event["throw"] else []
    if event["ending"] == "pass":
        deeds.append("passes")
    elif event["ending"]:
        deeds.append(f"{event['ending']}s {event['card'] or 'a card'}")
    if event["call"]:
        deeds.append("calls")
    holds = f"{event['hand']} = {event['total']}" if event["hand"] else _cards(event["cards"])
    yield f"{event['turn'] + 1:3}  {_name(event['seat'], names)}  {', '.join(deeds):36}  [{holds}]"
    for draw in event["sevens"]:
        yield f"       sevens: {names[draw['seat']]} draws {draw['cards'] or _cards(draw['count'])}"
    for hand in event["spied"]:
        yield f"       spy: {names[hand['seat']]} holds {hand['cards']}"


def _result(event: Event, names: list[str]) -> Iterator[str]:
    ending = {"call": "The call stands", "asaf": "Asaf", "stall": "The hand stalls"}
    yield f"     {ending[event['result']]}: {names[event['winner']]} wins the hand."
    for seat, hand in enumerate(event["hands"]):
        if hand is not None:
            cards = f"{hand or 'no cards'} = {event['totals'][seat]}"
            points, score = event["points"][seat], event["scores"][seat]
            yield f"     {_name(seat, names)}  {cards:36}  +{points:<3} score {score:3}"


def _end(event: Event, names: list[str]) -> Iterator[str]:
    yield ""
    if not event["finished"]:
        yield "The game was saved unfinished."
        return
    ranking = sorted((place, seat) for seat, place in enumerate(event["places"]))
    yield "Places: " + ", ".join(f"{place}. {names[seat]}" for place, seat in ranking)
