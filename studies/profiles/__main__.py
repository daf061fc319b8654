"""The figures of docs/methods/profile.md: ``python -m studies.profiles``."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast

import numpy as np
import typer
from scipy.stats import t as student

from studies.profiles.games import records, true_habits
from studies.profiles.held_out import HELD_OUT
from studies.profiles.planted import PLANTED, Planted
from studies.profiles.protocol import OBSERVER, RULES, SEED, SIZES
from studies.profiles.scoring import Pool, yardsticks
from yaniv_agents import Estimate, interval, play, with_calls
from yaniv_agents.calls.guide_file import published_guide
from yaniv_agents.calls.profile import FEATURES, Profile
from yaniv_agents.calls.reply import Line
from yaniv_agents.experiment.runner import Runner
from yaniv_agents.profiles import Habit, PlayerProfile, profile_player
from yaniv_agents.profiles.caution import cautious_opponent
from yaniv_agents.profiles.fitting import fit_styles
from yaniv_agents.profiles.profiling import DEFAULT_HANDS
from yaniv_agents.profiles.replying import fit_lines
from yaniv_agents.profiles.sampling import Chances, Sampler
from yaniv_agents.reports.tables import TextTable
from yaniv_env.arrays import Float64Array
from yaniv_env.engine.rulebook import Episode
from yaniv_env.seeds import derive_seed
from yaniv_env.specs import AgentSpec

YARDSTICK_HANDS, TEST_HANDS, HABIT_HANDS, REAL_MATCHES = 80_000, 40_000, 4000, 500
_HANDS_A_MATCH = 20
_FEWEST_TRUE_CASES = 50
"""A habit with fewer cases in the large sample has no true value to compare with."""


@dataclass(frozen=True)
class Trial:
    """The settings of one trial, which are the options of ``main``."""

    episode: Episode
    repeats: int
    scale: float
    seed: int
    workers: int | None
    confirm: bool = False

    def scaled(self, count: int) -> int:
        """Return a sample size at this trial's scale."""
        return max(round(count * self.scale), 2)

    def chances(self, opponent: AgentSpec, sample: str, hands: int) -> Chances:
        """Play about this many hands, in which the observer follows the general advice."""
        sampler = Sampler(OBSERVER, None, published_guide(RULES), RULES, self.episode, self.seed)
        games = self.scaled(hands if self.episode == "hand" else hands // _HANDS_A_MATCH)
        with Runner(self.workers) as runner:
            return sampler.play(runner, sample, {sample: (opponent, games)})[sample]


@dataclass(frozen=True)
class Confirmation:
    """A profile from the largest records of the first repeat, made with every default.

    Attributes:
        stated: The gain that its page states, or 0 if its reply is the general advice.
        seconds: The CPU time that it took in this process.
        wins: In matches that were played out, its reply less the general advice.
    """

    stated: float
    seconds: float
    wins: Float64Array | None


@dataclass(frozen=True)
class Findings:
    """How the profiles of one opponent did. Gains are ``(games,)``, on the same test games.

    Attributes:
        planted: The opponent.
        yardsticks: The gains of the best reply, chart and threshold for the true opponent.
        unseen: The gains of the reply to the population of styles, which saw no records.
        replies: For each size of the records, the gains of each repeat's reply.
        covered: For each size, whether each habit's interval held the true value.
        confirmation: The further checks of one profile, if the trial asks for them.
    """

    planted: Planted
    yardsticks: dict[str, Float64Array]
    unseen: Float64Array
    replies: dict[int, list[Float64Array]]
    covered: dict[int, list[bool]]
    confirmation: Confirmation | None

    @property
    def best(self) -> Float64Array:
        """The gains of the best of the ``yardsticks``."""
        return max(self.yardsticks.values(), key=np.sum)

    @property
    def worst(self) -> Float64Array:
        """The gains of the worst single reply from records, apart from the general advice."""
        every = [gains for repeats in self.replies.values() for gains in repeats]
        return min([gains for gains in every if gains.any()] or every, key=np.sum)


def reply_to_population(trial: Trial) -> list[Line]:
    """Fit a reply to the prior, with the middle built-in agent's card play."""
    no_rows = np.zeros(0, np.bool_)
    styles = fit_styles(
        dict.fromkeys(FEATURES, no_rows), no_rows, np.zeros(0, np.int64), RULES, trial.seed
    )
    anyone = cautious_opponent(
        Profile("anyone", RULES, 0, "lookahead", styles), published_guide(RULES)
    )
    return fit_lines(trial.chances(anyone, "population", DEFAULT_HANDS))


def judge(planted: Planted, trial: Trial, unseen: list[Line]) -> Findings:
    """Profile one opponent from records of each size, and score the replies against the truth."""
    episode = trial.episode
    fit = Pool(trial.chances(planted.spec, f"yardstick for {planted.name}", YARDSTICK_HANDS))
    test = Pool(trial.chances(planted.spec, f"test of {planted.name}", TEST_HANDS))
    truth = true_habits(planted, episode, trial.scaled(HABIT_HANDS), trial.seed)
    replies: dict[int, list[Float64Array]] = {size: [] for size in SIZES}
    covered: dict[int, list[bool]] = {size: [] for size in SIZES}
    confirmation = None
    for size in SIZES:
        for repeat in range(trial.repeats):
            seed = derive_seed(trial.seed, f"{planted.name}, repeat {repeat}")
            games = records(planted, episode, size, seed)
            confirm = trial.confirm and (size, repeat) == (SIZES[-1], 0)
            start = time.process_time()
            result = profile_player(
                games,
                player=planted.name,
                hands=trial.scaled(DEFAULT_HANDS),
                confirm=confirm,
                seed=seed,
                workers=trial.workers,
            )
            seconds = time.process_time() - start
            replies[size].append(test.gains(test.calls(result.as_rule().lines)))
            covered[size] += _holds_truth(result.habits, truth)
            if confirm:
                wins = _wins(planted, result, trial) if episode == "match" else None
                confirmation = Confirmation(result.gain.mean if result.gain else 0, seconds, wins)
    best, no_records = yardsticks(fit, test), test.gains(test.calls(unseen))
    return Findings(planted, best, no_records, replies, covered, confirmation)


def _holds_truth(habits: Sequence[Habit], truth: Sequence[Habit]) -> list[bool]:
    return [
        habit.rate.low <= true.rate.mean <= habit.rate.high
        for habit, true in zip(habits, truth, strict=True)
        # An interval that is all of 0 to 1 proves nothing.
        if habit.rate.high - habit.rate.low < 1 and true.cases >= _FEWEST_TRUE_CASES
    ]


def _wins(planted: Planted, result: PlayerProfile, trial: Trial) -> Float64Array:
    settings: dict[str, Any] = {"seed": trial.seed, "workers": trial.workers, "progress": False}
    settings |= {"names": ["own"], "seating": "alternate", "sample": f"wins, {planted.name}"}
    reply, advice = (
        play(
            with_calls(OBSERVER, rule), planted.spec, matches=trial.scaled(REAL_MATCHES), **settings
        )
        .query("agent == 'own'")
        .won.to_numpy(float)
        for rule in (result.as_rule(), published_guide(RULES))
    )
    return np.asarray(reply - advice)


def summed(gains: Sequence[Sequence[Float64Array]]) -> Estimate:
    """Sum the opponents' mean gains. The interval allows for the test games and for the records.

    Args:
        gains: For each opponent and each repeat, the gain in each test game.
    """
    tables = [np.array(each) for each in gains]
    repeats = len(tables[0])
    variance = sum(table.mean(axis=0).var(ddof=1) / table.shape[1] for table in tables)
    quantile = student.ppf(0.975, len(tables) * (repeats - 1) or math.inf)
    if repeats > 1:
        variance += sum(table.mean(axis=1).var(ddof=1) / repeats for table in tables)
    mean, half_width = sum(table.mean() for table in tables), quantile * math.sqrt(variance)
    return Estimate(float(mean), float(mean - half_width), float(mean + half_width))


def share(gains: Sequence[Sequence[Float64Array]], best: Sequence[Float64Array]) -> Estimate:
    """Divide the summed gains by the yardsticks', with an interval by the delta method."""
    most = sum(float(each.mean()) for each in best)
    ratio = summed(gains).mean / most
    residuals = [[one - ratio * top for one in each] for each, top in zip(gains, best, strict=True)]
    half_width = summed(residuals).half_width / most
    return Estimate(ratio, ratio - half_width, ratio + half_width)


def report(found: Sequence[Findings], trial: Trial) -> str:
    """Write the findings of one trial as Markdown."""
    factor, digits = (1, 2) if trial.episode == "hand" else (100, 1)

    def number(value: float | np.floating[Any]) -> str:
        return f"{factor * value:+.{digits}f}"

    def estimate(value: Estimate) -> str:
        return f"{number(value.mean)} ±{number(value.half_width)[1:]}"

    def on_test_games(gains: Sequence[Float64Array]) -> str:
        return estimate(summed([[np.mean(gains, axis=0)]]))

    by_opponent = [
        [
            each.planted.name,
            *(on_test_games([gains]) for gains in each.yardsticks.values()),
            *(on_test_games(each.replies[size]) for size in SIZES),
            on_test_games([each.worst]),
        ]
        for each in found
    ]
    best = [each.best for each in found]
    totals = [["the true opponent", estimate(summed([[each] for each in best])), "100%", "", ""]]
    unseen = [[each.unseen] for each in found]
    totals.append(["no records", estimate(summed(unseen)), f"{share(unseen, best):.0%}", "", ""])
    for size in SIZES:
        gains = [each.replies[size] for each in found]
        covered = [flag for each in found for flag in each.covered[size]]
        opponents = [each.planted.name for each in found for _ in each.covered[size]]
        coverage = f"{interval(covered, opponents):.1%}", f"{len(covered):,}"
        totals.append(
            [f"{size} hands", estimate(summed(gains)), f"{share(gains, best):.0%}", *coverage]
        )
    headings = ["opponent", "best reply", "best chart", "best threshold"]
    headings += [*(f"from {size} hands" for size in SIZES), "worst reply"]
    paragraphs = [
        TextTable(headings, by_opponent).markdown(),
        TextTable(
            ["reply to", "summed gain", "share", "habits covered", "intervals"], totals
        ).markdown(),
    ]
    if checks := [each.confirmation for each in found if each.confirmation]:
        seconds = [check.seconds for check in checks]
        real = estimate(summed([each.replies[SIZES[-1]][:1] for each in found]))
        paragraphs += [
            f"A profile with its reply took {min(seconds):.0f} to {max(seconds):.0f} CPU-seconds.",
            f"The pages state gains of {number(sum(check.stated for check in checks))} in all, "
            f"and their replies gain {real} against the true opponents.",
        ]
        if wins := [[check.wins] for check in checks if check.wins is not None]:
            paragraphs.append(
                f"They won {estimate(summed(wins))} percentage points more of the matches that "
                "were played out."
            )
    return "\n\n".join(paragraphs)


def main(
    episode: Annotated[
        list[str] | None, typer.Option(help="match or hand; both by default.")
    ] = None,
    opponent: Annotated[list[str] | None, typer.Option(help="Judge only these opponents.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Sets of records of each size.")] = 4,
    scale: Annotated[float, typer.Option(min=0, help="Multiplies the simulated samples.")] = 1,
    confirm: Annotated[
        bool, typer.Option(help="Also check the gains that the pages state, and time a profile.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = SEED,
    workers: Annotated[int, typer.Option(min=1, help="The times count only the first.")] = 1,
) -> None:
    """Profile the scripted opponents, and print how good the replies and the intervals are."""
    for name in episode or ["match", "hand"]:
        trial = Trial(cast(Episode, name), repeats, scale, seed, workers, confirm)
        unseen = reply_to_population(trial)
        for heading, group in (("planted", PLANTED), ("held out", HELD_OUT)):
            found = []
            for planted in group:
                if planted.name in (opponent or [planted.name]):
                    print(f"{name}: {planted.name}", file=sys.stderr, flush=True)
                    found.append(judge(planted, trial, unseen))
            if found:
                print(f"## {name}, {heading}\n\n{report(found, trial)}\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
