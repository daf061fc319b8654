"""Stable-Baselines3 on Yaniv. It needs the ``train`` extra."""

from yaniv_env.errors import require

require("train", "Stable-Baselines3 support", "torch", "stable_baselines3", "sb3_contrib")

from yaniv_train.sb3.policy import NetworkPolicy  # noqa: E402
from yaniv_train.sb3.vec_env import ScaledRewards, YanivVecEnv  # noqa: E402

__all__ = ["NetworkPolicy", "ScaledRewards", "YanivVecEnv"]
