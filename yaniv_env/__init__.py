"""Yaniv and its sibling games: rules, a batched engine, and environments over it."""

import importlib
from typing import TYPE_CHECKING, Any

from yaniv_env.envs.registration import register_environments
from yaniv_env.errors import IllegalActionError, YanivError
from yaniv_env.rules import Rules

if TYPE_CHECKING:
    from yaniv_env.engine.batch import Engine
    from yaniv_env.engine.result import StepResult
    from yaniv_env.envs.opponents import Pool
    from yaniv_env.view import View
    from yaniv_env.yaniv_v0 import env

__all__ = [
    "Engine",
    "IllegalActionError",
    "Pool",
    "Rules",
    "StepResult",
    "View",
    "YanivError",
    "env",
]

# Imported on first use, so that reading rules or asking for help does not load numba.
_LAZY = {
    "Engine": "yaniv_env.engine.batch",
    "Pool": "yaniv_env.envs.opponents",
    "StepResult": "yaniv_env.engine.result",
    "View": "yaniv_env.view",
    "env": "yaniv_env.yaniv_v0",
}

register_environments()


def __getattr__(name: str) -> Any:
    if name == "yaniv_v0":
        return importlib.import_module("yaniv_env.yaniv_v0")
    if name not in _LAZY:
        raise AttributeError(f"module 'yaniv_env' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
