"""What an agent is."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from yaniv_env.view import View

Actions = NDArray[np.int64]
Masks = NDArray[np.bool_]


@runtime_checkable
class Agent(Protocol):
    """A player of many tables at once. Each action depends on its own row alone.

    One with the attribute ``recall`` takes a third argument: see ``yaniv_env.Recall``.
    """

    def act(self, view: View, mask: Masks) -> Actions:
        """One of the actions that ``mask`` allows, for each row of ``view``."""
