"""The two ways to give Stable-Baselines3 many tables. This needs the ``train`` extra."""

import gymnasium
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from yaniv_train.bench.chooser import Chooser
from yaniv_train.bench.timing import Workload
from yaniv_train.sb3 import YanivVecEnv

TABLES = 256
_SETTLING_STEPS = 16


def vec_env_steps(seed: int, *, native: bool) -> Workload:
    """A random learner against ``greedy``, asking for masks as MaskablePPO does."""
    env: VecEnv = (
        YanivVecEnv(TABLES)
        if native
        else DummyVecEnv([lambda: gymnasium.make("yaniv_env:Yaniv-v0")] * TABLES)
    )
    choose = Chooser(seed)
    env.seed(seed)
    env.reset()

    def step() -> int:
        env.step(choose(get_action_masks(env)))
        return TABLES

    for _ in range(_SETTLING_STEPS):
        step()
    return step
