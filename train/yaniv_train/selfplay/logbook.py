"""The actions of every episode in progress, so that a checkpoint can bring the tables back.

Unlike raw state, a replay passes the engine's checks and outlasts changes to its layout.
"""

from collections import deque
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.network.features.encode import Indices
from yaniv_env import Engine

MAX_EPISODES = 10**8


class Logbook:
    """For each table, the episodes finished and the actions played since."""

    def __init__(self, tables: int) -> None:
        self._episodes = np.zeros(tables, np.int64)
        self._began = np.zeros(tables, np.int64)
        self._entries: deque[tuple[int, Indices, NDArray[np.int8]]] = deque()
        self._count = 0

    def note(self, rows: Indices, actions: Indices, finished: Indices) -> None:
        """Log one step of the engine, after which the tables ``finished`` start again."""
        self._entries.append((self._count, rows, actions.astype(np.int8)))
        self._count += 1
        self._episodes[finished] += 1
        self._began[finished] = self._count
        oldest = self._began.min()
        while self._entries and self._entries[0][0] < oldest:
            self._entries.popleft()

    def arrays(self) -> dict[str, Indices]:
        """The episodes finished, and each table's actions, end to end with their counts."""
        kept = [
            np.stack([rows, actions])[:, self._began[rows] <= number]
            for number, rows, actions in self._entries
        ]
        rows, actions = np.concatenate([np.zeros((2, 0), np.int64), *kept], axis=1)
        return {
            "episodes": self._episodes,
            "counts": np.bincount(rows, minlength=len(self._episodes)),
            "actions": actions[np.argsort(rows, kind="stable")].astype(np.int8),
        }

    def replay(self, arrays: Mapping[str, Indices], engine: Engine) -> None:
        """Bring a new ``engine`` to where ``arrays`` left off."""
        episodes, counts = arrays["episodes"], arrays["counts"]
        if episodes.shape != self._episodes.shape or episodes.max() > MAX_EPISODES:
            raise ValueError("the logbook does not fit the tables")
        for number in range(episodes.max()):
            engine.reset(episodes > number)
        self._episodes[:] = episodes
        starts = np.cumsum(counts) - counts
        for number in range(counts.max()):
            rows = np.flatnonzero(counts > number)
            actions = arrays["actions"][starts[rows] + number]
            self.note(rows, actions, rows[engine.step(actions, rows).done])
