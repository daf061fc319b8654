"""Match equity: each seat's chance of each place, from the scores."""

from yaniv_agents.equity.model import MatchEquity

__all__ = ["MatchEquity"]
