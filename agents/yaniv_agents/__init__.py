"""Who plays Yaniv, and how well: baselines, trained agents and the means to compare them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yaniv_agents.evaluation.league import arena
    from yaniv_agents.evaluation.result import ArenaResult
    from yaniv_env.specs import make_agent

__all__ = ["ArenaResult", "arena", "make_agent"]

# Imported on first use, so that importing the package loads neither numba, pandas nor torch.
_LAZY = {
    "ArenaResult": "yaniv_agents.evaluation.result",
    "arena": "yaniv_agents.evaluation.league",
    "make_agent": "yaniv_env.specs",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(importlib.import_module(_LAZY[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
