"""Do the arena's 95% intervals hold the truth 95% of the time? Too slow for the test suite.

Run ``python tests/calibration.py``. It exits with 1 if a coverage is outside 93.5 to 96.5%.
"""

import argparse
import functools
import sys

import numpy as np

from yaniv_agents import arena
from yaniv_agents.evaluation.progress import progress_bar
from yaniv_agents.evaluation.statistics import Tally
from yaniv_agents.evaluation.workers import Workers

LOWEST, HIGHEST = 0.935, 0.965
REFERENCE_SEED = 10**9
# 1,000 hands are the fewest that get the correction for luck; ±0.4 takes two rounds or more.
METHODS = {"--hands 1000": {"hands": 1000}, "--precision 0.4": {"precision": 0.4}}
FIGURES = ("margin", "win_rate")


def covers(agents, truth, seed):
    """For each method and figure, whether this seed's interval holds the truth."""
    results = [arena(*agents, seed=seed, workers=1, **method) for method in METHODS.values()]
    intervals = [[getattr(result, figure) for figure in FIGURES] for result in results]
    return [
        [each.low <= true <= each.high for each, true in zip(row, truth, strict=True)]
        for row in intervals
    ]


def reference(agents, deals, workers):
    """The plain paired means, so that a bias in the correction for luck would show."""
    with progress_bar("reference hands") as progress:
        result = arena(
            *agents, hands=2 * deals, seed=REFERENCE_SEED, workers=workers, progress=progress
        )
    margin = result.pairings[0].raw_margin
    print(f"{' against '.join(agents)}, {deals:,} deals, seed {REFERENCE_SEED}")
    print(f"margin {margin:+.4f} (corrected {result.margin:+.4f}), wins {result.win_rate:.4f}")
    return margin.mean, result.win_rate.mean


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs=2, default=["lookahead", "greedy"])
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--deals", type=int, default=10_000_000, help="for the reference")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args(arguments)
    truth = reference(options.agents, options.deals, options.workers)
    hits = []
    with Workers(options.workers) as workers, progress_bar("seeds") as progress:
        job = functools.partial(covers, options.agents, truth)
        for hit in workers.map(job, range(options.seeds)):
            hits.append(hit)
            progress(len(hits), options.seeds)
    tally, missed = Tally.of(hits), False
    for row, column in np.ndindex(len(METHODS), len(FIGURES)):
        coverage = tally[row, column].rate()
        inside = LOWEST <= coverage.mean <= HIGHEST
        missed |= not inside
        verdict = "ok" if inside else f"outside {LOWEST:.1%} to {HIGHEST:.1%}"
        print(f"{list(METHODS)[row]:16} {FIGURES[column]:9} {coverage:.1%} {verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
