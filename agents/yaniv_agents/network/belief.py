"""What a network makes of the hands that it cannot see."""

import numpy as np
import torch

from yaniv_agents.network.features.encode import Floats, Inputs, encode
from yaniv_agents.network.model import Belief, Network
from yaniv_env.actions import ACTIONS
from yaniv_env.engine.native.bits import RANK_OF
from yaniv_env.view import View


@torch.inference_mode()
def _believe(network: Network, view: View) -> tuple[Inputs, Belief]:
    inputs = encode(view, np.zeros((len(view), ACTIONS), np.bool_))
    return inputs, network.belief(network(inputs))


def asaf_risk(network: Network, view: View) -> Floats:
    """For each row, the chance that a call by the viewer would fail, were it made now."""
    inputs, belief = _believe(network, view)
    if inputs.last_round:
        return (belief.beaten + belief.last_round).sigmoid().cpu().numpy()
    # Where the cards in sight settle the matter, the network is not asked.
    others = np.arange(1, view.rules.players)
    values = view.rank_values[:, None, RANK_OF]
    known, total = view.known[:, others].astype(np.int64), view.total[:, None]
    total = total - (not view.rules.asaf_on_tie)
    points, playing = (known * values).sum(axis=2), view.active[:, others] > 0
    lost = (playing & (known.sum(axis=2) == view.cards[:, others]) & (points <= total)).any(axis=1)
    safe = (~playing | (points > total)).all(axis=1)
    risk: Floats = belief.beaten.sigmoid().cpu().numpy()
    risk[safe], risk[lost] = 0, 1
    return risk


def expected_ranks(network: Network, view: View) -> Floats:
    """``(rows, players, 14)``: the cards of each rank that each player is expected to hide.

    Seats count from the viewer, and ranks run from ace to king and then the joker. Cards that the
    viewer has seen, which ``view.known`` holds, are not counted.
    """
    inputs, belief = _believe(network, view)
    weights = belief.ranks.softmax(2).cpu().numpy() * inputs.unseen[:, None]
    shares = np.zeros((len(view), view.rules.players, weights.shape[2]), np.float32)
    rows = np.arange(len(view))[:, None]
    shares[rows, inputs.offsets[:, 1:]] = weights / weights.sum(axis=2, keepdims=True).clip(1e-30)
    hidden = (view.cards - view.known.sum(axis=2)).astype(np.float32)
    expected: Floats = shares * hidden[:, :, None]
    return expected
