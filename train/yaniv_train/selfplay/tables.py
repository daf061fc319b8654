"""The tables of one game in training: where they begin, and all that happens between choices."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.network.features.encode import Floats, Indices
from yaniv_agents.network.features.table import POINTS
from yaniv_agents.standing import hand_rewards
from yaniv_agents.stats.luck import DrawLuck
from yaniv_env import Engine, Rules
from yaniv_env.specs import make_agent
from yaniv_env.specs.protocol import Agent
from yaniv_train.selfplay.logbook import Logbook

LEARNER = -1

_SCORE_VARIANCE = 16
"""Of a player's score, for each point that it rises by, in the listed games."""
_STEPS_A_PLAYER = 16
"""About the length of a hand."""
_LUCK_SCALE = 0.2


class Sequel(NamedTuple):
    """What followed one choice at each table, up to the learner's next."""

    over: NDArray[np.bool_]
    """Whether the hand ended."""
    asaf: NDArray[np.bool_]
    rewards: Floats
    """By seat. In a match they are there once ``Tables.pay`` has been called."""
    luck: Floats
    """Of the card that the chooser drew, by measures that each have a mean of 0."""


def spread_scores(rules: Rules, count: int, seed: int) -> Indices:
    """Scores from all stages of a match, with everybody still in."""
    random = np.random.default_rng(seed)
    typical = random.uniform(0, rules.highest_score, (count, 1))
    scores = random.normal(typical, np.sqrt(_SCORE_VARIANCE * typical), (count, rules.players))
    # Reflected at both ends, where clipping would pile scores up.
    scores = np.abs(rules.highest_score - np.abs(rules.highest_score - np.abs(scores)))
    return np.asarray(np.minimum(scores, rules.highest_score), np.int64)


def late_scores(rules: Rules, count: int, seed: int, share: float) -> Indices:
    """Scores at which a lot hangs on one hand, in a ``share`` of the rows; in the rest, 0.

    Each player is a hand or two short of the limit or of an exact total, or is anywhere.
    """
    random, shape = np.random.default_rng([seed, 1]), (count, rules.players)
    marks = [total for total, _ in rules.exact_totals if total <= rules.highest_score]
    marks += [rules.highest_score + 1] * (2 * len(marks) + 1)
    reach = random.uniform(3, 40, (count, 1))
    scores = random.choice(marks, shape) - 1 - random.exponential(reach, shape).astype(np.int64)
    anywhere = random.integers(rules.highest_score, size=shape, endpoint=True)
    scores = np.where((scores < 0) | (random.random(shape) < 0.1), anywhere, scores)
    return np.where(random.random((count, 1)) < share, scores, 0)


def spread_turns(engine: Engine, seed: int) -> None:
    """Let a baseline play a random part of each table's first hand."""
    agent, longest = make_agent("lookahead", engine.rules), _STEPS_A_PLAYER * engine.rules.players
    lengths = np.random.default_rng(seed).integers(longest, size=len(engine))
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        engine.step(agent.act(engine.view(rows), engine.action_mask(rows)), rows)


