"""Every throw tried with every draw, for ``lookahead`` and ``counter``."""

from typing import Annotated

import numpy as np

from yaniv_agents.baselines.heuristic import first_legal
from yaniv_agents.baselines.plays import (
    MAX_PLAYS,
    OFFERED,
    Plays,
    is_open,
    list_plays,
    without_loop,
)
from yaniv_agents.baselines.prospects import Kept, Outlook, as_kept, sum_up, with_card, with_draw
from yaniv_env.actions import DRAW, PASS, TAKE
from yaniv_env.cards import CARDS
from yaniv_env.engine.legal import DRAW_BIT, PASS_BIT
from yaniv_env.engine.native.bits import RANK_OF, RANKS, lowest
from yaniv_env.engine.native.jit import helper, inline
from yaniv_env.engine.native.records import Float64s, Record, Rows
from yaniv_env.engine.rulebook import SEVEN, Rulebook
from yaniv_env.engine.state import NO_RANK
from yaniv_env.engine.throws import Cards, exposed, set_rank, slappable
from yaniv_env.layout import ViewSeat, ViewTable

MAX_TRIED = 24
"""Of more plays than this, only those that shed most are tried."""


class Workspace(Record):
    """Working space for one row at a time."""

    outlook: Outlook
    kept: Kept
    shed: Annotated[Float64s, MAX_PLAYS]
    plays: Plays


@inline
def read_values(view: ViewTable, outlook: Outlook) -> None:
    """Note what each rank is worth in this hand."""
    for rank in range(RANKS):
        outlook.value[rank] = view.rank_values[rank]


@helper
def normalise(weights: Cards) -> None:
    """Scale weights into chances, unless all are 0."""
    whole = 0.0
    for index in range(len(weights)):
        whole += weights[index]
    scale = 1 / whole if whole > 0 else 0.0
    for index in range(len(weights)):
        weights[index] *= scale


@inline
def _move_safest(outlook: Outlook, cards: Cards, start: int, stop: int, target: int) -> None:
    for index in range(start, stop):
        if outlook.danger[cards[index]] < outlook.danger[cards[target]]:
            cards[index], cards[target] = cards[target], cards[index]


@inline
def _exposure(rules: Rulebook, view: ViewTable, outlook: Outlook, cards: Cards, size: int) -> float:
    """What a play does to the others. A set is first put in the order that offers least."""
    if size > 1 and set_rank(rules, cards, size) != NO_RANK:
        _move_safest(outlook, cards, int(view.throw_size), size, size - 1)
        if view.throw_size == 0:
            _move_safest(outlook, cards, 0, size - 1, 0)
    danger, offered = 0.0, exposed(rules, cards, size)
    while offered:
        danger = max(danger, outlook.danger[lowest(offered)])
        offered &= offered - 1
    for index in range(size if rules.sevens else 0):
        danger -= outlook.seven if RANK_OF[cards[index]] == SEVEN else 0.0
    return danger


@inline
def _endings_after(rules: Rulebook, view: ViewTable, cards: Cards, size: int) -> int:
    """How a throw still to be made will be allowed to end."""
    stocked = view.stock_size > 0
    for card in range(0 if stocked else CARDS):
        stocked |= view.pile[card] > 0
    endings = int(view.takeable_bits) | (DRAW_BIT if stocked else 0)
    rank = set_rank(rules, cards, size) if rules.matching_waives_draw else NO_RANK
    matches = rank != NO_RANK and view.offer_rank[rank] != 0
    return endings | PASS_BIT if matches or endings == 0 else endings


@helper
def _best_ending(
    rules: Rulebook, outlook: Outlook, kept: Kept, endings: int, slapped: int
) -> tuple[float, int]:
    least, action = np.inf, PASS
    if endings & PASS_BIT:
        least = as_kept(rules, outlook, kept)
    if endings & DRAW_BIT:
        score = with_draw(rules, outlook, kept, slapped)
        if score < least:
            least, action = score, DRAW
    offered = endings & OFFERED
    while offered:
        card = lowest(offered)
        offered &= offered - 1
        score = with_card(rules, outlook, kept, card)
        if score < least:
            least, action = score, TAKE + card
    return least, action


@inline
def _least_tried(space: Workspace) -> float:
    """Fill in what each play sheds, and return the least that is worth trying."""
    plays = space.plays
    most = 0.0
    for play in range(plays.count):
        space.shed[play] = 0.0
        for index in range(plays.sizes[play]):
            space.shed[play] += space.outlook.cost[RANK_OF[plays.cards[play, index]]]
        most = max(most, space.shed[play])
    least, tried = 0.0, int(plays.count)
    while tried > MAX_TRIED and most - least > 1:
        least += (most - least) / 8
        tried = 0
        for play in range(plays.count):
            tried += int(space.shed[play] >= least)
    return least


@helper
def plan(
    rules: Rulebook, view: ViewTable, own: ViewSeat, throws: int, endings: int, space: Workspace
) -> int:
    """The next action of the best turn, by ``space.outlook``."""
    plays, kept, begun = space.plays, space.kept, int(view.throw_size)
    list_plays(rules, view, throws, endings, plays)
    enough = _least_tried(space)
    least, action = np.inf, first_legal(throws, endings)
    for play in range(plays.count):
        size, cards = int(plays.sizes[play]), plays.cards[play]
        score = _exposure(rules, view, space.outlook, cards, size)
        if space.shed[play] < enough or not is_open(view, throws, plays, play):
            continue
        for card in range(CARDS):
            kept.counts[card] = view.hand[card]
        for index in range(begun, size):
            kept.counts[cards[index]] -= 1
        sum_up(rules, space.outlook, kept)
        ways = endings if size == begun else _endings_after(rules, view, cards, size)
        ways, slapped = without_loop(own, ways), slappable(rules, cards, size)
        prospect, ending = _best_ending(rules, space.outlook, kept, ways, slapped)
        if score + prospect < least:
            least, action = score + prospect, ending if size == begun else int(cards[begun])
    return action


@inline
def in_last_round(seats: Rows[ViewSeat]) -> bool:
    """Whether someone has called, so that this turn is the last."""
    called = False
    for seat in range(len(seats)):
        called |= seats[seat].caller != 0
    return called
