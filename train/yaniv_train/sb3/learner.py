"""One iteration of ``MaskablePPO``, with this game's schedules and opponents."""

from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import nn

from yaniv_agents.network.agent import NetworkAgent
from yaniv_agents.network.model import Network
from yaniv_agents.sb3.mlp import MlpAgent
from yaniv_env.errors import YanivError
from yaniv_env.seeds import derive_seed
from yaniv_train.run.start import chosen_device
from yaniv_train.sb3.config import MaskableConfig
from yaniv_train.sb3.policy import NetworkPolicy
from yaniv_train.sb3.rewards import ScaledRewards
from yaniv_train.sb3.snapshots import Rivals
from yaniv_train.sb3.vec_env import YanivVecEnv

_WARM_UP = 3


class Learner:
    """A model and its tables. Without a ``network`` to start from, the policy is an MLP."""

    def __init__(self, config: MaskableConfig, network: Network | None) -> None:
        self.config, rules = config, config.rules[0]
        self.steps_each = config.tables * config.horizon
        self._rivals, self._iteration = Rivals(config), 0
        self._envs = YanivVecEnv(config.tables, rules, episode=config.episode)
        keywords: dict[str, Any] = {"net_arch": list(config.net_arch), "activation_fn": nn.ReLU}
        if network is not None:
            keywords = {"rules": rules, "shape": network.shape}
        self.model = MaskablePPO(
            "MlpPolicy" if network is None else NetworkPolicy,
            ScaledRewards(self._envs) if config.episode == "hand" else self._envs,
            learning_rate=config.learning_rate,
            n_steps=config.horizon,
            batch_size=config.tables,
            n_epochs=config.epochs,
            gamma=1,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip,
            vf_coef=config.value_weight,
            max_grad_norm=1,
            policy_kwargs=keywords,
            seed=derive_seed(config.seed, "maskable-ppo") % 2**32,
            device=chosen_device(config.device),
        )
        # SB3 deals table i from its seed + i, and its seeds are too few to keep runs apart.
        self._envs.seed(derive_seed(config.seed, f"maskable-ppo tables from {config.init}"))
        # The default logger makes a temporary folder for every call of learn().
        self.model.set_logger(Logger(None, []))
        policy = self.model.policy
        self.agent: NetworkAgent | MlpAgent
        """The policy as a player. It shares the weights, and so keeps up with them."""
        if network is not None and isinstance(policy, NetworkPolicy):
            policy.network.load_state_dict(network.state_dict())
            self.agent = NetworkAgent(policy.network)
        else:
            self.agent = MlpAgent(nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net))

    def iterate(self, progress: float) -> dict[str, float]:
        """Learn from one rollout. ``progress``, from 0 to 1, sets the schedules."""
        config, model = self.config, self.model
        if self._iteration % config.snapshot_every == 0:
            self._envs.set_opponents(self._rivals.pool_with(self.agent))
        self._iteration += 1
        # SB3's own schedules go by steps alone, and it has none for the entropy bonus.
        warmth = min(self._iteration / _WARM_UP, 1)
        model.lr_schedule = ConstantSchedule(config.learning_rate * (1 - progress) * warmth)
        change = config.entropy_end - config.entropy_start
        model.ent_coef = config.entropy_start + change * progress
        model.learn(self.steps_each, reset_num_timesteps=False)
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise YanivError("training diverged: lower learning_rate and start again")
        logged = model.logger.name_to_value
        return {
            "entropy": -float(logged["train/entropy_loss"]),
            "kl": float(logged["train/approx_kl"]),
            "value_loss": float(logged["train/value_loss"]),
        }
