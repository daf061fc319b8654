"""``counter``: ``lookahead`` with a memory, an eye on the next player, and a sense of risk."""

import numpy as np

from yaniv_agents.baselines.beliefs import (
    BELIEF,
    MAX_TOTAL,
    at_most,
    mean_total,
    play_last_turn,
    read_player,
)
from yaniv_agents.baselines.call_totals import calling_total, count_active
from yaniv_agents.baselines.heuristic import Heuristic, weights_record
from yaniv_agents.baselines.masks import Words, unpack
from yaniv_agents.baselines.planning import DESK, count_unseen, in_last_round, normalise, plan
from yaniv_agents.baselines.prospects import RANKS
from yaniv_env.actions import CALL
from yaniv_env.cards import CARDS, JOKER
from yaniv_env.engine.legal import CALL_BIT
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.engine.native.jit import Record, helper, inline, kernel
from yaniv_env.engine.rulebook import HAND_PLUS_PENALTY, OTHERS_ZERO, PENALTY, WINNER_ZERO
from yaniv_env.engine.state import Records
from yaniv_env.specs.protocol import Actions
from yaniv_env.view import View

WEIGHTS = weights_record(
    present=0.12,  # of the total now, beside 1 for the burden after the next throw
    alarm=0.87,  # added to that when another player is sure to be able to call
    second=0.27,  # the share of the second-best throw that counts as gone
    ready=5.4,  # for a hand that may call
    under=0.39,  # and for each point under the limit
    card=16.0,  # what a card costs on top of its points
    knee=2.4,  # the points from which a card costs all of that
    feed_low=0.23,  # for each point by which a card left on offer is under LOW_OFFER
    feed_rank=0.36,  # for leaving a rank that the next player holds, by its cost
    feed_match=0.6,  # on top of that, where a match waives the draw
    feed_run=0.12,  # for leaving a neighbour of a card that they are known to hold
    seven=1.4,  # for each seven thrown under the Sevens rule
    stray=0.084,  # how likely a card above a player's smallest throw still is
    sifting=0.12,  # how fast high cards leave a hand, by turns and points
    patience=0.65,  # the margin that a call must promise
    lead=0.18,  # and the share of the present lead that it must promise on top
    lead_last=0.33,  # the same, where a last round follows
)
LOW_OFFER = 5
RESTLESS_FROM = 15
"""From this round of a hand on, a call needs to promise a point less each round."""


class Counter(Heuristic):
    """Counts the cards, avoids feeding the next player, and weighs each call against an Asaf."""

    weights = WEIGHTS

    def _choose(self, book: Records, view: View, words: Words, actions: Actions) -> None:
        tables, seats = view.table_records, view.seat_records
        desks, beliefs = np.zeros(1, DESK), np.zeros(1, BELIEF)
        _choose(book, self.weights, tables, seats, words, actions, desks, beliefs)


@helper
def _count(rules: Record, view: Record, seats: Records, outlook: Record, belief: Record) -> None:
    """The chances of an unseen card, and of the next one drawn."""
    count_unseen(rules, view, outlook)
    for card in range(CARDS):
        outlook.odds[card] -= view.pile[card]
    for seat in range(1, len(seats)):
        for card in range(CARDS):
            outlook.odds[card] -= seats[seat].known[card]
    for rank in range(RANKS):
        belief.unseen[rank] = 0.0
    for card in range(CARDS):
        belief.unseen[RANK_OF[card]] += outlook.odds[card]
        if view.stock_size == 0:
            outlook.odds[card] = view.pile[card]
    normalise(outlook.odds)
    normalise(belief.unseen)


@inline
def _asaf_margin(rules: Record, total: int, others: int, means: float, highest: float) -> float:
    """The margin of a failed call, against hands with these expected totals in sum and at most."""
    points = 2 * max(highest, total)
    if rules.asaf_caller in (HAND_PLUS_PENALTY, PENALTY):
        points = rules.asaf_penalty + (total if rules.asaf_caller == HAND_PLUS_PENALTY else 0)
    rest = means * (others - 1) / others + (0 if rules.asaf_others == WINNER_ZERO else total)
    return float((0.0 if rules.asaf_others == OTHERS_ZERO else rest / others) - points)


