"""What the results of a sweep and of a chart have in common."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from yaniv_agents.calling.measures import MEASURES, Measure
from yaniv_agents.reports.formats import csv_text, json_text, load_result
from yaniv_env.errors import printable
from yaniv_env.io.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

JSON_FILE, CSV_FILE, REPORT_FILE = RESULT_FILES = ("results.json", "results.csv", "report.html")

Objective = Literal["margin", "points", "hands_won", "matches_won"]


class Frozen(BaseModel):
    """A piece of a result."""

    model_config = ConfigDict(frozen=True)


class Study(Frozen):
    """A finished study of ``agent`` among ``opponents``.

    ``files`` has the SHA-256 of the files that each of them names, the agent first.
    """

    COLUMNS: ClassVar[dict[str, str]]
    """The keys of ``rows``, each with its type in a DataFrame."""

    format: str
    version: Literal[1] = 1
    agent: str
    opponents: list[str]
    files: list[str | None]
    objective: Objective
    seed: int
    versions: dict[str, str]

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the ``results.json`` that ``out`` received, or the one in a folder."""
        return load_result(cls, path, JSON_FILE)

    @property
    def measure(self) -> Measure:
        """The objective."""
        return MEASURES[self.objective]

    @property
    def players_named(self) -> str:
        """Who played, in words."""
        return printable(f"{self.agent} against {', '.join(self.opponents)}")

    def rows(self) -> Iterator[dict[str, Any]]:
        """The contents of ``results.csv``."""
        raise NotImplementedError

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """Plain data for strict JSON, with None for what could not be estimated."""
        data: dict[str, Any] = json.loads(self.model_dump_json())
        return data

    def to_frame(self) -> "pd.DataFrame":
        """``rows`` as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.rows(), columns=list(self.COLUMNS)).astype(self.COLUMNS)

    def result_files(self) -> dict[str, str]:
        """The text of each file that ``out`` receives."""
        return {
            JSON_FILE: json_text(self.to_json()),
            CSV_FILE: csv_text(self.rows(), self.COLUMNS),
            REPORT_FILE: self.to_html(),
        }

    def __repr__(self) -> str:
        return str(self)
