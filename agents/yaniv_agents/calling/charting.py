"""Making a call chart, and confirming it on fresh deals."""

import numpy as np

from yaniv_agents.calling.chart_result import CallChart, ChartCell, Confirmation, FixedThreshold
from yaniv_agents.calling.choices import HAND_OBJECTIVES, Numbers, objective_named
from yaniv_agents.calling.fitting import Fit, Sample, fixed_chart, improve
from yaniv_agents.calling.study import Job, Opponents, identity
from yaniv_agents.chart.file import CHART_FILE
from yaniv_agents.chart.policy import BY_THRESHOLD, CALL_NOW, Chart
from yaniv_agents.chart.situations import FEWEST, KNOWN, MOMENTS
from yaniv_agents.jobs.parts import whole_deals
from yaniv_agents.jobs.runner import OnProgress, Output, Runner
from yaniv_agents.reports.report import REPORT_FILES
from yaniv_agents.stats.intervals import Tally
from yaniv_env.errors import whole_number
from yaniv_env.io.files import PathLike, write_bytes
from yaniv_env.rules import RulesLike, resolve_rules
from yaniv_env.specs import AgentSpec

PICTURE_FILE = "chart.png"
DEFAULT_HANDS = 300_000
MAX_HANDS = 5_000_000
MAX_ITERATIONS = 100
MAX_ENDINGS = 12_000_000
"""A sample is held in memory, so it stops early once it has this many chances and hands."""

_PICTURE_DPI = 144


def call_chart(
    agent: AgentSpec = "greedy",
    opponents: Opponents = None,
    *,
    rules: RulesLike = "yaniv",
    players: int | None = None,
    thresholds: Numbers | None = None,
    objective: str = "margin",
    hands: int = DEFAULT_HANDS,
    iterations: int = 8,
    confirm: bool = True,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress | None = None,
) -> CallChart:
    """Work out when ``agent`` should call, by what it can see.

    Args:
        thresholds: The highest total of each row of the chart, and the fixed thresholds that it is
            compared with.
        objective: ``"margin"``, ``"points"`` or ``"hands_won"``.
        hands: Hands to make the chart from.
        iterations: The most passes over those hands.
        confirm: Compare the chart with the best fixed threshold on a third as many fresh hands.

    The other arguments are as in ``sweep_thresholds``, with one table size.

    >>> study = call_chart("greedy", players=4, hands=2000)
    >>> sorted(set(study.to_frame()["move"]))
    ['call', 'play on']
    """
    measure = objective_named(objective, HAND_OBJECTIVES)
    hands = whole_number("hands", hands, 1, MAX_HANDS)
    iterations = whole_number("iterations", iterations, 1, MAX_ITERATIONS)
    rules = resolve_rules(rules) if players is None else resolve_rules(rules, players=players)
    runner = Runner(workers, scheduler, progress)
    job = Job(agent, opponents, rules, thresholds, measure, seed)
    with runner:
        if out is not None:
            files = [*REPORT_FILES, CHART_FILE, PICTURE_FILE]
            output = runner.keep_in(out, identity([job], {"chart hands": hands}), files, overwrite)
        sample = _sample(job, hands, runner, fresh=False)
        fit = improve(sample, fixed_chart(sample, job.thresholds), iterations)
        fresh = _sample(job, sample.hands // 3, runner, fresh=True) if confirm else None
        result = _result(job, sample, fit, fresh)
        if out is not None:
            _save(result, output)
    return result


def _result(job: Job, sample: Sample, fit: Fit, fresh: Sample | None) -> CallChart:
    return CallChart(
        **job.setting(),
        rules=job.rules,
        hands=sample.hands,
        threshold=fit.chart.threshold,
        passes=fit.passes,
        settled=fit.settled,
        fresh=None if fresh is None else _confirm(fresh, fit.chart),
        fixed=[_fixed(sample, threshold) for threshold in job.thresholds],
        rounds=list(fit.chart.grid.rounds),
        cells=_cells(fit),
    )


def _save(result: CallChart, output: Output) -> None:
    from yaniv_agents.reports.page import png

    write_bytes(output.path / PICTURE_FILE, png(result.plot(), _PICTURE_DPI), overwrite=True)
    result.save(output.path / CHART_FILE, overwrite=True)
    output.finish(result.result_files())


def _sample(job: Job, hands: int, runner: Runner, *, fresh: bool) -> Sample:
    players = job.rules.players
    parts = job.parts("chart", 0, whole_deals(hands, players), fresh=fresh)
    pieces, count = [], 0
    for part, arrays in zip(parts, runner.run(job, parts), strict=True):
        pieces.append(arrays["endings"].copy())
        pieces[-1]["table"] += part.start * players
        if (count := count + len(pieces[-1])) >= MAX_ENDINGS:
            break
    return Sample(np.concatenate(pieces), players, job.objective)


def _fixed(sample: Sample, threshold: int) -> FixedThreshold:
    tally = Tally.of(sample.scores(sample.endings["total"] <= threshold), sample.rotations)
    return FixedThreshold(threshold=threshold, result=sample.objective.estimate(tally))


def _confirm(sample: Sample, chart: Chart) -> Confirmation:
    objective, per = sample.objective, sample.rotations
    charted = sample.scores(chart.calls(sample.endings))
    fixed = sample.scores(sample.endings["total"] <= chart.threshold)
    return Confirmation(
        hands=sample.hands,
        chart=objective.estimate(Tally.of(charted, per)),
        threshold=objective.estimate(Tally.of(fixed, per)),
        gain=objective.difference(Tally.of(objective.sign * (charted - fixed), per)),
    )


def _cells(fit: Fit) -> list[ChartCell]:
    grid, cells = fit.chart.grid, []
    for number, cell in fit.cells.items():
        moment, known, row, stage, fewest = np.unravel_index(number, grid.shape)
        thin = cell.move == BY_THRESHOLD
        calls = grid.totals[row] <= fit.chart.threshold if thin else cell.move == CALL_NOW
        cells.append(
            ChartCell(
                moment=MOMENTS[moment],
                known=KNOWN[known],
                total=grid.total_labels[row],
                rounds=grid.round_labels[stage],
                fewest_cards=FEWEST[fewest],
                move="call" if calls else "play on",
                thin=thin,
                **vars(cell),
            )
        )
    return cells
