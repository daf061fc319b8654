"""Turning an agent's failure into one line with its name and a position that shows it again."""

import json
import traceback
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yaniv_env.engine.arguments import check_actions
from yaniv_env.engine.batch import Engine
from yaniv_env.errors import AgentError
from yaniv_env.specs.protocol import Actions, Agent


def act(agent: Agent, name: str, engine: Engine, rows: NDArray[np.int64]) -> Actions:
    """The agent's actions at some tables, or an ``AgentError``."""
    try:
        return _ask(agent, engine, rows)
    except (Exception, SystemExit) as error:
        row, alone = _first_failure(agent, engine, rows)
        where = "in this position" if alone is not None else "in a batch with this position"
        cause = alone or error
        raise AgentError(
            f"agent {name!r} failed with {_describe(cause)} {where}: {_position(engine, row)}"
        ) from cause


def illegal_move(
    engine: Engine, rows: NDArray[np.int64], actions: Actions, movers: Sequence[str]
) -> AgentError:
    """The error for the first illegal action of a step that the engine refused."""
    row, mover, reason = next(
        (row, mover, reason)
        for row, mover, action in zip(rows, movers, actions, strict=True)
        if (reason := engine.why_illegal(action, row))
    )
    return AgentError(
        f"agent {mover!r} broke the rules ({reason}) in this position: {_position(engine, row)}"
    )


def _ask(agent: Agent, engine: Engine, rows: NDArray[np.int64]) -> Actions:
    return check_actions(agent.act(engine.view(rows), engine.action_mask(rows)), len(rows))


def _failure(agent: Agent, engine: Engine, rows: NDArray[np.int64]) -> BaseException | None:
    try:
        _ask(agent, engine, rows)
    except (Exception, SystemExit) as error:
        return error
    return None


def _first_failure(
    agent: Agent, engine: Engine, rows: NDArray[np.int64]
) -> tuple[int, BaseException | None]:
    """Halve the batch down to one table. The error is None if that table alone does not fail."""
    while len(rows) > 1:
        first, second = np.array_split(rows, 2)
        rows = first if _failure(agent, engine, first) else second
    return int(rows[0]), _failure(agent, engine, rows)


def _describe(error: BaseException) -> str:
    while isinstance(error, AgentError) and error.__cause__ is not None:
        error = error.__cause__
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}: {text} ({Path(frame.filename).name}, line {frame.lineno})"


def _position(engine: Engine, row: int) -> str:
    return json.dumps(engine.position(row))
