"""How bad a hand is to start the next turn with. Lower is better.

A hand is judged by its *burden*, the cost of its cards, after its best next throw. Every throw is
tried with every draw, so the kept cards are summed up once and each draw is a small correction.
"""

from typing import Annotated

from yaniv_env.cards import CARDS, JOKER, JOKER_RANK
from yaniv_env.engine.native.bits import RANK_OF, RANKS, bit, count_bits, has, lowest
from yaniv_env.engine.native.jit import helper, inline
from yaniv_env.engine.native.records import Float64s, Int8s, Int64s, Record
from yaniv_env.engine.rulebook import Rulebook
from yaniv_env.engine.state import NO_RANK
from yaniv_env.engine.throws import MAX_RUN, MIN_NATURALS, MIN_RUN, suit_places

_NONE = -1.0


class Outlook(Record):
    """What an agent believes and wants on this turn."""

    value: Annotated[Int64s, RANKS]
    cost: Annotated[Float64s, RANKS]  # what a card of each rank adds to the burden
    odds: Annotated[Float64s, CARDS]  # of each card being the stock's top
    danger: Annotated[Float64s, CARDS]  # of leaving each card on offer
    future: float  # the weight of the burden left after the next throw
    second: float  # the share of the throw after that which counts as gone
    present: float  # the weight of the total itself
    goal: int  # the total that may call
    ready: float  # the reward for reaching it
    under: float  # and for each point under it
    seven: float  # the reward for making the others draw


class Kept(Record):
    """The cards left after a throw."""

    bits: int
    counts: Annotated[Int8s, CARDS]
    by_rank: Annotated[Int64s, RANKS]
    total: int
    burden: float
    top_cost: Annotated[Float64s, 3]  # the three ranks that shed most, as a single or a set
    top_rank: Annotated[Int64s, 3]
    best_set: float
    best_run: float


@inline
def _set_cost(rules: Rulebook, outlook: Outlook, kept: Kept, rank: int, count: int) -> float:
    """What ``count`` cards of a rank shed as a set, or less than 0 if they make none."""
    wild = int(kept.counts[JOKER]) if rules.wild_in_sets and rank != JOKER_RANK else 0
    if count + wild < rules.min_set:
        return _NONE
    return float(min(count, rules.max_set) * outlook.cost[rank])


@helper
def _run_cost(rules: Rulebook, outlook: Outlook, places: int, jokers: int) -> float:
    """The most that a run sheds from one suit's ``places``, or less than 0 if there is none."""
    best = _NONE
    places &= -1 << rules.lowest_place
    starts = places
    while starts:
        first = lowest(starts)
        starts &= starts - 1
        cost, spare, naturals = 0.0, jokers, 0
        for place in range(first, min(first + MAX_RUN, rules.highest_place + 1)):
            if has(places, place):
                cost += outlook.cost[place % 13]
                naturals += 1
                # Spare jokers can go at either end.
                if naturals >= MIN_NATURALS and naturals + jokers >= MIN_RUN:
                    best = max(best, cost + jokers * outlook.cost[JOKER_RANK])
            elif spare == 0:
                break
            else:
                spare -= 1
    return best


@inline
def _best_run(rules: Rulebook, outlook: Outlook, bits: int, suit: int, jokers: int) -> float:
    places = suit_places(bits, suit)
    jokers = jokers if rules.wild_in_runs else 0
    if jokers == 0:
        possible = places & places >> 1 & places >> 2 != 0
    else:
        possible = count_bits(places) >= MIN_NATURALS
    return _run_cost(rules, outlook, places, jokers) if possible and rules.runs else _NONE


@inline
def _rank_among_top(kept: Kept, rank: int, cost: float) -> None:
    for place in range(3):
        if cost > kept.top_cost[place]:
            cost, kept.top_cost[place] = kept.top_cost[place], cost
            rank, kept.top_rank[place] = kept.top_rank[place], rank


