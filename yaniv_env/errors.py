"""The errors that a user's mistake raises. Each message names the cause and the fix."""

import difflib
from collections.abc import Iterable


class YanivError(ValueError):
    """Base of every error caused by bad input. The command line prints it as one line."""


class CardError(YanivError):
    """Text that is not a card."""


class RulesError(YanivError):
    """Rules that are unknown, malformed or impossible."""


class PositionError(YanivError):
    """A typed-in table that is malformed or could not occur."""


class IllegalActionError(YanivError):
    """An action that the rules do not allow now. No table was changed."""


class ActionTypeError(IllegalActionError, TypeError):
    """An action that is not a whole number."""


def brief(value: object, limit: int = 60) -> str:
    """Quote a user's value for a message: one short line, control characters escaped."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return "did you mean ...?" for a near miss, and otherwise list the choices."""
    names = list(choices)
    close = difflib.get_close_matches(str(word)[:80].lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
