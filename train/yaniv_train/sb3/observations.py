"""From observation vectors back to the ``View`` that the project's network reads."""

import functools

import numpy as np
from numpy.typing import NDArray

from yaniv_env.cards import CARDS
from yaniv_env.errors import YanivError
from yaniv_env.layout import VIEW_SEAT, VIEW_TABLE, Piece, observation_scale, pieces, rule_features
from yaniv_env.rules import Rules
from yaniv_env.view import View

_CARD_BITS = 1 << np.arange(CARDS, dtype=np.int64)


def as_view(observations: NDArray[np.float32], rules: Rules) -> View:
    """The view that gives ``observations``. The seat, key and order of cards are not in them."""
    features = rule_features(rules)
    if not (observations[:, -len(features) :] == features).all():
        raise YanivError(
            f"these are not plain observations of the policy's {rules.name} rules: give it "
            "policy_kwargs={'rules': envs.rules}, and do not normalise observations"
        )
    counts = np.rint(observations / observation_scale(rules.players)).astype(np.int16)
    table = np.zeros(len(counts), VIEW_TABLE)
    seats = np.zeros((len(counts), rules.players), VIEW_SEAT)
    for piece in _fields(rules.players):
        field = (table if piece.seat is None else seats[:, piece.seat])[piece.name]
        field[...] = counts[:, piece.where].reshape(field.shape)
    table["hand_bits"] = (table["hand"] > 0) @ _CARD_BITS
    table["takeable_bits"] = (table["takeable"] > 0) @ _CARD_BITS
    return View(rules, table, seats)


@functools.cache
def _fields(players: int) -> list[Piece]:
    return [piece for piece in pieces(players) if not piece.name.startswith("rules.")]
