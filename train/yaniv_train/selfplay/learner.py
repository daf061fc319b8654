"""One iteration of training: play, estimate advantages, and update the network."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from yaniv_agents import make_agent
from yaniv_agents.network.agent import NetworkAgent
from yaniv_agents.network.features.encode import Indices
from yaniv_agents.network.model import Network
from yaniv_agents.network.weights import WEIGHTS_FILE, Header, save_weights
from yaniv_env import Engine, YanivError
from yaniv_env.engine.rulebook import Episode
from yaniv_env.seeds import derive_seed, table_seeds
from yaniv_train.run.folder import CHECKPOINT_FILE
from yaniv_train.run.loop import DIVERGED, Schedule, Status
from yaniv_train.run.optimizer import Muon
from yaniv_train.run.processes import Processes
from yaniv_train.selfplay.checkpoint import Checkpoint
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.head_start import spread_scores, spread_turns
from yaniv_train.selfplay.ppo import STATISTICS, Minibatch, Objective, with_targets
from yaniv_train.selfplay.rollout import Tables

GAMES_AT_ONCE = 4
"""More would leave the last minibatches of an iteration too far from the policy that played."""


class SelfPlayLearner:
    """A network, its optimiser and its tables. ``saved`` has each game's logbook, to go on from."""

    def __init__(
        self,
        config: TrainConfig,
        network: Network,
        processes: Processes,
        saved: Mapping[int, Mapping[str, Indices]] | None = None,
    ) -> None:
        self.config = config
        self.network, self.agent = network, NetworkAgent(network)
        self._processes = processes
        if config.learn == "scores":
            network.learn_only_scores()
        decay = config.weight_decay if config.learn == "all" else 0
        self.optimizer = Muon(network, config.learning_rate, decay)
        self._objective = processes.share(Objective(network, config))
        self._seed = derive_seed(config.seed, f"training/{processes.rank}")
        episodes: list[Episode] = (
            ["hand", "match"] if config.episode == "both" else [config.episode]
        )
        self._kinds = list(itertools.product(config.rules, episodes))
        self._order = np.random.default_rng(self._seed).permutation(len(self._kinds))
        self._at_once = min(len(self._kinds), GAMES_AT_ONCE)
        self.steps_each = self._at_once * config.tables * config.horizon * processes.size
        self.games = [self._seat(game, (saved or {}).get(game)) for game in range(len(self._order))]

    def _seat(self, game: int, saved: Mapping[str, Indices] | None) -> Tables:
        config, (rules, episode) = self.config, self._kinds[game]
        # Runs that build on one another must not meet the same deals again.
        seeds = table_seeds(self._seed, f"game {game} from {config.init}", config.tables)
        engine = Engine(rules, config.tables, episode=episode, seeds=seeds)
        if episode == "match":
            spread_scores(engine, int(seeds[0]))
        # Games that take turns move on so slowly that their tables would stay in step.
        if len(self._kinds) > GAMES_AT_ONCE:
            spread_turns(engine, int(seeds[1]))
        opponents = [make_agent(spec, rules, self._seed) for spec in config.opponents]
        return Tables(engine, opponents, config.opponent_share, saved)

    def iterate(self, schedule: Schedule) -> dict[str, float]:
        """Learn from one rollout."""
        iteration = schedule.iteration
        turns = np.arange(self._at_once) + iteration * self._at_once
        with self._precision():
            games = self._order[turns % len(self._order)]
            batches = [batch for game in games for batch in self._roll_out(self.games[game])]
        for group in self.optimizer.param_groups:
            group["lr"] = self.config.learning_rate * schedule.rate
        totals = self.network.tensor(np.zeros(len(STATISTICS), np.float32))
        for index in np.random.default_rng([self._seed, iteration]).permutation(len(batches)):
            with self._precision():
                loss, statistics = self._objective(batches[index], schedule.entropy_bonus)
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            totals += statistics
        if not totals.isfinite().all():
            raise YanivError(DIVERGED)
        return dict(zip(STATISTICS, (totals / len(batches)).tolist(), strict=True))

    def save(self, folder: Path, status: Status) -> None:
        """Write the checkpoint and the weights."""
        own = {game: tables.logbook.arrays() for game, tables in enumerate(self.games)}
        logbooks = dict(enumerate(self._processes.gather(own)))
        if self._processes.leads:
            network, config = self.network, self.config
            state = network.state_dict(), self.optimizer.named_state(), logbooks
            Checkpoint(status, *state).save(folder / CHECKPOINT_FILE)
            runs = status.history(config.seed)
            header = Header(shape=network.shape, rules=list(config.rules), runs=runs)
            save_weights(folder / WEIGHTS_FILE, network, header)

    def _roll_out(self, tables: Tables) -> list[Minibatch]:
        steps = [tables.play(tables.decide(self.network)) for _ in range(self.config.horizon)]
        return with_targets(steps, tables.decide(self.network).values, self.config.gae_lambda)

    def _precision(self) -> torch.autocast:
        device = self.network.rules.device.type
        return torch.autocast(device, torch.bfloat16, self.config.precision == "bfloat16")
