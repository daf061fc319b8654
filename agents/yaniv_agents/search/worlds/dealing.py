"""Dealing the unseen cards: to the hidden hands by a belief, and the rest to the stock.

Worlds are spread evenly over the lowest rival total and over the next card in the stock, the two
things that matter most, so a few of them say as much as many independent ones.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS
from yaniv_env.engine.dealing import shuffle_stock
from yaniv_env.engine.native.bits import RANK_OF, below, mix
from yaniv_env.engine.native.jit import Record, helper, inline
from yaniv_env.engine.seats import card_value, give

Array = NDArray[Any]

RANKS = 14
_GOLDEN = (5**0.5 - 1) / 2


@inline
def uniform(key: int, counter: int) -> float:
    """A number from 0 up to 1."""
    return (mix(key, counter) >> 10) / 2**53


@inline
def _pick(weights: Array, left: Array, share: float) -> int:
    """The rank found ``share`` of the way through the weighted cards that are ``left``."""
    total = 0.0
    for rank in range(RANKS):
        total += weights[rank] * left[rank]
    goal, last = share * total, 0
    for rank in range(RANKS):
        if left[rank] > 0:
            goal, last = goal - weights[rank] * left[rank], rank
            if goal < 0:
                break
    return last


@helper
def propose(weights: Array, unseen: Array, key: int, ranks: Array) -> None:
    """Fill each row of ``ranks`` with one rank for each hidden card, by that card's weights."""
    left = np.empty(RANKS, np.int64)
    for proposal in range(len(ranks)):
        for rank in range(RANKS):
            left[rank] = unseen[rank]
        for slot in range(len(weights)):
            rank = _pick(weights[slot], left, uniform(key, proposal * len(weights) + slot))
            ranks[proposal, slot] = rank
            left[rank] -= 1


@helper
def select(lowest_totals: Array, own_total: int, beaten: float, key: int, chosen: Array) -> None:
    """Choose proposals at even steps, the share ``beaten`` with a rival as low as the viewer.

    Cards drawn one by one get that share wrong, since a real hand's cards go together.
    """
    order = np.argsort(lowest_totals, kind="mergesort")
    low = int((lowest_totals <= own_total).sum())
    high = len(order) - low
    if low == 0 or high == 0:
        beaten = low / len(order)
    for world in range(len(chosen)):
        share = (world + uniform(key, 0)) / len(chosen)
        if share < beaten:
            place = share / beaten * low
        else:
            place = low + (share - beaten) / (1 - beaten) * high
        chosen[world] = order[min(int(place), len(order) - 1)]


@inline
def deal_rank(rules: Record, table: Record, seat: int, rank: int, left: Array, random: int) -> None:
    """Give ``seat`` any one of the cards of ``rank`` that are ``left``."""
    card = CARDS - 1
    if rank != RANKS - 1:
        card = rank
        skipped = below(random, left[rank] + left[rank + 13] + left[rank + 26] + left[rank + 39])
        while skipped >= left[card]:
            skipped -= left[card]
            card += 13
    left[card] -= 1
    give(rules, table, seat, card)


@helper
def restock(
    rules: Record, table: Record, by_value: Array, left: Array, key: int, copy: int
) -> None:
    """Shuffle the cards ``left`` into the stock. Successive copies get unlike cards on top."""
    size = 0
    for card in by_value:
        for _ in range(left[card]):
            table.stock[size] = card
            size += 1
    table.stock_size, table.shuffle_key = size, mix(key, copy + 1)
    if size > 0:
        top = int((uniform(key, 0) + copy * _GOLDEN) % 1 * size)
        table.stock[top], table.stock[size - 1] = table.stock[size - 1], table.stock[top]
        shuffle_stock(table, size - 1)


@helper
def cards_by_value(rules: Record, table: Record) -> Array:
    """Every card id, from the cheapest rank to the dearest."""
    order = np.empty(CARDS, np.int64)
    for card in range(CARDS):
        order[card] = card_value(rules, table, card) * RANKS + RANK_OF[card]
    return np.argsort(order, kind="mergesort")
