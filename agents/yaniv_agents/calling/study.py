"""What the results of a sweep and of a chart have in common."""

from typing import Literal

from yaniv_agents.calling.choices import MEASURES
from yaniv_agents.reports.measures import Measure
from yaniv_agents.reports.report import Report
from yaniv_env.errors import printable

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
