"""Reading a turn as a person types it: loosely, but never guessing between two moves.

>>> split_line("Throw 10♥,10S then take the 5h", ["Th", "Ts"])
('10h 10s', 'take 5h')
>>> split_line("7 d", ["7h"]), split_line("7 d", ["7d"])
(('7', 'd'), ('7d', ''))
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from yaniv_env.cards import RANKS, card_name, parse_card, parse_rank, rank_name
from yaniv_env.errors import IllegalActionError, brief
from yaniv_env.readable import SeatView
from yaniv_env.readable.seat_view import Cards
from yaniv_env.readable.wording import listed, typed
from yaniv_env.rules.text import not_in_pack

_SUITS = str.maketrans("♣♦♥♠♧♢♡♤", "cdhs" * 2, "\ufe0e\ufe0f\ufeff\u200b")
_FILLER = re.compile(r"\b(?:throw|discard|play|and|then|the|from|up)\b|[,;/+!.-]")
_SPACED = re.compile(r"(?<!\b[cdhs])(10|[a2-9tjqk]) ([cdhs])\b")
_ENDING = re.compile(r"\b(?:draw|stock|deck|take|pick|pass|call)\b|(?<= )[dsp]$")
_CARD = re.compile(r"\s*(joker|jo|🃏|(?:10|[a2-9tjqk])[cdhs]?|[cdhs](?:10|[a2-9tjqk]))")
_STOCK = re.compile(r"(?:(?:draw|take|pick) )?(?:stock|deck)|draw|d|s")
_TAKE = re.compile(r"^(?:take|pick|draw|t)\b")


def split_line(line: str, hand: Sequence[str]) -> tuple[str, str]:
    """The words that name the throw, and those that name the draw. Either may be empty."""
    text = unicodedata.normalize("NFKC", line).translate(_SUITS).lower()
    text = " ".join(_FILLER.sub(" ", text).split())

    def closed_up(found: re.Match[str]) -> str:
        card = found[1] + found[2]
        return card if card_name(parse_card(card)) in hand else found[0]

    # A lone "d" or "s" is a suit if that makes a card in the hand, and otherwise the draw.
    text = _SPACED.sub(closed_up, text)
    cut = ending.start() if (ending := _ENDING.search(text)) else len(text)
    return text[:cut].strip(), text[cut:]


def read_throw(text: str, seat: SeatView) -> Cards:
    """The throw that ``text`` stands for, if just one does; else the cards, for the rules to judge.

    A suit may be left out, and a run may come in any order.
    """
    named = _named(text)
    fitting = [throw for throw in seat.throws if _fill(named, throw, len(throw))]
    if len(meant := {tuple(sorted(throw)): throw for throw in fitting}) > 1:
        raise _ambiguous(list(meant.values()))
    cards = _fill(named, fitting[0] if fitting else seat.hand, len(named))
    if cards is None:
        raise IllegalActionError(_missing(named, seat))
    if not fitting or _in_legal_order(cards, seat):
        return cards
    if len(fitting) == 1:
        return fitting[0]
    if _in_legal_order(cards[::-1], seat):
        return cards[::-1]
    raise _ambiguous(fitting)


def read_draw(text: str, seat: SeatView) -> str:
    """``"stock"``, ``"pass"`` or a card. Where only one fits, its suit or name may be left out."""
    if _STOCK.fullmatch(text):
        return "stock"
    if text in ("pass", "p"):
        return "pass"
    if text == "call":
        later = "draw first, and you will be asked" if seat.rules.end_call else "call instead"
        raise IllegalActionError(f"a call is not part of a throw: {later}")
    named = _named(_TAKE.sub("", text))
    if len(named) > 1:
        raise IllegalActionError("only one card may be taken")
    if named and len(named[0]) > 1:
        return named[0]
    for cards in (seat.takeable, seat.offer):
        fitting = [card for card in dict.fromkeys(cards) if not named or _rank(card) == named[0]]
        if len(fitting) > 1 and cards is seat.takeable:
            raise _ambiguous([(card,) for card in fitting], "take ")
        if fitting:
            return fitting[0]
    raise IllegalActionError("no such card is on offer" if seat.offer else "nothing is on offer")


def _named(text: str) -> list[str]:
    """A card's name for each card, or just its rank's letter."""
    named, done = [], 0
    while done < len(text):
        found = _CARD.match(text, done)
        if found is None:
            word = text[text.rfind(" ", 0, done + 1) + 1 :].split()[0]
            raise IllegalActionError(
                f"{brief(word, 20)} is not a card or a command: type cards such as '7h 7s', "
                "or 'help'"
            )
        word, done = found[1].replace("10", "t"), found.end()
        is_rank = word.upper() in RANKS and len(word) == 1
        named.append(rank_name(parse_rank(word)) if is_rank else card_name(parse_card(word)))
    return named


def _rank(card: str) -> str:
    return card if card == "Jo" else card[0]


def _fill(named: Sequence[str], cards: Sequence[str], size: int) -> Cards | None:
    """``named``, with a card of ``cards`` for each bare rank, if they are all there."""
    left = Counter(cards)
    left.subtract(name for name in named if len(name) > 1)
    if len(named) != size or any(count < 0 for count in left.values()):
        return None
    filled = []
    for name in named:
        if len(name) == 1:
            if (card := next((each for each in +left if _rank(each) == name), None)) is None:
                return None
            left[card] -= 1
            name = card
        filled.append(name)
    return tuple(filled)


def _missing(named: Sequence[str], seat: SeatView) -> str:
    name = next(
        named[end - 1] for end in range(1, len(named) + 1) if not _fill(named[:end], seat.hand, end)
    )
    if len(name) > 1 and not seat.rules.copies[parse_card(name)]:
        return not_in_pack(seat.rules, parse_card(name))
    held = any(name in (card, _rank(card)) for card in seat.hand)
    tip = ""
    if name in seat.takeable:
        tip = f" (to take it, add 'take' before '{typed([name])}')"
    elif named == ["Q"]:
        tip = " (to leave, type 'quit')"
    return f"you hold no {'other ' * held}{'10' if name == 'T' else name}{tip}"


def _in_legal_order(cards: Cards, seat: SeatView) -> bool:
    try:
        return bool(seat.draws(cards))
    except IllegalActionError:
        return False


def _ambiguous(choices: Sequence[Cards], verb: str = "") -> IllegalActionError:
    options = listed((f"'{verb}{typed(cards)}'" for cards in choices), "or")
    return IllegalActionError(f"that could be {options}: type the one you mean")
