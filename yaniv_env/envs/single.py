"""``Yaniv-v0``, the Gymnasium environment: one learner, with the other seats filled."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from yaniv_env.envs import conventions
from yaniv_env.envs.conventions import Frame, Info
from yaniv_env.envs.learner import News, OneSeat
from yaniv_env.record import GameRecord
from yaniv_env.rules import RulesLike
from yaniv_env.specs.protocol import Masks

Observation = NDArray[np.float32]


class YanivEnv(OneSeat, gymnasium.Env[Observation, Any]):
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
        **overrides: Any field of ``Rules``, such as ``players=4``.
    """

    metadata = {**conventions.RENDER_METADATA}  # noqa: RUF012

    def __init__(self, rules: RulesLike = "yaniv", **settings: Any) -> None:
        self._open(1, rules, settings)
        self.observation_space, self.action_space = self._tables.spaces

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Deal the next episode, or the first of ``seed``. Options: ``position`` and ``seat``."""
        news = self._tables.reset(self._tables.all, [seed], [options])
        super().reset(seed=None if seed is None else int(seed))
        return self._look(news)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        """Play one of the actions that ``action_masks`` allows. No episode is ever truncated."""
        rewards, news = self._tables.step(action, self._tables.all)
        observation, info = self._look(news)
        return observation, float(rewards[0]), bool(self._tables.finished[0]), False, info

    def action_masks(self) -> Masks:
        """Which of the 109 actions are legal now."""
        mask: Masks = self._tables.masks()[0]
        return mask

    def position(self) -> dict[str, Any]:
        """Hidden truth: the whole table, in the form that ``reset`` takes."""
        return self._tables.position(0)

    def record(self, players: Sequence[str] | None = None) -> GameRecord:
        """The episode so far, ready to ``save``, with a name for each seat if given."""
        self._tables.check_started()
        return self._tables.history.record(players)

    def render(self) -> Frame:
        """Print the table as the learner knows it, or return it as text or as a picture."""
        return self._tables.render(0)

    def _look(self, news: News) -> tuple[Observation, Info]:
        return self._observe()[0], self._tables.infos(self._tables.all, news)[0]
