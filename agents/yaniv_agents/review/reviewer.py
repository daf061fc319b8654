"""Reviewing games: loading their records, and judging their decisions on the workers."""

import itertools
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from yaniv_agents.advice.shared_network import shared_network
from yaniv_agents.equity import MatchEquity
from yaniv_agents.equity.race import UNKNOWN
from yaniv_agents.experiment.runner import ProgressLike, Runner
from yaniv_agents.review.decisions import Decision, decisions_in, stack_decisions
from yaniv_agents.review.judge import Finding, Judge
from yaniv_agents.review.result import Review, ReviewedGame, page_paths
from yaniv_agents.review.verdicts import Verdict
from yaniv_env.errors import YanivError, brief, whole_number
from yaniv_env.io.files import PathLike
from yaniv_env.provenance import versions
from yaniv_env.record import GameRecord
from yaniv_env.record.lines import EndLine, ResultLine, TurnLine
from yaniv_env.record.loading import RecordsLike, load_records
from yaniv_env.record.replay import Replay
from yaniv_env.rules import stays_in

WORLDS = 256
FEWEST_WORLDS, MOST_WORLDS = 32, 16_384
_WORLDS_PER_PART = 24 * WORLDS


def review_games(
    *records: RecordsLike,
    seat: int | None = None,
    hands: Collection[int] | None = None,
    worlds: int = WORLDS,
    seed: int = 0,
    workers: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: ProgressLike = None,
) -> Review:
    """Judge the turns of recorded games.

    Args:
        *records: The games, as ``GameRecord`` objects, ``.jsonl`` files, folders of them, or a
            mapping from names to records.
        seat: Judge only this seat, and let the pages hold only what it saw.
        hands: Judge only these hands of each game, counted from 1. By default all are judged. With
            an empty collection none is, and the pages are plain replays.
        worlds: The number of worlds, or samples of the hidden cards, in which each loss is
            measured. It is from 32 to 16,384, and the time taken grows in proportion.
        seed: Decides those worlds.
        workers: Processes to use; by default one a core, if the work is long enough to gain.
        out: An HTML file for the review.
        overwrite: Let ``out`` replace an earlier one.
        progress: True for a progress bar, or a function to call with the number of turns judged
            so far and the number in all.

    Returns:
        The verdicts, with each player's losses.

    Raises:
        YanivError: An argument is out of range, a record is invalid, or ``out`` cannot be written.
            All of that is checked before any turn is judged.
    """
    worlds = whole_number("worlds", worlds, FEWEST_WORLDS, MOST_WORLDS)
    job = _JudgingJob(worlds, whole_number("seed", seed, 0))
    if hands is not None and (isinstance(hands, str) or not isinstance(hands, Collection)):
        raise YanivError(f"hands is a collection of numbers, such as [3, 4], not {brief(hands)}")
    named = load_records(records)
    for record in named.values():
        record.check_seat(seat)
    if out is not None:
        page_paths(out, list(named), overwrite)
    turns: dict[str, list[Verdict]] = {name: [] for name in named}
    if hands is None or len(hands) > 0:
        runner = Runner(workers, progress=progress, size_of=len, unit="turns")
        for verdict in _judge_games(named, seat, hands, job, runner):
            turns[verdict.game].append(verdict)
    software = versions()
    games = [
        ReviewedGame(name, record, seat, turns[name], _win_chances(record), hands, software)
        for name, record in named.items()
    ]
    review = Review(games, worlds, job.seed)
    if out is not None:
        review.save(out, overwrite)
    return review


@dataclass(frozen=True)
class _JudgingJob:
    """Judges some decisions of one hand."""

    worlds: int
    seed: int

    def __call__(self, decisions: Sequence[Decision]) -> list[Finding]:
        view, mask = stack_decisions(decisions)
        with warnings.catch_warnings(action="ignore"):  # The main process has shown them.
            network = shared_network(view.rules)
        judge = Judge(network, view, mask, self.worlds, self.seed)
        return judge.findings([decision.played for decision in decisions])


def _judge_games(
    records: dict[str, GameRecord],
    seat: int | None,
    hands: Collection[int] | None,
    job: _JudgingJob,
    runner: Runner,
) -> Iterator[Verdict]:
    parts = [
        (name, part)
        for name, record in records.items()
        for part in _split_into_parts(decisions_in(record, seat, hands), job.worlds)
    ]
    if hands is not None and not parts:
        raise YanivError("there is no turn to judge in those hands: they are counted from 1")
    for record in records.values():
        shared_network(record.rules)  # Show any warning about the rules once, before the work.
    with runner:
        results = runner.run(job, [part for _, part in parts])
        for (name, part), findings in zip(parts, results, strict=True):
            for decision, finding in zip(part, findings, strict=True):
                yield verdict_of(name, records[name].players, decision, finding)


def _split_into_parts(decisions: Sequence[Decision], worlds: int) -> Iterator[Sequence[Decision]]:
    """No part spans two hands, so a hand's verdicts do not depend on which others are judged."""
    size = max(_WORLDS_PER_PART // worlds, 1)
    for _, group in itertools.groupby(decisions, lambda each: each.view.hand_number[0]):
        hand = list(group)
        for start in range(0, len(hand), size):
            yield hand[start : start + size]


def verdict_of(game: str, players: list[str], decision: Decision, finding: Finding) -> Verdict:
    """Put the judge's finding into words and numbers that can be saved.

    Args:
        game: The game's name.
        players: The names by seat.
        decision: What was judged.
        finding: What the judge made of it.
    """
    view = decision.view
    return Verdict(
        game=game,
        event=decision.event,
        hand_number=int(view.hand_number[0]),
        turn=int(view.turn[0]),
        seat=int(view.seat[0]),
        player=players[view.seat[0]],
        played=decision.describe(decision.played),
        best=decision.describe(finding.best),
        loss=finding.loss,
        asaf_risk=finding.asaf_risk,
        call=finding.call,
        forced=finding.forced,
        end_call=bool(view.end_call[0]),
    )


def _win_chances(record: GameRecord) -> dict[int, list[float]]:
    """Compute ``ReviewedGame.chances``. They use only public facts: scores and starters."""
    if record.episode != "match":
        return {}
    lines, replay = record.lines, Replay(record.header)
    replay.add(lines[0])
    scores = {0: replay.engine.scores()[0].tolist()}
    starters = [int(replay.engine.to_move[0])]
    for event, line in enumerate(lines):
        if isinstance(line, ResultLine):
            scores[event] = line.scores
            # The next hand's first turn follows its deal, unless the record ends here.
            following = lines[event : event + 3]
            movers = (each.seat for each in following if isinstance(each, TurnLine))
            starters.append(next(movers, UNKNOWN))
    # Whoever went out in an earlier hand stays behind, even if everyone else goes out in this one.
    totals = np.array(list(scores.values()))
    was_out = ~stays_in(record.rules, np.vstack([totals[:1], totals[:-1]]))
    places = was_out * record.rules.players
    if isinstance(end := lines[-1], EndLine) and record.finished:
        places[-1] = end.places or record.events()[-1]["places"]  # type: ignore[typeddict-item]
    played = int(replay.engine.view().hand_number[0]) + np.arange(len(scores))
    wins = MatchEquity.load().wins(record.rules, list(scores.values()), starters, places, played)
    return dict(zip(scores, wins.round(4).tolist(), strict=True))