def seat_opponents(tables: int, players: int, opponents: int, share: float) -> Indices:
    """Who owns each seat. The first ``share`` of the tables have the learner in just one."""
    owners = np.full((tables, players), LEARNER)
    if opponents:
        fixed = np.arange(round(share * tables))
        owners[fixed] = fixed[:, None] % opponents
        owners[fixed, fixed // opponents % players] = LEARNER
    return owners


class Tables:
    """An engine in which every table waits on a real choice of the learner's.

    Args:
        owners: For each table and seat, ``LEARNER`` or the number of one of the ``opponents``.
        openings: For each table, the scores from which its later matches begin, in rotation.
        saved: What ``logbook.arrays()`` gave, to go on from.
    """

    def __init__(
        self,
        engine: Engine,
        owners: Indices,
        opponents: Sequence[Agent],
        openings: Indices,
        saved: Mapping[str, Indices] | None = None,
    ) -> None:
        self.engine, self.logbook = engine, Logbook(len(engine))
        self._owners, self._opponents, self._openings = owners, opponents, openings
        self._all = np.arange(len(engine))
        if saved is not None:
            self.logbook.replay(saved, engine, self._open)
        self._scores = engine.scores()
        self._unpaid: list[tuple[Any, ...]] = []
        self.mask = engine.action_mask()
        """The learner's legal actions at each table."""
        self._play_on(self._no_sequel(), DrawLuck(*owners.shape))

    def step(self, actions: Indices) -> Sequel:
        """Play the learner's ``actions``, and all that follows up to its next choice."""
        sequel, luck, movers = self._no_sequel(), DrawLuck(*self._owners.shape), self.engine.to_move
        self._step(self._all, actions, sequel, luck)
        self.mask = self.engine.action_mask()
        self._play_on(sequel, luck)
        return sequel._replace(luck=(luck.sums[self._all, movers] * _LUCK_SCALE).astype(np.float32))

    def pay(self) -> None:
        """Fill in the rewards for the hands of matches so far, which is quicker all at once."""
        if not self._unpaid:
            return
        sequels, tables, *hands = zip(*self._unpaid, strict=True)
        rewards = hand_rewards(self.engine.rules, *map(np.concatenate, hands))
        shares = np.split(rewards, np.cumsum([len(each) for each in tables]))
        for sequel, rows, share in zip(sequels, tables, shares, strict=False):
            sequel.rewards[rows] = share
        self._unpaid.clear()

    def _no_sequel(self) -> Sequel:
        over, asaf = np.zeros((2, len(self._all)), np.bool_)
        return Sequel(over, asaf, np.zeros(self._owners.shape, np.float32), np.zeros(0, np.float32))

    def _play_on(self, sequel: Sequel, luck: DrawLuck) -> None:
        """Play the forced actions and the opponents' turns."""
        rows, mask = self._all, self.mask
        while True:
            owners = self._owners[rows, self.engine.to_move[rows]]
            choices = mask.view(np.uint8).sum(axis=1, dtype=np.uint8)
            automatic = (owners != LEARNER) | (choices == 1)
            if not automatic.any():
                return
            rows, mask, owners = rows[automatic], mask[automatic], owners[automatic]
            actions = mask.argmax(axis=1)
            for index, opponent in enumerate(self._opponents):
                if (own := owners == index).any():
                    actions[own] = opponent.act(self.engine.view(rows[own]), mask[own])
            self._step(rows, actions, sequel, luck)
            mask = self.mask[rows] = self.engine.action_mask(rows)

    def _step(self, rows: Indices, actions: Indices, sequel: Sequel, luck: DrawLuck) -> None:
        luck(self.engine, rows, rows, actions)
        result = self.engine.step(actions, rows)
        self.logbook.note(rows, actions, rows[result.done])
        ended = np.flatnonzero(result.hand_over)
        if len(ended) == 0:
            return
        # A further hand that ends before the learner's next choice is not this choice's doing.
        first = ended[~sequel.over[rows[ended]]]
        tables = rows[first]
        sequel.over[tables], sequel.asaf[tables] = True, result.asaf[first]
        if self.engine.episode == "hand":
            sequel.rewards[tables] = result.rewards[first] * POINTS
            return
        hand = self._scores[tables], result.scores[first], result.dealt_in[first]
        self._unpaid.append(
            (sequel, tables, *hand, result.places[first], self.engine.to_move[tables])
        )
        self._open(rows[result.done])
        self._scores[rows[ended]] = self.engine.scores(rows[ended])

    def _open(self, tables: Indices) -> None:
        if len(tables) and self.engine.episode == "match":
            turn = self.logbook.episodes[tables] % self._openings.shape[1]
            self.engine.set_scores(self._openings[tables, turn], tables)
