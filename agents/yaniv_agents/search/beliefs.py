"""The network's belief, in the form that worlds are dealt from."""

import numpy as np
import torch

from yaniv_agents.network.belief import expected_ranks
from yaniv_agents.network.features.encode import encode
from yaniv_agents.network.model import Network
from yaniv_agents.search.worlds import Beliefs
from yaniv_env.actions import ACTIONS
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.view import View

_BY_RANK = (RANK_OF[:, None] == np.arange(RANK_OF.max() + 1)).astype(np.float64)
_SURPRISE = 0.1
"""The least share of a rank's expected cards that count as kept, so no hand is ruled out."""


@torch.inference_mode()
def believe(network: Network, view: View) -> Beliefs:
    """Split the hidden cards that the network expects into those kept and one just drawn.

    A player who has drawn holds cards they chose and one they did not. Dealing all alike would
    give too many hands that are all low or all high.
    """
    seen = view.hand + view.throw + view.offer + view.pile + view.known[:, 1:].sum(axis=1)
    unseen = ((rulebook(view.rules)[0].copies - seen) @ _BY_RANK)[:, None]
    expected = expected_ranks(network, view).astype(np.float64)
    stock = np.maximum(unseen - expected.sum(axis=1, keepdims=True), 0)
    drawn = stock / stock.sum(axis=2, keepdims=True).clip(1e-9)
    fresh = (view.drew[:, :, 0] > 0) & (view.cards - view.known.sum(axis=2) > 1)
    kept = np.maximum(expected - fresh[:, :, None] * drawn, _SURPRISE * expected)
    summary = network(encode(view, np.zeros((len(view), ACTIONS), np.bool_)))
    beaten = network.belief(summary).beaten.sigmoid().cpu().numpy()
    return Beliefs(kept / unseen.clip(1) + 1e-9, fresh, beaten)
