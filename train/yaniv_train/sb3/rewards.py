"""Rewards in a size that a value head can learn."""

from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

MARGIN_SPREAD = 15
"""About the standard deviation of a hand's margin, in points."""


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
