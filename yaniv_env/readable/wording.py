"""The words for cards, players and what they do, wherever a game is told.

>>> faces("Th Jo"), in_order("Kd Jo Ac 7s")
('10♥ Joker', 'A♣ 7♠ K♦ Joker')
"""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from yaniv_env.cards import parse_card
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.errors import printable

LONGEST_NAME = 22

# Not in quotes, where a message shows what to type.
_CARD = re.compile(r"(?<!\w)'[^']*'|\b([A2-9TJQK][cdhs]|Jo)\b")
_FACE = str.maketrans({"T": "10", "c": "♣", "d": "♦", "h": "♥", "s": "♠", "o": "oker"})


def faces(cards: str | Iterable[str]) -> str:
    """Cards, or a message that names some, with suit symbols."""
    text = cards if isinstance(cards, str) else " ".join(cards)
    return _CARD.sub(lambda found: found[1].translate(_FACE) if found[1] else found[0], text)


def in_order(cards: str | Iterable[str]) -> str:
    """A hand from aces to kings, then jokers."""
    names = cards.split() if isinstance(cards, str) else cards
    return faces(sorted(names, key=lambda name: (RANK_OF[parse_card(name)], name))) or "no cards"


def typed(cards: Iterable[str]) -> str:
    """Cards as a person would type them."""
    return " ".join(cards).replace("T", "10").lower()


def listed(items: Iterable[str], word: str = "and") -> str:
    """``a, b and c``."""
    *rest, last = items
    return f"{', '.join(rest)} {word} {last}" if rest else last


def card_count(count: int) -> str:
    """``no cards``, ``a card``, ``2 cards``."""
    return "a card" if count == 1 else f"{count or 'no'} cards"


def percent(chance: float) -> str:
    """Only a certainty is shown as one."""
    return "under 1%" if 0 < chance < 0.01 else "over 99%" if 0.99 < chance < 1 else f"{chance:.0%}"


def deeds(
    throw: str,
    ending: str | None,
    card: str | None,
    stock: str = "from the stock",
    passing: str = "skip the draw",
) -> list[str]:
    """A turn as phrases that start with a verb. ``card`` is None for a draw that was not seen."""
    phrases = [f"throw {throw}"] if throw else []
    if ending == "slap":
        phrases += [f"draw {card}", "slap it down"]
    elif ending:
        phrases.append(passing if ending == "pass" else f"{ending} {card or stock}")
    return phrases


def third_person(phrase: str) -> str:
    """``throws 7h``, from ``throw 7h``."""
    verb, space, rest = phrase.partition(" ")
    return {"are": "is", "have": "has", "pass": "passes"}.get(verb, f"{verb}s") + space + rest


def ordinal(place: int) -> str:
    """``1st`` to ``8th``."""
    return f"{place}{({1: 'st', 2: 'nd', 3: 'rd'}).get(place, 'th')}"


class Names:
    """A short, distinct name for each seat, and sentences that agree with it."""

    def __init__(self, players: Sequence[str], me: int) -> None:
        self.me = me
        short = ["You" if seat == me else _short(spec) for seat, spec in enumerate(players)]
        self._names = [
            f"{name} {short[: seat + 1].count(name)}" if short.count(name) > 1 else name
            for seat, name in enumerate(short)
        ]

    def __getitem__(self, seat: int) -> str:
        return self._names[seat]

    def does(self, seat: int, *phrases: str) -> str:
        """``You throw and draw``, or ``greedy throws and draws``."""
        return f"{self[seat]} {listed(phrases if seat == self.me else map(third_person, phrases))}"

    def whose(self, seat: int) -> str:
        """``your``, or ``greedy's``."""
        return "your" if seat == self.me else f"{self[seat]}'s"


def _short(spec: str) -> str:
    """The end of a long spec, which is where paths and options differ."""
    name = printable(spec.strip())
    if cell_len(name) <= LONGEST_NAME:
        return name
    while cell_len(name) > LONGEST_NAME - 2:
        name = name[1:]
    return f"..{name}"
