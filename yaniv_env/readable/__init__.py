"""A game in words: what one seat sees, and whole turns, for function agents and for people."""

from yaniv_env.readable.seat_view import Opponent, PastTurn, SeatView
from yaniv_env.readable.turn import Turn

__all__ = ["Opponent", "PastTurn", "SeatView", "Turn"]
