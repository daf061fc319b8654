"""The engine against the reference model at length, with numba's bounds checks on.

    python tests/soak.py --steps 5000000 --seed 0

Half of the steps play a preset at its smallest table, 4 or 8 players, and half a random mix of
options. It fails at the first difference, or if a rare event never happened. Masks, hands, draws
and scores are compared at every step, and whole positions and views at every 23rd.
"""

import argparse
import os
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Numba reads it on import.
os.environ.setdefault("OMP_NUM_THREADS", "1")

from support.games import (
    EVERY_TABLE,
    MODERN,
    at_random,
    baseline,
    carelessly,
    mixed_rules,
    shedding,
)
from support.lockstep import Lockstep

RARE_EVENTS = (
    *("reshuffle", "empty stock", "exact 100", "exact 200", "several out", "all out"),
    *("dealer out", "empty hand", "tied asaf", "big hand", "spy", "stall"),
    *("slapped last card", "slapped seven", "slap above a run", "slap below a run"),
    *("slap in last round", "tied call", "several forgiven", "extra penalty"),
)
ROUND_STEPS = 80_000
MIXES = 10
SLAPPING = MODERN.replace(suits=1, decks=3)  # A mix that often slaps a card onto a run.
TABLES = 16
WHOLE_EVERY = 23
DRIVERS = [at_random, carelessly, shedding, baseline("greedy"), baseline("counter")]


def check(name, rules, steps, chance, episode="match"):
    driver = chance.choice(DRIVERS)
    reward = chance.choice([None, "margin", "points", "place"])
    try:
        seed = chance.getrandbits(32)
        return Lockstep(rules, TABLES, seed, episode, reward, WHOLE_EVERY).run(steps, driver)
    except Exception as error:
        error.add_note(f"in {name}, with {rules!r}")
        raise


def play_round(seed, number):
    """Whole matches of one preset, then some mixes of options."""
    chance, name = random.Random(f"{seed}/{number}"), f"round {number} of seed {seed}"
    events = check(name, EVERY_TABLE[number % len(EVERY_TABLE)], ROUND_STEPS // 2, chance)
    events += check(name, SLAPPING, ROUND_STEPS // 2 // MIXES, chance)
    for _ in range(MIXES - 1):
        rules, episode = mixed_rules(chance.choice), chance.choice(["match", "match", "hand"])
        events += check(name, rules, ROUND_STEPS // 2 // MIXES, chance, episode)
    return events


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=5_000_000, help="actions to play, at least")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="processes; by default one a core")
    options = parser.parse_args()
    rounds = range(-(-options.steps // ROUND_STEPS))
    for driver in DRIVERS:
        Lockstep(EVERY_TABLE[0]).run(1, driver)  # Compile once, for all workers.
    events = Counter()
    with ProcessPoolExecutor(options.workers) as pool:
        for found in pool.map(partial(play_round, options.seed), rounds):
            events += found
            print(f"{events['steps']:,} steps agree", file=sys.stderr)
    for event in ("steps", "episodes", "call", "asaf", "slap", *RARE_EVENTS):
        print(f"{event:18} {events[event]:12,}")
    missed = [event for event in RARE_EVENTS if not events[event]]
    if missed:
        sys.exit(f"never reached: {', '.join(missed)}. Raise --steps.")


if __name__ == "__main__":
    main()
