"""The network's moves and values at the tables of an engine."""

import numpy as np
import torch

from yaniv_agents.network.features.encode import Floats, Indices, encode
from yaniv_agents.network.features.sampling import TIE
from yaniv_agents.network.features.secrets import encode_secrets
from yaniv_agents.network.features.table import POINTS
from yaniv_agents.network.model import Network
from yaniv_env.engine.batch import Engine
from yaniv_env.specs.protocol import Actions, Masks
from yaniv_env.view import View


@torch.inference_mode()
def preferences(network: Network, view: View, mask: Masks) -> tuple[Actions, Floats]:
    """Each row's legal actions, best first, and how far each one's logit is below the best."""
    inputs = encode(view, mask)
    logits = network.logits(inputs, network(inputs)).cpu().numpy()
    gaps = logits.max(axis=1, keepdims=True) - logits
    order = np.argsort(gaps // TIE, axis=1, kind="stable")
    return np.take_along_axis(inputs.actions, order, 1), np.take_along_axis(gaps, order, 1)


def likeliest(network: Network, engine: Engine, rows: Indices, mask: Masks) -> Actions:
    """The action that the network prefers at each of some tables."""
    chosen: Actions = mask.argmax(axis=1)
    if len(free := np.flatnonzero(np.count_nonzero(mask, axis=1) > 1)):
        chosen[free] = preferences(network, engine.view(rows[free]), mask[free])[0][:, 0]
    return chosen


@torch.inference_mode()
def worth(network: Network, engine: Engine, rows: Indices, seats: Indices) -> Floats:
    """The critic's value of each table to one seat, in points. It looks at every hand."""
    view = engine.view(rows)
    inputs = encode(view, np.zeros_like(engine.action_mask(rows)))
    secrets = encode_secrets(view, engine.hands(rows), inputs.offsets)
    values = network.values(inputs, network(inputs), secrets.hands).cpu().numpy()
    holders = view.rules.seat_at(view.seat[:, None], inputs.offsets)
    points: Floats = values[holders == seats[:, None]] / POINTS
    return points
