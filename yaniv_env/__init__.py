"""Yaniv and its sibling games: rules, a batched engine, and environments over it."""

import importlib
from typing import TYPE_CHECKING, Any

from yaniv_env.errors import IllegalActionError, YanivError
from yaniv_env.rules import Rules

if TYPE_CHECKING:
    from yaniv_env.engine.batch import Engine
    from yaniv_env.engine.result import StepResult
    from yaniv_env.view import View

__all__ = ["Engine", "IllegalActionError", "Rules", "StepResult", "View", "YanivError"]

# Imported on first use, so that reading rules or asking for help does not load numba.
_LAZY = {
    "Engine": "yaniv_env.engine.batch",
    "StepResult": "yaniv_env.engine.result",
    "View": "yaniv_env.view",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'yaniv_env' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
