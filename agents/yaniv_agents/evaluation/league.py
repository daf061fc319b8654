"""The arena: agents meet on the same deals with the seats rotated."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from yaniv_agents.evaluation.contest import Contest
from yaniv_agents.evaluation.games import first_games
from yaniv_agents.evaluation.plan import Part, Plan, Schedule
from yaniv_agents.evaluation.result import JSON_FILE, ArenaResult
from yaniv_agents.evaluation.summary import summarise
from yaniv_agents.evaluation.sums import PartPlayer
from yaniv_agents.jobs.budget import Budget
from yaniv_agents.jobs.output import Output, run_parts
from yaniv_agents.jobs.play import play
from yaniv_agents.jobs.progress import OnProgress
from yaniv_agents.jobs.roster import Roster
from yaniv_agents.jobs.workers import Workers
from yaniv_agents.reports.formats import csv_text, json_text, versions
from yaniv_env.engine.arguments import one_of
from yaniv_env.engine.rulebook import Episode
from yaniv_env.errors import YanivError, whole_number
from yaniv_env.io.files import PathLike
from yaniv_env.rules import Rules, RulesLike, resolve_rules
from yaniv_env.seeds import table_seeds
from yaniv_env.specs import AgentSpec

MAX_AGENTS = 32
MAX_RECORDS = 1000
CSV_FILE, REPORT_FILE, GAMES_FOLDER = "results.csv", "report.html", "games"

_PROBE_HANDS = 256


def arena(
    *agents: AgentSpec,
    rules: RulesLike = "yaniv",
    hands: int | None = None,
    matches: int | None = None,
    precision: float | None = None,
    schedule: Schedule | None = None,
    names: Sequence[str] = (),
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    records: int = 0,
    overwrite: bool = False,
    progress: OnProgress | None = None,
) -> ArenaResult:
    """Compare two or more agents. The result does not depend on where the work is done.

    Args:
        agents: Agent specs. The result's own figures are the first one's.
        rules: ``Rules``, a preset's name or a rules file.
        hands: Single hands for each pairing, or in all at mixed tables; 20,000 by default. Each
            rotation of a deal counts, and the number is rounded up to whole deals.
        matches: Whole matches instead, counted in the same way.
        precision: Play until every interval of the cross-table is at most this far either way.
            ``hands`` or ``matches`` is then a ceiling.
        schedule: ``"gauntlet"``, the first agent against each other one; ``"league"``, every
            pairing; or ``"mixed"`` tables. By default a gauntlet for two agents, and otherwise a
            league at two-player tables and mixed at larger ones.
        names: What to call the agents, in order; by default their specs.
        seed: Decides every deal and random choice.
        workers: Processes to use; by default one a core, if the run is long enough to gain.
        scheduler: The address of a Dask scheduler, in place of ``workers``.
        out: A folder for the JSON, the CSV and the report. An interrupted run resumes from it.
        records: How many games of each pairing to save in ``out``.
        overwrite: Let ``out`` replace an earlier result.
        progress: Called with the games played and the games planned so far.

    >>> arena("greedy", "random", hands=200).margin.low > 10
    True
    """
    if hands is not None and matches is not None:
        raise YanivError("give a number of hands or a number of matches, not both")
    if whole_number("records", records, 0, MAX_RECORDS) and out is None:
        raise YanivError("game records need a folder: give --out, or out= in Python")
    episode: Episode = "hand" if matches is None else "match"
    plan = _plan(agents, resolve_rules(rules), episode, schedule, whole_number("seed", seed, 0))
    budget = Budget.of(plan, hands if matches is None else matches, precision)
    pool = Workers(workers, scheduler)
    player = PartPlayer(plan, Roster(agents, plan.rules, plan.seed, names))
    with pool:
        output = None if out is None else _open(out, player, budget, records, overwrite)
        contests, parts = _play_rounds(player, budget, pool, output, progress)
    result = summarise(plan, player.roster, contests, budget.precision)
    if output is not None:
        _save_games(output, player, parts, records)
        output.finish(
            {
                JSON_FILE: json_text(result.to_json()),
                CSV_FILE: csv_text(result.rows()),
                REPORT_FILE: result.to_html(),
            }
        )
    return result


def _plan(
    agents: Sequence[AgentSpec], rules: Rules, episode: Episode, wanted: Schedule | None, seed: int
) -> Plan:
    if not 2 <= len(agents) <= MAX_AGENTS:
        raise YanivError(
            f"name from 2 to {MAX_AGENTS} agents, such as lookahead and greedy, not {len(agents)}"
        )
    usual = "gauntlet" if len(agents) == 2 else "league" if rules.players == 2 else "mixed"
    schedule = one_of("schedule", usual if wanted is None else wanted, Schedule)
    if schedule == "mixed" and rules.players == 2:
        raise YanivError("mixed tables need 3 or more players: add players, or play a league")
    return Plan(rules, episode, schedule, len(agents), seed)


def _play_rounds(
    player: PartPlayer,
    budget: Budget,
    pool: Workers,
    output: Output | None,
    progress: OnProgress | None,
) -> tuple[list[Contest], list[Part]]:
    """Play until no contest wants more deals. A fixed count takes one round."""
    plan = player.plan
    contests = {lineup: Contest(plan, lineup) for lineup in plan.lineups}
    played: list[Part] = []
    done = 0
    while parts := [
        part
        for lineup, contest in contests.items()
        for part in plan.parts(lineup, contest.deals, budget.target(contest))
    ]:
        planned = done + sum(part.deals for part in parts)
        for part, sums in zip(parts, run_parts(player, parts, pool, output), strict=True):
            contests[part.lineup].add(sums)
            done += part.deals
            if progress is not None:
                progress(done * plan.rules.players, planned * plan.rules.players)
        played += parts
    return list(contests.values()), played


def _open(
    out: PathLike, player: PartPlayer, budget: Budget, records: int, overwrite: bool
) -> Output:
    plan, roster = player.plan, player.roster
    identity: Mapping[str, Any] = {
        "rules": plan.rules.model_dump(),
        "seed": plan.seed,
        "schedule": plan.schedule,
        "length": {"episode": plan.episode, **dataclasses.asdict(budget)},
        "agents": [entry["spec"] for entry in roster.to_json()],
        "weights": roster.files,
        "play by the agents": [_probe(player, each, budget) for each in range(len(roster))],
        "software": versions()["yaniv-env"],
    }
    games = [f"{GAMES_FOLDER}/any.jsonl"] if records else []
    return Output(out, identity, [JSON_FILE, CSV_FILE, REPORT_FILE, *games], overwrite)


def _probe(player: PartPlayer, agent: int, budget: Budget) -> str:
    """A digest of some hands of self-play, which shows a change to code or to an object."""
    plan, roster = player.plan, player.roster
    seeds = table_seeds(plan.seed, "arena probe", min(_PROBE_HANDS, budget.deals))
    outcomes = play([roster[agent]], 0, plan.rules, seeds, names=[roster.names[agent]])
    return hashlib.sha256(outcomes.hand_totals.tobytes() + outcomes.turns.tobytes()).hexdigest()


def _save_games(output: Output, player: PartPlayer, parts: list[Part], records: int) -> None:
    folder = output.path / GAMES_FOLDER
    # Only a run that was allowed to overwrite can find an earlier one's games here.
    for pattern in ("[0-9]*v[0-9]*-[0-9]*.jsonl", "mixed-[0-9]*.jsonl"):
        for stale in folder.glob(pattern):
            stale.unlink()
    for lineup in player.plan.lineups:
        own = [part for part in parts if part.lineup == lineup]
        for name, record in first_games(player, own, records):
            record.save(folder / name)
