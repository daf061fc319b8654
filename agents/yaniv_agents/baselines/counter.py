"""``counter``: ``lookahead`` with a memory, an eye on the next player, and a sense of risk.

Besides the cards seen to go in, a hand holds at most one *fresh* card, just drawn and so as likely
to be any unseen card, and *old* ones. Players throw what is worth most, so an old card is seldom
worth more than the smallest of their recent throws.
"""

from typing import Annotated

import numpy as np

from yaniv_agents.baselines.heuristic import Heuristic, Words, calling_total, count_active, unpack
from yaniv_agents.baselines.planning import Workspace, in_last_round, normalise, plan, read_values
from yaniv_agents.baselines.prospects import Outlook
from yaniv_env.actions import CALL
from yaniv_env.cards import CARDS, JOKER
from yaniv_env.engine.legal import CALL_BIT
from yaniv_env.engine.native.bits import RANK_OF, RANKS
from yaniv_env.engine.native.jit import helper, inline, kernel
from yaniv_env.engine.native.records import BySeat, Float64s, Int64s, Record, Rows
from yaniv_env.engine.rulebook import (
    HAND_PLUS_PENALTY,
    OTHERS_HANDS,
    OTHERS_ZERO,
    PENALTY,
    Rulebook,
)
from yaniv_env.engine.state import RECENT
from yaniv_env.engine.throws import Cards
from yaniv_env.engine.viewing import count_unseen
from yaniv_env.layout import ViewSeat, ViewTable
from yaniv_env.specs.protocol import Actions
from yaniv_env.view import View

MAX_TOTAL = 127
"""The highest total whose chances are worked out."""

_NO_CEILING = 10_000
LOW_OFFER = 5
RESTLESS_FROM = 15
"""From this round of a hand on, a call needs to promise a point less each round."""


class Belief(Record):
    """What one other player may hold."""

    unseen: Annotated[Float64s, RANKS]  # the chance of each rank for a fresh card
    kept: Annotated[Float64s, RANKS]  # and for an old one
    known: Annotated[Int64s, RANKS]
    points: int  # in the known cards
    fresh: int
    old: int
    throws: Annotated[Int64s, RECENT + 1]
    chances: Annotated[Float64s, MAX_TOTAL + 1]  # of each total


class _Weights(Record):
    present: float = 0.12  # of the total now, beside 1 for the burden after the next throw
    alarm: float = 0.87  # added to that when another player is sure to be able to call
    second: float = 0.27  # the share of the second-best throw that counts as gone
    ready: float = 5.4  # for a hand that may call
    under: float = 0.39  # and for each point under the limit
    card: float = 16.0  # what a card costs on top of its points
    knee: float = 2.4  # the points from which a card costs all of that
    feed_low: float = 0.23  # for each point by which a card left on offer is under LOW_OFFER
    feed_rank: float = 0.36  # for leaving a rank that the next player holds, by its cost
    feed_match: float = 0.6  # on top of that, where a match waives the draw
    feed_run: float = 0.12  # for leaving a neighbour of a card that they are known to hold
    seven: float = 1.4  # for each seven thrown under the Sevens rule
    stray: float = 0.084  # how likely a card above a player's smallest throw still is
    sifting: float = 0.12  # how fast high cards leave a hand, by turns and points
    patience: float = 0.65  # the margin that a call must promise
    lead: float = 0.18  # and the share of the present lead that it must promise on top
    lead_last: float = 0.33  # the same, where a last round follows


class Counter(Heuristic):
    """Counts the cards, avoids feeding the next player, and weighs each call against an Asaf."""

    weights = _Weights.defaults()

    def _choose(self, book: Rows[Rulebook], view: View, words: Words, actions: Actions) -> None:
        tables, seats = view.table_records, view.seat_records
        spaces, beliefs = np.zeros(1, Workspace.dtype), np.zeros(1, Belief.dtype)
        _choose(book, self.weights, tables, seats, words, actions, spaces, beliefs)


@inline
def _ceiling(outlook: Outlook, player: ViewSeat, belief: Belief) -> int:
    """The points in the player's smallest recent throw that was free to be their largest."""
    for age in range(RECENT + 1):
        belief.throws[age] = 0
    for card in range(CARDS):
        if player.thrown[card]:
            belief.throws[RECENT - player.thrown[card]] += outlook.value[RANK_OF[card]]
    ceiling = _NO_CEILING
    for age in range(RECENT):
        # A throw that matched the pile was chosen for its rank.
        if belief.throws[age] > 0 and (player.drew[age] or player.took[age]):
            ceiling = min(ceiling, int(belief.throws[age]))
    return ceiling


@helper
def read_player(weights: _Weights, outlook: Outlook, player: ViewSeat, belief: Belief) -> None:
    """Fill in ``belief``, whose ``unseen`` is set already, for one other player."""
    hidden, belief.points = int(player.cards), 0
    for rank in range(RANKS):
        belief.known[rank] = 0
    for card in range(CARDS):
        if player.known[card]:
            belief.known[RANK_OF[card]] += player.known[card]
            belief.points += player.known[card] * outlook.value[RANK_OF[card]]
            hidden -= int(player.known[card])
    belief.fresh = min(hidden, int(player.drew[0] - player.slapped[0]))
    belief.old = hidden - belief.fresh
    ceiling = _ceiling(outlook, player, belief)
    turns = 0
    for age in range(RECENT):
        turns += int(player.drew[age]) + int(player.took[age])
    for rank in range(RANKS):
        value = outlook.value[rank]
        likely = 1 / (1 + weights.sifting * turns * value)
        belief.kept[rank] = (
            belief.unseen[rank] * likely * (1 if value <= ceiling else weights.stray)
        )
    normalise(belief.kept)


