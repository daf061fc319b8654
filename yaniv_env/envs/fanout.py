"""What the Gymnasium and Stable-Baselines3 vector environments share."""

from collections.abc import Iterable
from typing import Any

from yaniv_env.envs.learner import LearnerTables
from yaniv_env.envs.opponents import Opponents
from yaniv_env.errors import YanivError, brief, suggest
from yaniv_env.specs.protocol import Masks
from yaniv_env.view import View

METHODS = ("action_masks", "position", "render", "set_opponents", "view")


class Fanout:
    """The methods of ``Yaniv-v0``, for the whole batch or as if each table were an environment."""

    _tables: LearnerTables

    def action_masks(self) -> Masks:
        """The legal actions at each table: ``(num_envs, 109)``."""
        return self._tables.masks()

    def set_opponents(self, opponents: Opponents) -> None:
        """Change the opponents, from each table's next episode on."""
        self._tables.lineup.replace(opponents)

    def view(self) -> View:
        """What the learner knows at each table, in the form that an ``Agent`` reads."""
        return self._tables.view()

    def _call_each(self, chosen: Iterable[int], name: str, *args: Any, **kwargs: Any) -> list[Any]:
        tables = self._tables
        rows = tables.all[list(chosen)]
        if name not in METHODS:
            raise AttributeError(f"a table has no method {brief(name)}: {suggest(name, METHODS)}")
        if name == "action_masks":
            return list(tables.masks(rows))
        if name != "set_opponents":
            return [getattr(tables, name)(row, *args, **kwargs) for row in rows.tolist()]
        if len(set(rows.tolist())) < len(tables.all):
            raise YanivError("all tables share their opponents: leave out indices, and use a Pool")
        self.set_opponents(*args, **kwargs)
        return [None] * len(rows)