@helper
def _calls(
    rules: Record, weights: Record, view: Record, seats: Records, outlook: Record, belief: Record
) -> bool:
    """Whether the margin to expect from a call is more than playing on is worth."""
    total, others = int(view.total), count_active(seats) - 1
    safe, won, means, highest = 1.0, 0.0, 0.0, 0.0
    for seat in range(1, len(seats)):
        if seats[seat].active:
            read_player(weights, outlook, seats[seat], belief)
            if rules.last_round and seats[seat].cards > 0:
                play_last_turn(outlook, belief)
            mean = mean_total(outlook, belief)
            risk, share = at_most(outlook, belief, total)
            safe *= 1 - risk
            won += (mean - share) / max(1 - risk, 1e-9)
            means, highest = means + mean, max(highest, mean)
    margin = safe * won / others + (1 - safe) * _asaf_margin(rules, total, others, means, highest)
    lead = max(means / others - total, 0.0)
    bar = weights.patience + lead * (weights.lead_last if rules.last_round else weights.lead)
    restless = max(int(view.turn) // (others + 1) - RESTLESS_FROM, 0)
    return bool(total <= MAX_TOTAL and margin >= bar - restless)


@inline
def _mark_dangers(
    rules: Record, weights: Record, player: Record, share: float, outlook: Record, belief: Record
) -> None:
    """What each card is worth to the next player, who is ``share`` of the opposition."""
    pairing = weights.feed_rank + (weights.feed_match if rules.matching_waives_draw else 0.0)
    for card in range(CARDS):
        rank = int(RANK_OF[card])
        held = belief.known[rank] + belief.old * belief.kept[rank]
        held = min(held + belief.fresh * belief.unseen[rank], 1.0)
        use = pairing * held
        if rules.runs and card != JOKER:
            suit = card - rank
            near = player.known[suit + (rank + 1) % 13] + player.known[suit + (rank + 12) % 13]
            use += weights.feed_run * near
        low = weights.feed_low * max(LOW_OFFER - outlook.value[rank], 0)
        outlook.danger[card] = share * (low + use * outlook.cost[rank])
    if outlook.value[RANKS - 1] == 0:
        # Whatever they hold, a free joker is the best card that they could be left.
        worst = 0.0
        for card in range(JOKER):
            worst = max(worst, outlook.danger[card])
        outlook.danger[JOKER] += worst


@helper
def _look(rules: Record, weights: Record, seats: Records, outlook: Record, belief: Record) -> None:
    for rank in range(RANKS):
        value = outlook.value[rank]
        outlook.cost[rank] = value + weights.card * min(value / weights.knee, 1.0)
    outlook.goal = calling_total(rules, seats)
    quiet, share = 1.0, 1 / (count_active(seats) - 1)
    for seat in range(1, len(seats)):
        if seats[seat].active:
            read_player(weights, outlook, seats[seat], belief)
            quiet *= 1 - at_most(outlook, belief, outlook.goal)[0]
            if share > 0:
                feeding = 0.0 if seats[seat].caller else share
                _mark_dangers(rules, weights, seats[seat], feeding, outlook, belief)
                share = 0.0
    last = in_last_round(seats)
    outlook.future = 0.0 if last else 1.0
    outlook.present = 1.0 if last else weights.present + weights.alarm * (1 - quiet)
    outlook.second, outlook.seven = weights.second, weights.seven
    outlook.ready, outlook.under = weights.ready, weights.under


@kernel
def _choose(
    book: Records,
    weights: Records,
    views: Records,
    seats: Records,
    words: Words,
    actions: Actions,
    desks: Records,
    beliefs: Records,
) -> None:
    rules, desk, belief = book[0], desks[0], beliefs[0]
    for row in range(len(views)):
        view, players = views[row], seats[row]
        throws, endings = unpack(words, row)
        _count(rules, view, players, desk.outlook, belief)
        if endings & CALL_BIT and _calls(rules, weights[0], view, players, desk.outlook, belief):
            actions[row] = CALL
        else:
            _look(rules, weights[0], players, desk.outlook, belief)
            actions[row] = plan(rules, view, players[0], throws, endings, desk)