@helper
def sum_up(rules: Rulebook, outlook: Outlook, kept: Kept) -> None:
    """Fill in ``kept`` from its ``counts``."""
    kept.bits = kept.total = 0
    kept.burden, kept.best_set, kept.best_run = 0.0, _NONE, _NONE
    for rank in range(RANKS):
        kept.by_rank[rank] = 0
    for card in range(CARDS):
        if kept.counts[card]:
            kept.bits |= bit(card)
            kept.by_rank[RANK_OF[card]] += kept.counts[card]
    for place in range(3):
        kept.top_cost[place], kept.top_rank[place] = 0.0, NO_RANK
    for rank in range(RANKS):
        count = int(kept.by_rank[rank])
        if count:
            kept.total += count * outlook.value[rank]
            kept.burden += count * outlook.cost[rank]
            as_set = _set_cost(rules, outlook, kept, rank, count)
            kept.best_set = max(kept.best_set, as_set)
            _rank_among_top(kept, rank, max(as_set, outlook.cost[rank]))
    for suit in range(4):
        run = _best_run(rules, outlook, int(kept.bits), suit, int(kept.counts[JOKER]))
        kept.best_run = max(kept.best_run, run)


@inline
def _judge(rules: Rulebook, outlook: Outlook, kept: Kept, rank: int, run: float) -> float:
    """The kept cards with one more of ``rank``, or with none, when their best run sheds ``run``."""
    total, burden, combination = kept.total, kept.burden, max(kept.best_set, run)
    first, second = kept.top_cost[0], kept.top_cost[1]
    if rank != NO_RANK:
        total += outlook.value[rank]
        burden += outlook.cost[rank]
        as_set = _set_cost(rules, outlook, kept, rank, int(kept.by_rank[rank]) + 1)
        combination = max(combination, as_set)
        if rank == kept.top_rank[0]:
            first, second = second, kept.top_cost[2]
        elif rank == kept.top_rank[1]:
            second = kept.top_cost[2]
        grown = max(as_set, outlook.cost[rank])
        first, second = max(first, grown), max(second, min(first, grown))
    if combination > first or (combination >= 0 and not rules.singles_always):
        first, second = combination, second if combination == first else first
    left = burden - first
    score = outlook.future * (left - outlook.second * min(second, left)) + outlook.present * total
    if total <= outlook.goal:
        score -= outlook.ready + outlook.under * (outlook.goal - total)
    return float(score)


@inline
def as_kept(rules: Rulebook, outlook: Outlook, kept: Kept) -> float:
    """The score without a draw."""
    return _judge(rules, outlook, kept, NO_RANK, kept.best_run)


@inline
def with_card(rules: Rulebook, outlook: Outlook, kept: Kept, card: int) -> float:
    """The score once ``card`` has joined the hand."""
    run, jokers = kept.best_run, int(kept.counts[JOKER])
    if card == JOKER:
        for suit in range(4):
            run = max(run, _best_run(rules, outlook, int(kept.bits), suit, jokers + 1))
    else:
        run = max(run, _best_run(rules, outlook, int(kept.bits) | bit(card), card // 13, jokers))
    return _judge(rules, outlook, kept, int(RANK_OF[card]), run)


@helper
def with_draw(rules: Rulebook, outlook: Outlook, kept: Kept, slapped: int) -> float:
    """The score to expect after drawing from the stock, of which ``slapped`` are not kept."""
    jokers = int(kept.counts[JOKER])
    score = outlook.odds[JOKER] * with_card(rules, outlook, kept, JOKER)
    for rank in range(JOKER_RANK):
        plain = 0.0
        for suit in range(4):
            card = 13 * suit + rank
            run = _best_run(rules, outlook, int(kept.bits) | bit(card), suit, jokers)
            if has(slapped, card):
                score += outlook.odds[card] * as_kept(rules, outlook, kept)
            elif run > kept.best_run:
                score += outlook.odds[card] * _judge(rules, outlook, kept, rank, run)
            else:
                plain += outlook.odds[card]
        score += plain * _judge(rules, outlook, kept, rank, kept.best_run)
    return float(score)
