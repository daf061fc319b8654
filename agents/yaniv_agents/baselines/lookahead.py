"""``lookahead``: keep the hand that will be lowest after its best next throw."""

import numpy as np

from yaniv_agents.baselines.heuristic import Heuristic, Words, calling_total, calls, unpack
from yaniv_agents.baselines.planning import Workspace, in_last_round, normalise, plan, read_values
from yaniv_agents.baselines.prospects import Outlook
from yaniv_env.actions import CALL
from yaniv_env.cards import CARDS, JOKER
from yaniv_env.engine.legal import CALL_BIT
from yaniv_env.engine.native.bits import RANKS
from yaniv_env.engine.native.jit import inline, kernel
from yaniv_env.engine.native.records import BySeat, Record, Rows
from yaniv_env.engine.rulebook import Rulebook
from yaniv_env.layout import ViewSeat, ViewTable
from yaniv_env.specs.protocol import Actions
from yaniv_env.view import View


class _Weights(Record):
    present: float = 0.11  # of the total now, beside 1 for the total after the next throw
    ready: float = 2.9  # for a hand that may call
    card: float = 8.3  # what a card that is worth anything costs on top of its points
    joker: float = 3.8  # for leaving a free joker on offer


class Lookahead(Heuristic):
    """Tries every throw with every draw. It remembers nothing, and calls as ``Greedy`` does."""

    weights = _Weights.defaults()

    def _choose(self, book: Rows[Rulebook], view: View, words: Words, actions: Actions) -> None:
        space = np.zeros(1, Workspace.dtype)
        _choose(book, self.weights, view.table_records, view.seat_records, words, actions, space)


@inline
def _look(
    rules: Rulebook, weights: _Weights, view: ViewTable, seats: Rows[ViewSeat], outlook: Outlook
) -> None:
    read_values(view, outlook)
    for card in range(CARDS):
        outlook.odds[card] = rules.copies[card] - view.hand[card] - view.throw[card]
        outlook.odds[card] -= view.offer[card]
    normalise(outlook.odds)
    for rank in range(RANKS):
        outlook.cost[rank] = outlook.value[rank] + (weights.card if outlook.value[rank] else 0.0)
    outlook.danger[JOKER] = 0.0 if outlook.value[RANKS - 1] else weights.joker
    last = in_last_round(seats)
    outlook.future = 0.0 if last else 1.0
    outlook.present = 1.0 if last else weights.present
    outlook.goal = calling_total(rules, seats)
    outlook.ready = weights.ready


@kernel
def _choose(
    book: Rows[Rulebook],
    weights: Rows[_Weights],
    views: Rows[ViewTable],
    seats: BySeat[ViewSeat],
    words: Words,
    actions: Actions,
    spaces: Rows[Workspace],
) -> None:
    rules, space = book[0], spaces[0]
    for row in range(len(views)):
        throws, endings = unpack(words, row)
        if endings & CALL_BIT and calls(rules, views[row], seats[row]):
            actions[row] = CALL
        else:
            _look(rules, weights[0], views[row], seats[row], space.outlook)
            actions[row] = plan(rules, views[row], seats[row, 0], throws, endings, space)
