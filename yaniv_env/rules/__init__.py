"""The rules of a game: the model, its presets, its file and its wording."""

from yaniv_env.rules.model import (
    MAX_DECKS,
    MAX_EXACT_TOTALS,
    MAX_HAND_SIZE,
    MAX_JOKERS,
    MAX_PACK,
    MAX_PLAYERS,
    MAX_SCORE,
    MAX_THROW,
    Rules,
    RulesLike,
    resolve_rules,
)

__all__ = [
    "MAX_DECKS",
    "MAX_EXACT_TOTALS",
    "MAX_HAND_SIZE",
    "MAX_JOKERS",
    "MAX_PACK",
    "MAX_PLAYERS",
    "MAX_SCORE",
    "MAX_THROW",
    "Rules",
    "RulesLike",
    "resolve_rules",
]
