"""``Yaniv-v0``, the Gymnasium environment: one learner, with the other seats filled."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from yaniv_env.actions import ACTIONS
from yaniv_env.envs import conventions
from yaniv_env.envs.conventions import Frame, Info
from yaniv_env.envs.learner import LearnerTables, News
from yaniv_env.envs.opponents import Opponents
from yaniv_env.record import GameRecord
from yaniv_env.rules import RulesLike
from yaniv_env.specs.protocol import Masks
from yaniv_env.view import View

Observation = NDArray[np.float32]


class TableEnv(gymnasium.Env[Observation, Any]):
    """One row of ``LearnerTables`` as an environment. A vector environment has one for each."""

    metadata = {**conventions.RENDER_METADATA}  # noqa: RUF012

    def __init__(self, tables: LearnerTables, table: int) -> None:
        self._tables, self._table, self._rows = tables, table, tables.all[table : table + 1]
        self.rules, self.render_mode = tables.rules, tables.render_mode
        self.observation_space = tables.observation_space
        self.action_space = gymnasium.spaces.Discrete(ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Deal the next episode, or the first of ``seed``. Options: ``position`` and ``seat``."""
        news = self._tables.reset(self._rows, [seed], [options])
        super().reset(seed=None if seed is None else int(seed))
        return self._look(news)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Play one of the actions that ``action_masks`` allows."""
        tables, table = self._tables, self._table
        rewards, news = tables.step(action, self._rows)
        observation, info = self._look(news)
        terminated, truncated = bool(tables.finished[table]), bool(tables.truncated[table])
        return observation, float(rewards[0]), terminated, truncated, info

    def action_masks(self) -> Masks:
        """Which of the 109 actions are legal now."""
        mask: Masks = self._tables.masks(self._rows)[0]
        return mask

    def set_opponents(self, opponents: Opponents) -> None:
        """Change the opponents, from the next episode on."""
        self._tables.seating.replace([self._table], opponents)

    def view(self) -> View:
        """What the learner knows, in the form that an ``Agent`` reads."""
        return self._tables.view(self._rows)

    def position(self) -> dict[str, Any]:
        """Hidden truth: the whole table, in the form that ``reset`` takes."""
        self._tables.check_started(self._table)
        return self._tables.engine.position(self._table)

    def record(self, players: Sequence[str] | None = None) -> GameRecord:
        """The episode so far, ready to ``save``, with a name for each seat if given."""
        self._tables.check_started(self._table)
        return self._tables.history.record(self._table, players)

    def render(self) -> Frame:
        """Print or return the table as the learner knows it. A game's last hand is shown open."""
        engine = self._tables.engine
        hands = engine.hands(self._table) if engine.done[self._table] else None
        return conventions.show(self.render_mode, self.view(), hands)

    def _look(self, news: News) -> tuple[Observation, Info]:
        if self.render_mode == "human":
            self.render()
        return self.view().observation()[0], self._tables.infos(self._rows, news)[0]


class YanivEnv(TableEnv):
    """One seat of a game. A step is one action of the learner, then all the others' until its next.

    Args:
        rules: ``Rules``, a preset's name or a rules file.
        opponents: An agent spec for every other seat, a ``Pool`` to draw from for each episode,
            or a list with one of those for each other seat, in playing order after the learner.
        episode: ``"hand"`` or ``"match"``. The learner's match ends when it goes out.
        reward: ``"margin"``, ``"points"`` or ``"place"``.
        seat: The learner's seat; by default drawn for each episode.
        on_illegal: ``"raise"``, or ``"random"`` to play a legal action and say so in ``info``.
        render_mode: ``"human"``, ``"ansi"`` or ``"rgb_array"``, from the learner's seat.
        max_episode_steps: Truncate an episode after so many of the learner's steps.
        **overrides: Any field of ``Rules``, such as ``players=4``.
    """

    def __init__(self, rules: RulesLike = "yaniv", **settings: Any) -> None:
        super().__init__(LearnerTables(1, rules, **settings), 0)
