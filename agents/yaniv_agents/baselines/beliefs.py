"""What ``counter`` makes of another player's hand.

Besides the cards seen to go in, a hand holds at most one *fresh* card, just drawn and so as likely
to be any unseen card, and *old* ones. Players throw what is worth most, so an old card is seldom
worth more than the smallest of their recent throws.
"""

import numpy as np

from yaniv_agents.baselines.planning import normalise
from yaniv_agents.baselines.prospects import RANKS
from yaniv_env.cards import CARDS
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.engine.native.jit import Record, helper, inline
from yaniv_env.engine.state import RECENT, record
from yaniv_env.engine.throws import Cards

MAX_TOTAL = 127
"""The highest total whose chances are worked out."""

_NO_CEILING = 10_000

BELIEF = record(
    [
        ("unseen", np.float64, RANKS),  # the chance of each rank for a fresh card
        ("kept", np.float64, RANKS),  # and for an old one
        ("known", np.int64, RANKS),
        ("points", np.int64),  # in the known cards
        ("fresh", np.int64),
        ("old", np.int64),
        ("throws", np.int64, RECENT + 1),
        ("chances", np.float64, MAX_TOTAL + 1),  # of each total
    ]
)


@inline
def _ceiling(outlook: Record, player: Record, belief: Record) -> int:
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
def read_player(weights: Record, outlook: Record, player: Record, belief: Record) -> None:
    """Fill in ``belief``, whose ``unseen`` is set already, for one other player."""
    hidden, belief.points = int(player.cards), 0
    for rank in range(RANKS):
        belief.known[rank] = 0
    for card in range(CARDS):
        if player.known[card]:
            belief.known[RANK_OF[card]] += player.known[card]
            belief.points += player.known[card] * outlook.value[RANK_OF[card]]
            hidden -= int(player.known[card])
    belief.fresh = min(hidden, int(player.drew[0]))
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
def play_last_turn(outlook: Record, belief: Record) -> None:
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
def _mean(outlook: Record, chances: Cards) -> float:
    mean = 0.0
    for rank in range(RANKS):
        mean += chances[rank] * outlook.value[rank]
    return mean


@inline
def mean_total(outlook: Record, belief: Record) -> float:
    """The total to expect."""
    hidden = belief.fresh * _mean(outlook, belief.unseen) + belief.old * _mean(outlook, belief.kept)
    return float(belief.points + hidden)


@helper
def at_most(outlook: Record, belief: Record, total: int) -> tuple[float, float]:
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
