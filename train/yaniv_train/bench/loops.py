"""This project's workloads. Each goes through the public interface, as a user's program does."""

import itertools
import random
from typing import Any

import numpy as np

from yaniv_agents.evaluation.league import arena
from yaniv_env import Engine
from yaniv_env.rules import RulesLike
from yaniv_train.bench.chooser import Chooser
from yaniv_train.bench.timing import Workload

TABLES = 1024
ARENA_HANDS = 20_000
_SETTLING_STEPS = 256
"""Longer than the usual random hand, so that timing starts with tables at every stage of one."""
_STEPS_A_CALL = 16


def engine_turns(
    seed: int, rules: RulesLike = "yaniv", tables: int = TABLES, *, observe: bool = False
) -> Workload:
    """Random hands on an ``Engine``."""
    engine, choose = Engine(rules, tables, seed, episode="hand"), Chooser(seed)

    def play(steps: int = _STEPS_A_CALL) -> int:
        turns = 0
        for _ in range(steps):
            if observe:
                engine.observe()
            result = engine.step(choose(engine.action_mask()))
            turns += int(np.count_nonzero(result.turn_over))
        return turns

    play(_SETTLING_STEPS)
    return play


def aec_steps(env: Any, seed: int) -> Workload:
    """PettingZoo's own loop, on any environment with masks. Dead steps count too."""
    choice = random.Random(seed).choice
    env.reset(seed=seed)

    def play_episode() -> int:
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else choice(observation["action_mask"].nonzero()[0]))
            steps += 1
        env.reset()
        return steps

    return lambda: sum(play_episode() for _ in range(4))


def arena_turns(seed: int, hands: int = ARENA_HANDS, workers: int = 1) -> Workload:
    """Whole runs of ``greedy`` against itself, with their statistics, on new deals each time."""
    seeds = itertools.count(seed)
    return lambda: arena("greedy", "greedy", hands=hands, seed=next(seeds), workers=workers).turns
