"""What would be legal after any cards thrown, worked out from a view by the engine's own rules."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from yaniv_env.actions import ACTIONS, CALL, TAKE, action_name
from yaniv_env.cards import JOKER
from yaniv_env.engine.dealing import give, remove
from yaniv_env.engine.legal import find_legal, reason
from yaniv_env.engine.native.bits import RANK_OF, lowest
from yaniv_env.engine.native.jit import kernel
from yaniv_env.engine.native.records import BySeat, Rows
from yaniv_env.engine.rulebook import Rulebook, rulebook
from yaniv_env.engine.state import Legal, Table
from yaniv_env.engine.throws import read_run
from yaniv_env.engine.viewing import lay_out
from yaniv_env.layout import ViewSeat, ViewTable
from yaniv_env.view import View

Throw = tuple[int, ...]

MAX_THROWS = 1000
"""Of one length. Only a very large hand has more, and it can have a million."""


class Legality:
    """The choices in one row of a view. The mask, which a wrapper may narrow, rules the first."""

    def __init__(self, view: View, row: int, mask: NDArray[np.bool_]) -> None:
        self._view, self._row = view, row
        self._book = rulebook(view.rules)
        self._table, self._legal = np.zeros(1, Table.dtype), np.zeros(1, Legal.dtype)
        self._allowed: list[int] = np.flatnonzero(mask).tolist()
        self.begun: Throw = tuple(view.throw_order[row, : view.throw_size[row]].tolist())

    def _by_rules(self, cards: Throw) -> tuple[list[int], int]:
        """The legal actions after ``cards``, and the place that a run of them has reached."""
        view, thrown = self._view, np.array(cards, np.int8)
        seen = self._book, view.table_records, view.seat_records, self._row
        throws, endings, place = _legal_after(*seen, thrown, self._table, self._legal)
        return [*_members(throws, 0), *_members(endings, TAKE)], place

    def after(self, cards: Throw) -> list[int]:
        """The legal actions once ``cards``, each legal in its turn, are down."""
        return self._allowed if cards == self.begun else self._by_rules(cards)[0]

    def throws(self) -> dict[Throw, list[int]]:
        """The legal throws, shortest first, each with its endings.

        Orders that offer the same ends count as one.
        """
        found, level = {}, [self.begun]
        while level:
            distinct = {}
            for cards in self._likeliest(level):
                actions, place = self._by_rules(cards)
                alike = (tuple(sorted(cards)), cards[:1], cards[-1:], place)
                if alike not in distinct:
                    distinct[alike] = cards, self._allowed if cards == self.begun else actions
            level = []
            for cards, actions in distinct.values():
                if cards and actions and actions[-1] >= TAKE:
                    found[cards] = [action for action in actions if action >= TAKE]
                level += [(*cards, action) for action in actions if action < TAKE]
        return found

    def _likeliest(self, throws: list[Throw]) -> list[Throw]:
        """If there are too many, those with the fewest jokers, and then the most points."""
        if len(throws) <= MAX_THROWS:
            return throws
        points = self._view.rank_values[self._row, RANK_OF].tolist()
        return heapq.nsmallest(
            MAX_THROWS, throws, lambda cards: (cards.count(JOKER), -sum(points[c] for c in cards))
        )

    def objection(self, actions: Sequence[int]) -> str | None:
        """Why these actions, counted from the start of the turn, may not be played, if so."""
        if tuple(actions[: len(self.begun)]) != self.begun:
            return "the turn must start with the cards that are already down"
        for index in range(len(self.begun), len(actions)):
            cards, action = tuple(actions[:index]), actions[index]
            if action not in self.after(cards):
                return self._reason(cards, action)
        return None

    def _reason(self, cards: Throw, action: int) -> str:
        if not 0 <= action < ACTIONS:
            return f"an action is a number from 0 to {ACTIONS - 1}"
        legal = self._by_rules(cards)[0]
        if action not in legal:
            return reason(self._view.rules, self._table[0], legal, action)
        cause = "an option such as threshold decides the calls, so " if action == CALL else ""
        return f"{cause}the mask does not allow {action_name(action)!r}"


def _members(bits: int, first: int) -> Iterator[int]:
    while bits:
        yield first + lowest(bits)
        bits &= bits - 1


@kernel
def _legal_after(
    book: Rows[Rulebook],
    views: Rows[ViewTable],
    seats: BySeat[ViewSeat],
    row: int,
    cards: NDArray[np.int8],
    tables: Rows[Table],
    legal: Rows[Legal],
) -> tuple[int, int, int]:
    rules, view, table = book[0], views[row], tables[0]
    if table.active == 0:  # Later calls only take back the last throw tried.
        lay_out(rules, view, seats[row], table)
    for index in range(table.throw_size):
        give(rules, table, int(view.seat), int(table.throw[index]))
    table.throw_size = 0
    find_legal(rules, table, legal[0])  # The whole hand settles whether a single may be thrown.
    for card in cards:
        table.throw[table.throw_size] = card
        table.throw_size += 1
        remove(rules, table, int(view.seat), int(card))
    find_legal(rules, table, legal[0])
    place = read_run(rules, table.throw, len(cards))[1]
    return int(legal[0].throws), int(legal[0].endings), place
