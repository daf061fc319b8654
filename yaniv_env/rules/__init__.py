"""The rules of a game: the model, its presets, its file and its wording."""

from yaniv_env.rules.model import MAX_DECKS as MAX_DECKS
from yaniv_env.rules.model import MAX_EXACT_TOTALS as MAX_EXACT_TOTALS
from yaniv_env.rules.model import MAX_HAND_SIZE as MAX_HAND_SIZE
from yaniv_env.rules.model import MAX_JOKERS as MAX_JOKERS
from yaniv_env.rules.model import MAX_PACK as MAX_PACK
from yaniv_env.rules.model import MAX_PLAYERS as MAX_PLAYERS
from yaniv_env.rules.model import MAX_SCORE as MAX_SCORE
from yaniv_env.rules.model import MAX_THROW as MAX_THROW
from yaniv_env.rules.model import Rules, RulesLike, resolve_rules

__all__ = ["Rules", "RulesLike", "resolve_rules"]
