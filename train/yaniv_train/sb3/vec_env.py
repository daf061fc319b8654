"""``Yaniv-v0`` as a Stable-Baselines3 ``VecEnv``, over one batched engine."""

import itertools
import warnings
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from yaniv_env.envs.conventions import RENDER_METADATA
from yaniv_env.envs.learner import News
from yaniv_env.envs.vector import VectorMethods
from yaniv_env.errors import whole_number
from yaniv_env.rules import RulesLike

MARGIN_SPREAD = 15
"""About the standard deviation of a hand's margin, in points."""


class YanivVecEnv(VectorMethods, VecEnv):
    """It plays as ``DummyVecEnv`` over ``Yaniv-v0`` does, with each opponent's turns batched.

    Wrap it in ``VecMonitor`` for episode statistics.

    Args:
        num_envs: How many tables.
        rules: ``Rules``, a preset's name or a rules file.
        seed: Table i gets ``seed + i`` at the first reset. A model's own ``seed`` replaces it.
        **settings: The keywords of ``Yaniv-v0``.
    """

    def __init__(
        self, num_envs: int, rules: RulesLike = "yaniv", *, seed: int | None = None, **settings: Any
    ) -> None:
        self._open(num_envs, rules, settings)
        self._actions: Any = None
        super().__init__(len(self.envs), self.envs[0].observation_space, self.envs[0].action_space)
        self.metadata = {**RENDER_METADATA}
        if seed is not None:
            self.seed(whole_number("seed", seed, 0))

    def reset(self) -> NDArray[np.float32]:
        """Start an episode at every table, with the seeds and options that are pending."""
        self._note_resets(self._reset(self._tables.all, self._seeds, self._options))
        self._reset_seeds()
        self._reset_options()
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        """Take the actions that ``step_wait`` will play."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play them. A finished table starts again at once, and gives ``terminal_observation``."""
        tables = self._tables
        rewards, news = tables.step(self._actions, tables.all)
        dones, infos = tables.finished | tables.truncated, tables.infos(tables.all, news)
        for info, cut in zip(infos, (dones & ~tables.finished).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        ended = tables.all[dones]
        if len(ended):
            for table, final in zip(ended.tolist(), tables.view(ended).observation(), strict=True):
                infos[table]["terminal_observation"] = final
            self._note_resets(tables.reset(ended))
        return self._observe(), rewards.astype(np.float32), dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """A method of ``Yaniv-v0`` at each table. MaskablePPO gets its masks this way."""
        return self._call_each(self._get_indices(indices), method_name, *args, **kwargs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of ``Yaniv-v0`` at each table."""
        return self._get_each(self._get_indices(indices), attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute at each table. The game's settings are fixed, and are refused."""
        self._set_each(self._get_indices(indices), attr_name, itertools.repeat(value))

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """No table is."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[NDArray[Any] | None]:
        """A picture of each table, under ``render_mode="rgb_array"``."""
        if self.render_mode != "rgb_array":
            warnings.warn("pictures need render_mode='rgb_array'", stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        """There is nothing to release."""

    def _note_resets(self, news: News) -> None:
        rows = np.fromiter(news, np.int64)
        for table, info in zip(rows.tolist(), self._tables.infos(rows, news), strict=True):
            self.reset_infos[table] = info


class ScaledRewards(VecEnvWrapper):
    """Divides rewards by ``unit``. A ``VecMonitor`` inside it still reports points."""

    def __init__(self, venv: VecEnv, unit: float = MARGIN_SPREAD) -> None:
        super().__init__(venv)
        self.unit = unit

    def reset(self) -> VecEnvObs:
        """As the wrapped environment's."""
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        """As the wrapped environment's, but for the rewards."""
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards / self.unit, dones, infos
