"""What the champion would do in the person's seat. It sees only what they see."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from yaniv_agents.saved import champion
from yaniv_env.actions import CALL, DRAW, PASS, TAKE, throw
from yaniv_env.cards import card_name
from yaniv_env.readable.wording import deeds, faces, listed, percent
from yaniv_train.cli.game.match import Match

if TYPE_CHECKING:
    from yaniv_agents.network.agent import NetworkAgent


class Hints:
    """Loads the champion at the first hint, so that a game without hints needs no torch."""

    def __init__(self, match: Match) -> None:
        self._match = match

    @cached_property
    def _champion(self) -> "NetworkAgent":
        return champion(self._match.rules)

    def hint(self, chosen: Sequence[str]) -> Iterator[str]:
        """The whole turn, the draw to go with any other ``chosen`` throw, and the Asaf risk."""
        match, seat = self._match, self._match.seat_view()
        *cards, ending = match.rehearse(self._champion)
        best = (*seat.begun, *map(card_name, cards))
        if best:
            yield f"The champion would {_in_words(best, ending)}."
        else:
            yield f"The champion would {'call' if ending == CALL else 'pass'}."
        if chosen and tuple(chosen) != best:
            rest = [throw(card) for card in chosen[len(seat.begun) :]]
            ending = match.rehearse(self._champion, rest)[-1]
            yield f"After your {faces(chosen)} it would {_in_words((), ending)}."
        if not seat.last_round:
            risk = percent(float(self._champion.asaf_risk(match.view())[0]))
            when = "if you call now" if seat.can_call else "if you could call now"
            yield f"It puts the risk of Asaf at {risk}, {when}."


def _in_words(cards: Sequence[str], action: int) -> str:
    """A throw, and the ``action`` that ends it."""
    ending = {DRAW: "draw", PASS: "pass"}.get(action, "take")
    card = card_name(action - TAKE) if ending == "take" else None
    return faces(listed(deeds(" ".join(cards), ending, card)))
