"""Advice for a real table, described as one player knows it."""

from yaniv_agents.advice.adviser import advise, advise_view
from yaniv_agents.advice.result import Advice, RankedTurn

__all__ = ["Advice", "RankedTurn", "advise", "advise_view"]
