"""The least that an environment must keep in order to write its game down afterwards."""

from collections.abc import Sequence

from yaniv_env.engine.batch import Engine
from yaniv_env.record import GameRecord, Recorder


class History:
    """A copy of a one-table engine as its episode began, and the ``actions`` played since."""

    def __init__(self, engine: Engine) -> None:
        self._start = engine.fork()
        self.actions: list[int] = []

    def record(self, players: Sequence[str] | None) -> GameRecord:
        """Play the episode again into a record."""
        recorder = Recorder(self._start, players=players)
        for action in self.actions:
            recorder.step(action)
        return recorder.record()
