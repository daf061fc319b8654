"""The ids for ``gymnasium.make`` and ``pettingzoo.make``. Entry points are named, not imported."""

import gymnasium
import pettingzoo

from yaniv_env.rules.presets import PRESETS


def register_environments() -> None:
    """Add every id that is not there yet."""
    if "Yaniv-v0" not in gymnasium.registry:
        # It makes these checks itself, and a wrapper would hide action_masks().
        gymnasium.register(
            "Yaniv-v0",
            entry_point="yaniv_env.envs.single:YanivEnv",
            vector_entry_point="yaniv_env.envs.vector:YanivVectorEnv",
            order_enforce=False,
            disable_env_checker=True,
        )
    for preset in PRESETS:
        if (name := f"yaniv/{preset}-v0") not in pettingzoo.aec_registry:
            pettingzoo.register("aec", name, "yaniv_env.yaniv_v0:env", kwargs={"rules": preset})
