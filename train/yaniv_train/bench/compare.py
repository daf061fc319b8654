"""The timed rows: which workloads meet, and the ratio that is taken of them."""

import yaniv_env
from yaniv_env.errors import require
from yaniv_env.rules import MAX_PLAYERS, Rules
from yaniv_env.rules.presets import PRESETS
from yaniv_train.bench import loops, peers
from yaniv_train.bench.result import Measurement, Rates, ratio
from yaniv_train.bench.timing import Effort, Workload, rates

MANY_TABLES = (10_000, 100_000)


def masks(effort: Effort) -> Measurement:
    """The engine, with masks alone."""
    peer = peers.open_spiel_turns(effort.seed)
    return _against(loops.engine_turns(effort.seed), "OpenSpiel gin_rummy", peer, effort)


def observations(effort: Effort) -> Measurement:
    """The engine, with an observation vector for every decision on both sides."""
    peer = peers.open_spiel_turns(effort.seed, observe=True)
    ours = loops.engine_turns(effort.seed, observe=True)
    return _against(ours, "OpenSpiel gin_rummy", peer, effort)


def aec(effort: Effort) -> Measurement:
    """The PettingZoo environment."""
    peer = loops.aec_steps(peers.texas_holdem(), effort.seed)
    return _against(loops.aec_steps(yaniv_env.env(), effort.seed), "texas_holdem_v4", peer, effort)


def arena(effort: Effort) -> Measurement:
    """The arena, in one process."""
    peer = peers.rlcard_turns(effort.seed)
    return _against(loops.arena_turns(effort.seed), "RLCard gin-rummy", peer, effort)


def vecenv(effort: Effort) -> Measurement:
    """The Stable-Baselines3 ``VecEnv``."""
    require("train", "the VecEnv", "torch", "stable_baselines3", "sb3_contrib")
    from yaniv_train.bench.sb3 import vec_env_steps

    ours, peer = (vec_env_steps(effort.seed, native=native) for native in (True, False))
    return _against(ours, "DummyVecEnv", peer, effort)


def train(effort: Effort) -> Measurement:
    """An iteration of self-play."""
    require("train", "training", "torch", "safetensors")
    from yaniv_train.bench.training import iteration_and_passes

    with iteration_and_passes(effort.seed) as (iteration, passes):
        found = rates({"iteration": iteration, "network alone": passes}, effort)
    return _slowest(found, "network alone")


def games(effort: Effort) -> Measurement:
    """Every preset, at its own table size."""
    workloads = {name: loops.engine_turns(effort.seed, name) for name in PRESETS}
    return _slowest(rates(workloads, effort), "yaniv")


def players(effort: Effort) -> Measurement:
    """The largest table."""
    workloads = {
        f"{count} players": loops.engine_turns(effort.seed, Rules.preset("yaniv", players=count))
        for count in (2, MAX_PLAYERS)
    }
    return _slowest(rates(workloads, effort), "2 players")


def tables(effort: Effort) -> Measurement:
    """Batches that outgrow the processor's caches."""
    workloads = {
        f"{count:,} tables": loops.engine_turns(effort.seed, tables=count)
        for count in (loops.TABLES, *MANY_TABLES)
    }
    return _slowest(rates(workloads, effort), f"{loops.TABLES:,} tables")


def _against(ours: Workload, name: str, peer: Workload, effort: Effort) -> Measurement:
    """How many times as fast as the peer."""
    found = rates({"yaniv-env": ours, name: peer}, effort)
    return Measurement.of(found, "yaniv-env", name, ratio(found, "yaniv-env", name))


def _slowest(found: Rates, base: str) -> Measurement:
    """How many times as long as ``base`` the slowest of the others takes."""
    costs = {name: ratio(found, base, name) for name in found if name != base}
    worst = max(costs, key=lambda name: costs[name].median)
    return Measurement.of(found, worst, base, costs[worst])
