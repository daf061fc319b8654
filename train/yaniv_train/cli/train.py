"""``yaniv train``: train an agent."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yaniv_env.errors import YanivError, brief, printable, require, suggest
from yaniv_train.cli import options
from yaniv_train.cli.options import option

if TYPE_CHECKING:
    from yaniv_train.run.loop import Run

ALGORITHMS = ("self-play", "maskable-ppo")


def command(
    context: typer.Context,
    minutes: Annotated[float | None, option("--minutes", "X", "Stop after this long [2].")] = None,
    steps: Annotated[int | None, option("--steps", "N", "Stop after this many decisions.")] = None,
    rules: Annotated[
        list[str] | None, option("--rules", "NAME|FILE", "A game [yaniv]. May be repeated.")
    ] = None,
    players: Annotated[
        list[int] | None, option("--players", "N", "A table size. May be repeated.")
    ] = None,
    settings: options.Settings = None,
    episode: Annotated[
        str | None, option("--episode", "KIND", "hand, match (for the score) or both [hand].")
    ] = None,
    algo: Annotated[
        str, option("--algo", "NAME", "self-play, or Stable-Baselines3's maskable-ppo.")
    ] = "self-play",
    network: options.Network = None,
    opponents: Annotated[
        list[str] | None, option("--opponent", "AGENT", "Train against it too. May be repeated.")
    ] = None,
    baseline: Annotated[
        str | None, option("--baseline", "AGENT", "The opponent for live results [greedy].")
    ] = None,
    exploitability: Annotated[
        str | None,
        option("--exploitability", "WHEN", "Measure it exactly: on, off, or auto if quick [auto]."),
    ] = None,
    init: Annotated[
        str | None, option("--init", "WEIGHTS", "Start from a run, a weights file or champion.")
    ] = None,
    config: Annotated[
        Path | None, option("--config", "FILE", "Settings as TOML. Flags win over it.")
    ] = None,
    snapshots: Annotated[
        int | None, option("--snapshots", "N", "Copies of the weights to keep, for compare [0].")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")
    ] = False,
    device: Annotated[str | None, option("--device", "NAME", "cpu, cuda or auto [cpu].")] = None,
    seed: Annotated[int | None, option("--seed", "N", "Decides the whole run [0].")] = None,
    workers: Annotated[
        int | None, option("--workers", "N", "Threads to play and learn on.")
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Train an agent. Its run folder then names it, wherever an agent is asked for.

    Ctrl-C stops cleanly, and --resume goes on. docs/training.md lists every setting.

    \b
    Examples:
      yaniv train --minutes 2 --out runs/mine
      yaniv train --rules dhumbal --players 4 --steps 5000000
      yaniv train --network py:my_nets:Net --snapshots 10
      yaniv train --out runs/mine --resume
    """
    if (algo := algo.strip().lower().replace("_", "-")) not in ALGORITHMS:
        raise YanivError(f"there is no algorithm {brief(algo)}: {suggest(algo, ALGORITHMS)}")
    if resume and (out is None or overwrite or algo != "self-play"):
        raise YanivError(
            "--resume takes the folder of a self-play run as --out, and no --overwrite"
        )
    if algo != "self-play" and (own := options.given(network=network, snapshots=snapshots)):
        raise YanivError(f"--{next(iter(own))} is for self-play: leave it out, or leave out --algo")
    require("train", "training", "torch", "safetensors", "tensorboard")
    given = options.given(
        minutes=minutes,
        steps=steps,
        rules=rules or None,
        players=players or None,
        set=options.overrides(settings) or None,
        episode=episode,
        opponents=opponents or None,
        baseline=baseline,
        exploitability=exploitability,
        init=init,
        device=device,
        seed=seed,
        workers=workers,
        snapshots=snapshots,
    )
    import yaniv_train

    if resume and out is not None:
        from_file = {} if config is None else yaniv_train.TrainConfig.read(config, given)
        run = yaniv_train.resume(out, network=network, **from_file | given)
    else:
        kind: Any = yaniv_train.TrainConfig if algo == "self-play" else yaniv_train.MaskableConfig
        trainer: Any = yaniv_train.train if algo == "self-play" else yaniv_train.train_maskable
        chosen = kind(**given) if config is None else kind.load(config, **given)
        own = options.given(network=network)
        run = trainer(chosen, out, overwrite=overwrite, command=context.obj, **own)
    _report(run, network, as_json, can_resume=algo == "self-play")


def _report(run: "Run", network: str | None, as_json: bool, can_resume: bool) -> None:
    from yaniv_train.run.processes import is_leader

    if not is_leader():
        return
    spec = f"{run.folder}:network={network}" if network else str(run.folder)
    if as_json:
        options.print_json(vars(run) | {"folder": str(run.folder), "network": network})
    else:
        verb = "Trained" if run.finished else "Stopped after"
        agent = printable(shlex.quote(spec))
        print(f"{verb} {run.steps:,} steps in {run.seconds:,.0f} s. The agent is {agent}")
    if run.signal is not None:
        if can_resume:
            flags = [
                "--out",
                str(run.folder),
                "--resume",
                *(["--network", network] if network else []),
            ]
            typer.echo(printable(f"To go on: yaniv train {shlex.join(flags)}"), err=True)
        raise typer.Exit(128 + run.signal)
