"""Fit a network's Asaf risk to its own best play: ``python -m yaniv_train.calibrate``.

Training teaches the risk among players who explore, and who so hold a low hand less often than
the finished agent does. The correction changes what is reported, and no move.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from yaniv_agents.jobs.play import Indices, play
from yaniv_agents.network.agent import NetworkAgent
from yaniv_agents.network.belief import summarise
from yaniv_agents.network.calibration import Calibration
from yaniv_agents.network.model import Network
from yaniv_agents.network.weights import Origin, load_weights, save_weights
from yaniv_env import Engine, Rules, YanivError
from yaniv_env.actions import CALL
from yaniv_env.io.files import check_writable
from yaniv_env.rules import resolve_rules
from yaniv_env.seeds import table_seeds
from yaniv_env.specs.protocol import Actions

_RIDGE = 50
"""The cost of the squared weights, in nats. It keeps a small sample from changing much."""


class Calls(NamedTuple):
    """One row for each chance to call."""

    trunk: Tensor
    logit: Tensor
    failed: Tensor


@torch.no_grad()
def try_calls(network: Network, games: Sequence[Rules], matches: int, seed: int) -> Calls:
    """Play that many ``matches`` of each game, and make every possible call in a copy."""
    found = []

    def watch(engine: Engine, rows: Indices, _tables: Indices, _actions: Actions) -> None:
        if len(rows := rows[engine.action_mask(rows)[:, CALL]]):
            fork = engine.fork(rows)
            summary = summarise(network, fork.view())[1]
            failed = torch.tensor(fork.step(np.full(len(fork), CALL)).asaf).float()
            found.append((summary.table, network.belief(summary).beaten, failed))

    for rules in games:
        if rules.last_round:
            raise YanivError("a call with a last round is not judged at once: name other --rules")
        seeds = table_seeds(seed, f"calibration of {rules.players}", matches)
        play([NetworkAgent(network)], 0, rules, seeds, "match", watchers=[watch])
    if not found:
        raise YanivError("nobody had a chance to call: give more --matches")
    return Calls(*map(torch.cat, zip(*found, strict=True)))


def fit(calls: Calls, game: Rules) -> Calibration:
    """Logistic regression on the trunk, for what the network's own logit leaves unexplained."""
    weights = torch.zeros(calls.trunk.shape[1] + 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        logit = calls.logit + calls.trunk @ weights[1:] + weights[0]
        surprise = binary_cross_entropy_with_logits(logit, calls.failed)
        total = surprise + _RIDGE * weights.square().sum() / len(logit)
        (weights.grad,) = torch.autograd.grad(total, weights)
        return total.detach()

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    bias, *rest = weights.tolist()
    return Calibration(game=game, weights=rest, bias=bias)


def main(
    weights: Annotated[Path, typer.Argument(help="A self-play run, or its weights file.")],
    out: Annotated[Path, typer.Option(help="The weights file to write.")],
    rules: Annotated[str, typer.Option(help="A preset or a rules file.")] = "yaniv",
    players: Annotated[list[int] | None, typer.Option(help="Table sizes [3, 5 and 8].")] = None,
    matches: Annotated[int, typer.Option(min=1, help="At each of them.")] = 1000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    overwrite: bool = False,
) -> None:
    """Correct the Asaf risk that a network reports in one game."""
    torch.set_num_threads(1)
    began, sizes = time.process_time(), players or [3, 5, 8]
    try:
        check_writable(out, overwrite)
        games = [resolve_rules(rules, players=size) for size in sizes]
        network, header = load_weights(weights)
        calls = try_calls(network, games, matches, seed)
        calibration, steps = fit(calls, games[0]), len(calls.failed)
        flags = [f"--rules {rules}", *(f"--players {n}" for n in sizes), f"--matches {matches}"]
        command = " ".join([f"python -m yaniv_train.calibrate {weights}", *flags])
        seconds = round(time.process_time() - began, 1)
        run = Origin(command=command, seed=seed, steps=steps, cpu_seconds=seconds)
        changes = {"calibration": calibration, "runs": [*header.runs, run]}
        save_weights(out, network, header.model_copy(update=changes))
    except YanivError as error:
        raise typer.BadParameter(str(error)) from None
    print(f"wrote {out} after {steps:,} chances to call and {seconds:.0f} CPU-seconds")


if __name__ == "__main__":
    typer.run(main)
