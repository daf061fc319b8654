"""The rows that solve the small games."""

import functools
import time
from collections.abc import Iterator

import numpy as np

from yaniv_agents.solving.positions import ENDED
from yaniv_agents.solving.solver import solve
from yaniv_agents.solving.tree import GameTree, game_tree
from yaniv_env.chance import list_deals
from yaniv_env.errors import require
from yaniv_env.rules import Rules
from yaniv_train.bench.footprint import cost_of
from yaniv_train.bench.timing import Effort, Measurement

TINY_TOLERANCE, SMALL_TOLERANCE = 1e-4, 5e-3
_PATIENCE = 300
"""The peer is stopped after this many times ``seconds``."""


def tiny(effort: Effort, rules: Rules = Rules.preset("tiny")) -> Measurement:  # noqa: B008
    """Ours, with the building of the tree, beside the iterations alone of OpenSpiel's CFR+."""
    require("bench", "OpenSpiel's CFR+", "pyspiel")
    solve(rules, iterations=1)  # Kernels are loaded once.
    ours = []
    for _ in range(effort.repeats):
        game_tree.cache_clear()
        start = time.process_time()
        solve(rules, tolerance=TINY_TOLERANCE)
        ours.append(time.process_time() - start)
    seconds, reached = _open_spiel(rules, effort.seconds * _PATIENCE)
    peer = f"OpenSpiel CFR+{f', stopped at {reached:.2g}' * (reached >= TINY_TOLERANCE)}"
    return Measurement.of({"yaniv-env": ours, peer: [seconds]}, "yaniv-env")


def small(effort: Effort) -> Measurement:
    """From the start of a new process."""
    return Measurement.of({"yaniv-env": [_small(effort)[0]]}, "yaniv-env")


def small_memory(effort: Effort) -> Measurement:
    """The peak of that process."""
    return Measurement.of({"yaniv-env": [_small(effort)[1]]}, "yaniv-env")


@functools.cache
def _small(effort: Effort) -> tuple[float, float]:
    return cost_of(f"import yaniv_agents; yaniv_agents.solve('small', tolerance={SMALL_TOLERANCE})")


def _open_spiel(rules: Rules, patience: float) -> tuple[float, float]:
    """The CPU time of its iterations, and the exploitability that they reach.

    It is given the tree as a file, so that it runs in C++ alone and never waits for our Python.
    """
    import pyspiel

    game = pyspiel.load_efg_game("\n".join(gambit_lines(game_tree(rules, False))))
    solver, seconds, done, reached = pyspiel.CFRPlusSolver(game), 0.0, 0, np.inf
    while reached >= TINY_TOLERANCE and seconds < patience:
        start, batch = time.process_time(), max(10, done // 8)
        for _ in range(batch):
            solver.evaluate_and_update_policy()
        seconds, done = seconds + time.process_time() - start, done + batch
        reached = pyspiel.exploitability(game, solver.average_policy())
    return seconds, reached


def gambit_lines(tree: GameTree) -> Iterator[str]:
    """The game in Gambit's format, with perfect recall and a whole turn as one move."""
    numbers: list[dict[object, int]] = [{}, {}]

    def chance(probabilities: np.ndarray) -> str:
        outcomes = " ".join(f'"{n}" {p!r}' for n, p in enumerate(probabilities.tolist()))
        return f'c "" 1 "" {{ {outcomes} }} 0'

    def below(depth: int, position: int, seen: list[tuple[int, ...]]) -> Iterator[str]:
        layer, links = tree.layers[depth], tree.layers[depth].links
        seen = [(*seen[s], layer.offer[position], layer.seen[s, position]) for s in (0, 1)]
        own = np.arange(*np.searchsorted(links.position, [position, position + 1]))
        mover, moves = layer.mover[position], np.unique(links.move[own]).tolist()
        number = numbers[mover].setdefault(seen[mover], len(numbers[mover]) + 1)
        names = " ".join(f'"{move}"' for move in moves)
        yield f'p "" {mover + 1} {number} "{mover}:{number}" {{ {names} }} 0'
        for move in moves:
            ways = own[links.move[own] == move]
            if (links.to[ways] == ENDED).all():
                payoff = float(links.probability[ways] @ links.payoff[ways])
                yield f't "" 1 "" {{ {payoff!r} {-payoff!r} }}'
                continue
            if len(ways) > 1:
                yield chance(links.probability[ways])
            for way in ways:
                yield from below(depth + 1, links.to[way], [(*each, move) for each in seen])

    deals = list_deals(tree.rules)[1]
    yield from ('EFG 2 R "yaniv" { "first" "second" } ""', chance(deals))
    for position in range(len(deals)):
        yield from below(0, position, [(), ()])
