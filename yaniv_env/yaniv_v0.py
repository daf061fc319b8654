"""Version 0 of the PettingZoo environment. A change to what agents see or earn gets a new one."""

from yaniv_env.envs.aec import YanivAECEnv

__all__ = ["env", "raw_env"]

# PettingZoo's names for the wrapped and the bare environment. This one needs no wrappers.
env = raw_env = YanivAECEnv
