"""``lookahead``: keep the hand that will be lowest after its best next throw."""

import numpy as np

from yaniv_agents.baselines.call_totals import calling_total, calls
from yaniv_agents.baselines.heuristic import Heuristic, weights_record
from yaniv_agents.baselines.masks import Words, unpack
from yaniv_agents.baselines.planning import DESK, count_unseen, in_last_round, normalise, plan
from yaniv_agents.baselines.prospects import RANKS
from yaniv_env.actions import CALL
from yaniv_env.cards import JOKER
from yaniv_env.engine.legal import CALL_BIT
from yaniv_env.engine.native.jit import Record, inline, kernel
from yaniv_env.engine.state import Records
from yaniv_env.specs.protocol import Actions
from yaniv_env.view import View

WEIGHTS = weights_record(
    present=0.11,  # of the total now, beside 1 for the total after the next throw
    ready=2.9,  # for a hand that may call
    card=8.3,  # what a card that is worth anything costs on top of its points
    joker=3.8,  # for leaving a free joker on offer
)


class Lookahead(Heuristic):
    """Tries every throw with every draw. It remembers nothing, and calls as ``Greedy`` does."""

    weights = WEIGHTS

    def _choose(self, book: Records, view: View, words: Words, actions: Actions) -> None:
        desk = np.zeros(1, DESK)
        _choose(book, self.weights, view.table_records, view.seat_records, words, actions, desk)


@inline
def _look(rules: Record, weights: Record, view: Record, seats: Records, outlook: Record) -> None:
    count_unseen(rules, view, outlook)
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
    book: Records,
    weights: Records,
    views: Records,
    seats: Records,
    words: Words,
    actions: Actions,
    desks: Records,
) -> None:
    rules, desk = book[0], desks[0]
    for row in range(len(views)):
        throws, endings = unpack(words, row)
        if endings & CALL_BIT and calls(rules, views[row], seats[row]):
            actions[row] = CALL
        else:
            _look(rules, weights[0], views[row], seats[row], desk.outlook)
            actions[row] = plan(rules, views[row], seats[row, 0], throws, endings, desk)
