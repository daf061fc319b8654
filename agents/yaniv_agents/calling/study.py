"""What a sweep and a chart have in common: the job that workers play, and the head of a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from yaniv_agents.calling.choices import HAND_OBJECTIVES, MEASURES, Numbers, chosen_thresholds
from yaniv_agents.calling.endings import STUDIED, by_deal, find_endings, first_endings
from yaniv_agents.chart.policy import Caller
from yaniv_agents.jobs.parts import Arrays, Part, in_every_rotation
from yaniv_agents.jobs.play import Indices, play, win_shares
from yaniv_agents.jobs.roster import Roster, describe, fingerprint
from yaniv_agents.reports.measures import Measure
from yaniv_agents.reports.report import Report
from yaniv_agents.stats.intervals import Floats, Tally
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.state import Records
from yaniv_env.errors import YanivError, printable, whole_number
from yaniv_env.io.formats import versions
from yaniv_env.rules import Rules
from yaniv_env.specs import AgentSpec
from yaniv_env.specs.protocol import Agent
from yaniv_env.specs.threshold import Threshold

Kind = Literal["hands", "matches", "cross_table", "chart"]
Opponents = AgentSpec | Sequence[AgentSpec] | None
"""One agent for all the other seats, several that share them, or None for the agent itself."""

MAX_OPPONENTS = 32
_TABLES_IN_A_PART = {"hands": 4096, "matches": 2048, "cross_table": 2048, "chart": 4096}
_PROBE_DEALS = 32
_NEVER = -1


@dataclass(frozen=True)
class StudyPart(Part):
    """``fresh`` deals are kept for confirming what the others have picked."""

    kind: Kind
    players: int
    fresh: bool


class Job:
    """One agent among its opponents at one table size. Calling it plays a part."""

    def __init__(
        self,
        agent: AgentSpec,
        opponents: Opponents,
        rules: Rules,
        thresholds: Numbers | None,
        objective: Measure,
        seed: int,
    ) -> None:
        others = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        specs: list[Any] = [agent, *([agent] if others in ([], [None]) else others)]
        if len(specs) > 1 + MAX_OPPONENTS:
            raise YanivError(f"name at most {MAX_OPPONENTS} opponents, not {len(others)}")
        self.rules = rules
        self.thresholds = chosen_thresholds(thresholds, rules)
        self.objective = objective
        self.seed = whole_number("seed", seed, 0)
        self.roster = Roster(specs, rules, self.seed)
        self.names = [describe(spec) for spec in specs]

    @property
    def cross_figure(self) -> Measure:
        """What the cross-table shows. An equilibrium needs one's gain to be the other's loss."""
        return self.objective if self.objective.name == "hands_won" else MEASURES["margin"]

    def setting(self) -> dict[str, Any]:
        """What every result says about how it came about."""
        return {
            "agent": self.names[0],
            "opponents": self.names[1:],
            "files": self.roster.files,
            "objective": self.objective.name,
            "seed": self.seed,
            "versions": versions(),
        }

    def parts(self, kind: Kind, start: int, stop: int, *, fresh: bool = False) -> list[StudyPart]:
        """Split the deals from ``start`` to ``stop``."""
        players = self.rules.players
        tables = {"cross_table": 1, "matches": players * len(self.thresholds)}.get(kind, players)
        whole = StudyPart(kind, players, fresh, start=start, deals=stop - start)
        return whole.split(_TABLES_IN_A_PART[kind] // tables)

    def __call__(self, part: StudyPart) -> Arrays:
        players = {
            "hands": self._hands,
            "matches": self._matches,
            "cross_table": self._cross_table,
            "chart": self._chart,
        }
        return players[part.kind](part)

    def seeds(self, part: StudyPart) -> Indices:
        """One seed a deal."""
        return part.seeds(self.seed, f"calling {part.kind}{' fresh' if part.fresh else ''}")

    def seats(self, part: StudyPart) -> Indices:
        """Who sits where, by deal and then by rotation. The opponents move on one seat a deal."""
        seat, deals = np.arange(part.players), part.start + np.arange(part.deals)[:, None]
        opponents = 1 + (deals + seat - 1) % (len(self.roster) - 1)
        return in_every_rotation(np.where(seat == 0, STUDIED, opponents))

    def _opponents(self) -> list[Agent]:
        return [self.roster[number] for number in range(1, len(self.roster))]

    def _endings(self, part: StudyPart, seats: Indices, lowest: int) -> Records:
        patient = Caller(self.roster[STUDIED], lambda seen: seen["total"] <= lowest)
        seeds = self.seeds(part).repeat(len(seats) // part.deals)
        engine = Engine(self.rules, len(seeds), episode="hand", auto_reset=False, seeds=seeds)
        agents = [patient, *self._opponents()]
        return find_endings(engine, agents, seats, self.names, self.thresholds[-1])

    def _chart(self, part: StudyPart) -> Arrays:
        return {"endings": self._endings(part, self.seats(part), _NEVER)}

    def _hands(self, part: StudyPart) -> Arrays:
        endings = self._endings(part, self.seats(part), self.thresholds[0])
        firsts = [first_endings(endings, endings["total"] <= k) for k in self.thresholds]
        reached = endings.take(np.column_stack(firsts))
        figures = {name: by_deal(reached[name], part.players) for name in HAND_OBJECTIVES}
        calls, failures = (by_deal(reached[name], part.players) for name in ("called", "asaf"))
        tallies = self._tallies({**figures, "call_rate": calls}, part)
        return {**tallies, "asaf_rate": Tally.of(failures, calls).sums}

    def _matches(self, part: StudyPart) -> Arrays:
        """A call changes the scores and the next dealer, so each threshold plays its own."""
        count, seats = len(self.thresholds), self.seats(part)
        studied = [Threshold(self.roster[STUDIED], self.rules, k) for k in self.thresholds]
        seating = [np.where(seats == STUDIED, n, seats + count - 1) for n in range(count)]
        places = play(
            [*studied, *self._opponents()],
            np.concatenate(seating),
            self.rules,
            np.tile(self.seeds(part).repeat(part.players), count),
            "match",
            names=self.names[:1] * count + self.names[1:],
        ).places
        shares = win_shares(places).reshape(count, *seats.shape)[:, seats == STUDIED]
        return self._tallies({"matches_won": by_deal(shares.T, part.players)}, part)

    def _tallies(self, figures: dict[str, Floats], part: StudyPart) -> Arrays:
        """Each figure by threshold, and in the objective each threshold's lead over each."""
        if (scores := figures.get(self.objective.name)) is not None:
            leads = self.objective.sign * (scores[:, :, None] - scores[:, None, :])
            figures = {**figures, "lead": leads}
        return {name: Tally.of(values, part.players).sums for name, values in figures.items()}

    def _cross_table(self, part: StudyPart) -> Arrays:
        """Each threshold against each, less par. One hand serves all pairs, in both seatings."""
        endings = self._endings(part, np.full((part.deals, 2), STUDIED), self.thresholds[0])

        def stops(seat: int) -> Indices:
            mine, totals = endings["chance_for"] == seat, endings["total"]
            return np.column_stack(
                [first_endings(endings, mine & (totals <= k)) for k in self.thresholds]
            )

        reached = np.minimum(stops(0)[:, :, None], stops(1)[:, None, :])
        scores = endings[self.cross_figure.name][reached].astype(np.float64)
        edges = scores - scores.swapaxes(1, 2)
        groups = part.by_group(np.stack([edges, np.full_like(edges, 2)], axis=-1))
        return {"edges": Tally.of(edges, per=2).sums, "groups": groups}


def identity(jobs: Sequence[Job], lengths: dict[str, Any]) -> dict[str, Any]:
    """All that the parts of a study depend on. Some endings show a change to an agent's code."""
    probes = (job(job.parts("chart", 0, _PROBE_DEALS)[0]) for job in jobs)
    return {
        **jobs[0].setting(),
        "rules": [job.rules.identity() for job in jobs],
        "thresholds": jobs[0].thresholds,
        "lengths": lengths,
        "play by the agents": [fingerprint(probe["endings"]) for probe in probes],
    }


Objective = Literal["margin", "points", "hands_won", "matches_won"]


class Study(Report):
    """A finished study of ``agent`` among ``opponents``.

    ``files`` has the SHA-256 of the files that each of them names, the agent first.
    """

    agent: str
    opponents: list[str]
    files: list[str | None]
    objective: Objective
    seed: int
    versions: dict[str, str]

    @property
    def measure(self) -> Measure:
        """The objective."""
        return MEASURES[self.objective]

    @property
    def players_named(self) -> str:
        """Who played, in words."""
        return printable(f"{self.agent} against {', '.join(self.opponents)}")
