"""What positions and game records share: JSON as people type it, and one-line complaints."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, StrictInt, ValidationError

from yaniv_env.cards import parse_cards
from yaniv_env.errors import brief, suggest
from yaniv_env.io.files import PathLike, parse_json
from yaniv_env.rules import MAX_PACK

# Strings are matched whole, so that the words inside them are left alone.
_STRING_OR_LITERAL = re.compile(r'"(?:[^"\\]|\\.)*+"?|(true|false|null)', re.DOTALL | re.IGNORECASE)


def read_json(text: str, source: PathLike, line: int = 1) -> Any:
    """JSON in which ``true``, ``false`` and ``null`` may have any letter case."""
    text = _STRING_OR_LITERAL.sub(lambda found: (found[1] or "").lower() or found[0], text)
    return parse_json(text, source, line=line)


def read_cards(value: Any) -> list[int]:
    """Cards from one text, or from a list of their names."""
    listed = isinstance(value, list | tuple) and len(value) <= MAX_PACK
    return parse_cards(" ".join(map(str, value)) if listed else value)


def word(value: Any) -> Any:
    """A keyword without its letter case and padding."""
    return value.strip().lower() if isinstance(value, str) else value


def plain_keys(value: Any) -> Any:
    """A mapping with each key read as a ``word``."""
    if not isinstance(value, Mapping):
        return value
    plain = {word(key): item for key, item in value.items()}
    if len(plain) < len(value):
        raise ValueError("a key is given twice, in different letter case")
    return plain


def _whole(value: Any) -> Any:
    """Let numpy's integers, and 2.0, pass for Python's."""
    value = value.item() if getattr(value, "shape", None) == () else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


Number = Annotated[StrictInt, Field(ge=0, le=32_100), BeforeValidator(_whole)]


def check_version(data: Mapping[str, Any], known: int) -> None:
    """Call it before reading the rest, since a later version may have keys unknown here."""
    version = _whole(data.get("version"))
    if isinstance(version, int) and version != known:
        raise ValueError(f"version {brief(version)} is unknown: upgrade yaniv-env")


def explain(error: ValidationError, model: type[BaseModel], inner: type[BaseModel]) -> str:
    """Pydantic's chief complaint about ``model``, which may hold ``inner`` ones, by its key."""
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    name, *path = problem["loc"]
    if problem["type"] == "extra_forbidden":
        key, keys = problem["loc"][-1], (inner if path else model).model_fields
        names = [field.alias or name for name, field in keys.items()]
        return f"there is no key {brief(key)}: {suggest(key, names)}"
    where = str(name) + "".join(f"[{step!r}]" for step in path)
    if problem["type"] == "missing":
        return f"{where} is missing"
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{where}: {reason}"
