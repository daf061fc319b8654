"""Who plays Yaniv, and how well: baselines, trained agents and the means to compare them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yaniv_agents.advice import Advice, advise
    from yaniv_agents.calling.chart_result import CallChart
    from yaniv_agents.calling.charting import call_chart
    from yaniv_agents.calling.sweep import sweep_thresholds
    from yaniv_agents.calling.sweep_result import ThresholdSweep
    from yaniv_agents.evaluation.league import arena
    from yaniv_agents.evaluation.result import ArenaResult
    from yaniv_env.specs import make_agent

__all__ = [
    "Advice",
    "ArenaResult",
    "CallChart",
    "ThresholdSweep",
    "advise",
    "arena",
    "call_chart",
    "make_agent",
    "sweep_thresholds",
]

# Imported on first use, so that importing the package loads neither numba, pandas nor torch.
_LAZY = {
    "Advice": "yaniv_agents.advice",
    "advise": "yaniv_agents.advice",
    "CallChart": "yaniv_agents.calling.chart_result",
    "ThresholdSweep": "yaniv_agents.calling.sweep_result",
    "call_chart": "yaniv_agents.calling.charting",
    "sweep_thresholds": "yaniv_agents.calling.sweep",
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
