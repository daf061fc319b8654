"""Card notation. A card is an integer: ``13 * suit + rank``, and 52 for a joker.

>>> parse_cards("Ah, 10♥ joker")
[26, 35, 52]
>>> format_cards([26, 35, 52])
'Ah Th Jo'
"""

import re
import unicodedata
from collections.abc import Iterable

from yaniv_env.errors import CardError, brief

__all__ = [
    "CARDS",
    "JOKER",
    "RANKS",
    "SUITS",
    "card_name",
    "format_cards",
    "parse_card",
    "parse_cards",
]

RANKS = "A23456789TJQK"
SUITS = "cdhs"
JOKER = 52
CARDS = 53
JOKER_RANK = 13
NO_CARD = -1
MAX_TEXT = 4096

_NAMES = [rank + suit for suit in SUITS for rank in RANKS] + ["Jo"]
_IDS = {name.lower(): card for card, name in enumerate(_NAMES)} | {"joker": JOKER, "🃏": JOKER}
_IDS |= {name[::-1].lower(): card for card, name in enumerate(_NAMES[:JOKER])}  # Suit first.
# Phones follow a suit with a variation selector, and editors start a file with a BOM.
_PLAIN = str.maketrans("♣♦♥♠♧♢♡♤", SUITS * 2, "\ufe0e\ufe0f\ufeff\u200b")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).strip().lower().replace("10", "t")


def parse_card(text: str) -> int:
    """Read one card as people type it: ``Th``, ``10H``, ``10♥``, ``H10``, ``Jo`` or ``joker``."""
    card = _IDS.get(_plain(text)) if isinstance(text, str) else None
    if card is None:
        raise CardError(
            f"{brief(text)} is not a card: write the rank (A, 2-10, J, Q, K) and then the suit "
            "(c, d, h, s), such as 'Ah' or '10s', or 'Jo' for a joker"
        )
    return card


def parse_cards(text: str) -> list[int]:
    """Read cards separated by spaces, commas or semicolons, keeping their order."""
    if not isinstance(text, str):
        raise CardError(f"cards are written as text, such as 'Ah 2c', not as {brief(text)}")
    if len(text) > MAX_TEXT:
        raise CardError(f"a list of cards has at most {MAX_TEXT} characters, not {len(text)}")
    return [parse_card(word) for word in re.split(r"[\s,;]+", text) if _plain(word)]


def parse_rank(text: str) -> int:
    """Read a rank letter, or ``Jo`` for the jokers' own rank."""
    word = _plain(str(text)).upper()
    if word in ("JO", "JOKER"):
        return JOKER_RANK
    if len(word) != 1 or word not in RANKS:
        raise CardError(f"{brief(text)} is not a rank: write one of A, 2-10, J, Q, K")
    return RANKS.index(word)


def card_name(card: int) -> str:
    """Write one card."""
    if not 0 <= card < CARDS:
        raise CardError(f"a card's id runs from 0 to {JOKER}, not {card}")
    return _NAMES[card]


def rank_name(rank: int) -> str:
    """Write one rank."""
    if not 0 <= rank <= JOKER_RANK:
        raise CardError(f"a rank's number runs from 0 to {JOKER_RANK}, not {rank}")
    return "Jo" if rank == JOKER_RANK else RANKS[rank]


def format_cards(cards: Iterable[int]) -> str:
    """Write cards in the order given."""
    return " ".join(card_name(card) for card in cards)


def counted_cards(counts: Iterable[int]) -> list[int]:
    """List the cards that a count per card id stands for."""
    return [card for card, count in enumerate(counts) for _ in range(count)]
