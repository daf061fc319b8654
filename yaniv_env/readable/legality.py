"""What would be legal after any cards thrown, worked out from a view by the engine's own rules."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from yaniv_env.actions import ACTIONS, CALL, TAKE, action_name
from yaniv_env.cards import CARDS
from yaniv_env.engine.explain import reason
from yaniv_env.engine.legal import find_legal
from yaniv_env.engine.native.bits import RANK_OF, bit, lowest
from yaniv_env.engine.native.jit import Record, inline, kernel
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.engine.seats import seat_at
from yaniv_env.engine.state import END_CALL, LEGAL, NOBODY, TABLE, TURN, Records
from yaniv_env.engine.throws import read_run
from yaniv_env.view import View

Throw = tuple[int, ...]


class Legality:
    """The choices in one row of a view. The mask, which a wrapper may narrow, rules the first."""

    def __init__(self, view: View, row: int, mask: NDArray[np.bool_]) -> None:
        self._view, self._row = view, row
        self._book = rulebook(view.rules)
        self._table, self._legal = np.zeros(1, TABLE), np.zeros(1, LEGAL)
        self._allowed: list[int] = np.flatnonzero(mask).tolist()
        self.begun: Throw = tuple(view.throw_order[row, : view.throw_size[row]].tolist())

    def _by_rules(self, cards: Throw) -> tuple[list[int], int]:
        """The legal actions after ``cards``, and the place that a run of them has reached."""
        view, thrown = self._view, np.array(cards, np.int8)
        throws, endings, place = _legal_after(
            self._book,
            view.table_records,
            view.seat_records,
            self._row,
            thrown,
            self._table,
            self._legal,
        )
        return [*_members(throws, 0), *_members(endings, TAKE)], place

    def after(self, cards: Throw) -> list[int]:
        """The legal actions once ``cards``, each legal in its turn, are down."""
        return self._allowed if cards == self.begun else self._by_rules(cards)[0]

    def throws(self) -> list[Throw]:
        """The legal throws, shortest first. Orders that offer the same ends count as one."""
        found, level = [], [self.begun]
        while level:
            distinct = {}
            for cards in level:
                actions, place = self._by_rules(cards)
                alike = (tuple(sorted(cards)), cards[:1], cards[-1:], place)
                if alike not in distinct:
                    distinct[alike] = cards, self._allowed if cards == self.begun else actions
            level = []
            for cards, actions in distinct.values():
                if cards and actions and actions[-1] >= TAKE:
                    found.append(cards)
                level += [(*cards, action) for action in actions if action < TAKE]
        return found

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


@inline
def _lay_out(rules: Record, view: Record, seats: Records, table: Record) -> None:
    """As much of the table, at the start of this turn, as decides what is legal."""
    seat = table.to_move = int(view.seat)
    table.phase = END_CALL if view.end_call else TURN
    table.turn, table.stock_size, table.takeable = view.turn, view.stock_size, view.takeable_bits
    table.offer_size, table.throw_size, table.active_count = view.offer_size, 0, 0
    for index in range(view.offer_size):
        table.offer[index] = view.offer_order[index]
    table.held[seat] = table.total[seat] = table.cards[seat] = 0
    for card in range(CARDS):
        count = int(view.hand[card]) + int(view.throw[card])
        table.hand[seat, card], table.pile[card] = count, view.pile[card]
        table.held[seat] |= bit(card) if count else 0
        table.total[seat] += count * int(view.rank_values[RANK_OF[card]])
        table.cards[seat] += count
    table.offer_by, table.caller = seat if seats[0].offer_by else NOBODY, NOBODY
    for offset in range(len(seats)):
        table.active_count += seats[offset].active
        if seats[offset].caller:
            table.caller = seat_at(rules, seat, offset)


@kernel
def _legal_after(
    book: Records,
    views: Records,
    seats: Records,
    row: int,
    cards: NDArray[np.int8],
    tables: Records,
    legal: Records,
) -> tuple[int, int, int]:
    rules, table = book[0], tables[0]
    _lay_out(rules, views[row], seats[row], table)
    find_legal(rules, table, legal[0])  # The whole hand settles whether a single may be thrown.
    for card in cards:
        table.throw[table.throw_size] = card
        table.throw_size += 1
        table.hand[table.to_move, card] -= 1
        if table.hand[table.to_move, card] == 0:
            table.held[table.to_move] ^= bit(card)
    find_legal(rules, table, legal[0])
    place = read_run(rules, table.throw, len(cards))[1]
    return int(legal[0].throws), int(legal[0].endings), place
