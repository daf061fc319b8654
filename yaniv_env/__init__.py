"""Yaniv and its sibling games: rules, a batched engine, and environments over it."""

from yaniv_env.errors import YanivError
from yaniv_env.rules import Rules

__all__ = ["Rules", "YanivError"]
