"""Playing with the current network, and keeping what learning needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from yaniv_agents.network.features.encode import Floats, Indices, Inputs, encode
from yaniv_agents.network.features.sampling import sample
from yaniv_agents.network.features.secrets import Secrets, encode_secrets
from yaniv_agents.network.features.table import POINTS
from yaniv_agents.network.model import Network
from yaniv_agents.standing import hand_rewards
from yaniv_env import Engine
from yaniv_env.specs.protocol import Agent
from yaniv_train.selfplay.logbook import Logbook

LEARNER = -1


class Ending:
    """The hands that ended between one decision and the next."""

    def __init__(self, tables: int, players: int) -> None:
        self.over = np.zeros(tables, np.bool_)
        self.asaf = np.zeros(tables, np.bool_)
        self.rewards = np.zeros((tables, players), np.float32)


@dataclass
class Step:
    """One decision at every table. The tables are independent, so it is also one minibatch."""

    inputs: Inputs
    secrets: Secrets
    seats: Indices
    """Where each player in ``inputs`` is in a flattened array by table and seat number."""
    chosen: Indices
    actions: Indices
    log_probability: Floats
    values: Floats
    """By seat number."""
    ending: Ending

    def by_turn(self, by_seat: NDArray[Any]) -> NDArray[Any]:
        """Reorder an array by seat number as ``inputs`` orders the players, the mover first."""
        return by_seat.take(self.seats)


class Tables:
    """An engine in which every table waits on a real choice of the learner's.

    The first ``share`` of the tables seat the learner among copies of one of the ``opponents``.
    At the rest it plays every seat. ``saved`` is what ``logbook.arrays()`` gave, to go on from.
    """

    def __init__(
        self,
        engine: Engine,
        opponents: Sequence[Agent] = (),
        share: float = 1,
        saved: Mapping[str, Indices] | None = None,
    ) -> None:
        self.engine = engine
        self.logbook = Logbook(len(engine))
        self._opponents = opponents
        self._all = np.arange(len(engine))
        self._shape = len(engine), engine.rules.players
        self._owner = np.full(self._shape, LEARNER)
        if opponents:
            fixed = self._all[: round(share * len(engine))]
            self._owner[fixed] = fixed[:, None] % len(opponents)
            self._owner[fixed, fixed // len(opponents) % engine.rules.players] = LEARNER
        if saved is not None:
            self.logbook.replay(saved, engine)
        self._scores = engine.scores()
        self._play_on(Ending(*self._shape))

    @torch.no_grad()
    def decide(self, network: Network) -> Step:
        """Choose an action at every table, without playing it."""
        view = self.engine.view()
        inputs = encode(view, self._mask)
        secrets = encode_secrets(view, self.engine.hands(), inputs.offsets)
        summary = network(inputs)
        logits = network.logits(inputs, summary).log_softmax(1).cpu().numpy()
        chosen = sample(view, logits, inputs.actions, 0, 1)
        seats = view.rules.seat_at(view.seat[:, None], inputs.offsets)
        seats += self._all[:, None] * view.rules.players
        values = np.empty(self._shape, np.float32)
        values.put(seats, network.values(inputs, summary, secrets.hands).cpu().numpy())
        taken = inputs.actions[self._all, chosen], logits[self._all, chosen]
        return Step(inputs, secrets, seats, chosen, *taken, values, Ending(*self._shape))

    def play(self, step: Step) -> Step:
        """Play the chosen actions, and all that follows up to the learner's next choice."""
        self._step(self._all, step.actions, step.ending)
        self._play_on(step.ending)
        return step

    def _play_on(self, ending: Ending) -> None:
        """Play the forced actions and the opponents' turns."""
        rows = self._all
        mask = self._mask = self.engine.action_mask()
        while True:
            owners = self._owner[rows, self.engine.to_move[rows]]
            choices = mask.view(np.uint8).sum(axis=1, dtype=np.uint8)
            automatic = (owners != LEARNER) | (choices == 1)
            if not automatic.any():
                return
            rows, mask, owners = rows[automatic], mask[automatic], owners[automatic]
            actions = mask.argmax(axis=1)
            for index, opponent in enumerate(self._opponents):
                if (own := owners == index).any():
                    actions[own] = opponent.act(self.engine.view(rows[own]), mask[own])
            self._step(rows, actions, ending)
            mask = self._mask[rows] = self.engine.action_mask(rows)

    def _step(self, rows: Indices, actions: Indices, ending: Ending) -> None:
        result = self.engine.step(actions, rows)
        self.logbook.note(rows, actions, rows[result.done])
        ended = np.flatnonzero(result.hand_over)
        if len(ended) == 0:
            return
        tables = rows[ended]
        if self.engine.episode == "hand":
            rewards = result.rewards[ended] * POINTS
        else:
            scores = self._scores[tables], result.scores[ended]
            standing = result.dealt_in[ended], result.places[ended]
            rewards = hand_rewards(self.engine.rules, *scores, *standing)
            self._scores[tables] = np.where(result.done[ended, None], 0, scores[1])
        # A further hand that ends before the learner's next choice is not this choice's doing.
        first = ~ending.over[tables]
        ending.rewards[tables[first]] = rewards[first]
        ending.asaf[tables[first]] = result.asaf[ended[first]]
        ending.over[tables] = True
