"""Who the learner meets: the run's opponents, and frozen copies of itself."""

import copy
from collections import deque

from yaniv_agents.network.agent import NetworkAgent
from yaniv_agents.sb3.mlp import MlpAgent
from yaniv_env import Pool
from yaniv_env.seeds import derive_seed
from yaniv_env.specs import make_agent
from yaniv_env.specs.protocol import Agent
from yaniv_train.sb3.config import MaskableConfig


class Rivals:
    """The opponents that the settings name, and the latest snapshots."""

    def __init__(self, config: MaskableConfig) -> None:
        seed = derive_seed(config.seed, "opponents")
        self._named = [make_agent(spec, config.rules[0], seed) for spec in config.opponents]
        self._share = config.opponent_share if self._named else 0
        self._snapshots: deque[Agent] = deque(maxlen=config.snapshots)

    def pool_with(self, learner: NetworkAgent | MlpAgent) -> Pool:
        """Take a snapshot of ``learner``, and give the pool to draw from until the next."""
        if self._share < 1:
            snapshot = copy.deepcopy(learner)
            snapshot.temperature = 1
            self._snapshots.append(snapshot)
        groups = ((self._named, self._share), (self._snapshots, 1 - self._share))
        return Pool(
            [agent for agents, _ in groups for agent in agents],
            [share / len(agents) for agents, share in groups for _ in agents],
        )