@inline
def play_last_turn(outlook: Outlook, belief: Belief) -> None:
    """Move the belief on by one turn: the worst cards go, and a fresh one comes."""
    worst = 0
    for rank in range(RANKS):
        worst = max(worst, belief.known[rank] * outlook.value[rank])
    if worst > _mean(outlook, belief.unseen if belief.fresh else belief.kept) or (
        belief.fresh + belief.old == 0
    ):
        belief.points -= worst
        belief.old += belief.fresh
    elif belief.fresh == 0:
        belief.old -= 1
    belief.fresh = 1


@inline
def _mean(outlook: Outlook, chances: Cards) -> float:
    mean = 0.0
    for rank in range(RANKS):
        mean += chances[rank] * outlook.value[rank]
    return mean


@inline
def mean_total(outlook: Outlook, belief: Belief) -> float:
    """The total to expect."""
    hidden = belief.fresh * _mean(outlook, belief.unseen) + belief.old * _mean(outlook, belief.kept)
    return float(belief.points + hidden)


@helper
def at_most(outlook: Outlook, belief: Belief, total: int) -> tuple[float, float]:
    """The chance that the hand is worth ``total`` or less, and those hands' share of the mean."""
    room = min(total, MAX_TOTAL) - int(belief.points)
    if room < 0:
        return 0.0, 0.0
    chances = belief.chances
    for points in range(room + 1):
        chances[points] = 0.0
    chances[0] = 1.0
    for card in range(belief.fresh + belief.old):
        for points in range(room, -1, -1):
            chance = 0.0
            for rank in range(RANKS):
                if outlook.value[rank] <= points:
                    odds = belief.unseen[rank] if card < belief.fresh else belief.kept[rank]
                    chance += odds * chances[points - outlook.value[rank]]
            chances[points] = chance
    chance = share = 0.0
    for points in range(room + 1):
        chance += chances[points]
        share += chances[points] * (belief.points + points)
    return chance, share


@helper
def _count(
    rules: Rulebook, view: ViewTable, seats: Rows[ViewSeat], outlook: Outlook, belief: Belief
) -> None:
    """The chances of an unseen card, and of the next one drawn."""
    read_values(view, outlook)
    count_unseen(rules, view, seats, outlook.odds)
    for rank in range(RANKS):
        belief.unseen[rank] = 0.0
    for card in range(CARDS):
        belief.unseen[RANK_OF[card]] += outlook.odds[card]
        if view.stock_size == 0:
            outlook.odds[card] = view.pile[card]
    normalise(outlook.odds)
    normalise(belief.unseen)


@inline
def _asaf_margin(rules: Rulebook, total: int, others: int, means: float, highest: float) -> float:
    """The margin of a failed call, against hands with these expected totals in sum and at most."""
    points = 2 * max(highest, total)
    if rules.asaf_caller in (HAND_PLUS_PENALTY, PENALTY):
        points = rules.asaf_penalty + (total if rules.asaf_caller == HAND_PLUS_PENALTY else 0)
    rest = means * (others - 1) / others + (total if rules.asaf_others == OTHERS_HANDS else 0)
    return float((0.0 if rules.asaf_others == OTHERS_ZERO else rest / others) - points)


@helper
def _calls(
    rules: Rulebook,
    weights: _Weights,
    view: ViewTable,
    seats: Rows[ViewSeat],
    outlook: Outlook,
    belief: Belief,
) -> bool:
    """Whether the margin to expect from a call is more than playing on is worth."""
    total, others = int(view.total), count_active(seats) - 1
    safe, challengers, won, means, highest = 1.0, 0.0, 0.0, 0.0, 0.0
    for seat in range(1, len(seats)):
        if seats[seat].active:
            read_player(weights, outlook, seats[seat], belief)
            if rules.last_round and seats[seat].cards > 0:
                play_last_turn(outlook, belief)
            mean = mean_total(outlook, belief)
            risk, share = at_most(outlook, belief, total if rules.asaf_on_tie else total - 1)
            challengers += risk
            safe *= 1 - risk
            won += (mean - share) / max(1 - risk, 1e-9)
            means, highest = means + mean, max(highest, mean)
    margin = safe * won / others + (1 - safe) * _asaf_margin(rules, total, others, means, highest)
    margin -= rules.asaf_extra * (challengers - (1 - safe))
    lead = max(means / others - total, 0.0)
    bar = weights.patience + lead * (weights.lead_last if rules.last_round else weights.lead)
    restless = max(int(view.turn) // (others + 1) - RESTLESS_FROM, 0)
    return bool(total <= MAX_TOTAL and margin >= bar - restless)


@inline
def _mark_dangers(
    rules: Rulebook,
    weights: _Weights,
    player: ViewSeat,
    share: float,
    outlook: Outlook,
    belief: Belief,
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
def _look(
    rules: Rulebook, weights: _Weights, seats: Rows[ViewSeat], outlook: Outlook, belief: Belief
) -> None:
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
    book: Rows[Rulebook],
    weights: Rows[_Weights],
    views: Rows[ViewTable],
    seats: BySeat[ViewSeat],
    words: Words,
    actions: Actions,
    spaces: Rows[Workspace],
    beliefs: Rows[Belief],
) -> None:
    rules, space, belief = book[0], spaces[0], beliefs[0]
    for row in range(len(views)):
        view, players = views[row], seats[row]
        throws, endings = unpack(words, row)
        _count(rules, view, players, space.outlook, belief)
        if endings & CALL_BIT and _calls(rules, weights[0], view, players, space.outlook, belief):
            actions[row] = CALL
        else:
            _look(rules, weights[0], players, space.outlook, belief)
            actions[row] = plan(rules, view, players[0], throws, endings, space)
