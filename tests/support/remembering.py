"""Agents with memory, as users would write them."""

import numpy as np

from yaniv_env import Recall
from yaniv_env.actions import CALL, DRAW, TAKE

RANKS = np.append(np.arange(52) % 13, 13)


def choose(view, mask, mood):
    """Throw high cards and call when allowed. ``mood`` settles whether to draw, and close ties."""
    liking = np.zeros(mask.shape)
    liking[:, :TAKE] = 3 + view.rank_values[:, RANKS] + (mood[:, None] + np.arange(TAKE)) % 3
    liking[:, DRAW] = np.where(mood % 4, 1, -1)
    liking[:, CALL] = 1000
    return np.where(mask, liking, -np.inf).argmax(axis=1)


def next_mood(mood, view, memory):
    """A number that depends on all that the seat was ever shown, and on the order."""
    seen = memory.history
    kind, player, card = (seen[name].astype(int) for name in ("kind", "player", "card"))
    digest = kind * (card + 2 + 60 * player) @ np.arange(1, 1 + seen.shape[1])
    return (mood * 31 + view.total + 7 * memory.new_hand + digest) % 10_007


class Recurrent:
    """Its state is kept for it."""

    recall = Recall(state=5, history=True)

    def act(self, view, mask, memory):
        memory.state = next_mood(memory.state, view, memory)
        return choose(view, mask, memory.state)


class Bookkeeper:
    """Plays as ``Recurrent`` does, but files its state itself."""

    recall = Recall(history=True)

    def __init__(self):
        self.moods = {}

    def act(self, view, mask, memory):
        seats = list(zip(memory.table.tolist(), memory.seat.tolist(), strict=True))
        pairs = zip(seats, memory.new_match, strict=True)
        before = np.array([5 if new else self.moods[seat] for seat, new in pairs])
        moods = next_mood(before, view, memory)
        self.moods.update(zip(seats, moods, strict=True))
        return choose(view, mask, moods)
