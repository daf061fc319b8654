"""Reviews of recorded games: the better turn, and what each mistake cost."""

from yaniv_agents.review.result import Review, ReviewedGame, Verdict
from yaniv_agents.review.reviewer import review_games

__all__ = ["Review", "ReviewedGame", "Verdict", "review_games"]
