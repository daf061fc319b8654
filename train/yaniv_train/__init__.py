"""Training for Yaniv agents, and the ``yaniv`` command."""

import importlib
from typing import TYPE_CHECKING, Any

from yaniv_env.errors import require

if TYPE_CHECKING:
    from yaniv_train.exploitation import Exploit, exploit
    from yaniv_train.run.loop import Run
    from yaniv_train.sb3.config import MaskableConfig
    from yaniv_train.sb3.trainer import train_maskable
    from yaniv_train.selfplay.config import TrainConfig
    from yaniv_train.selfplay.trainer import resume, train

__all__ = [
    "Exploit",
    "MaskableConfig",
    "Run",
    "TrainConfig",
    "exploit",
    "resume",
    "train",
    "train_maskable",
]

# Imported on first use, so that the command starts without torch.
_LAZY = {
    "Exploit": "yaniv_train.exploitation",
    "exploit": "yaniv_train.exploitation",
    "MaskableConfig": "yaniv_train.sb3.config",
    "Run": "yaniv_train.run.loop",
    "TrainConfig": "yaniv_train.selfplay.config",
    "resume": "yaniv_train.selfplay.trainer",
    "train": "yaniv_train.selfplay.trainer",
    "train_maskable": "yaniv_train.sb3.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("train", "training", "torch", "safetensors", "tensorboard")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
