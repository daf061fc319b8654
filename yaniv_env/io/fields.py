"""Fields as people type them, and pydantic's complaints about them as one plain line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationError

from yaniv_env.errors import YanivError, brief, printable, suggest
from yaniv_env.io.files import PathLike, parse_json

M = TypeVar("M", bound=BaseModel)

# Strings are matched whole, so that the words inside them are left alone.
_STRING_OR_LITERAL = re.compile(r'"(?:[^"\\]|\\.)*+"?|(true|false|null)', re.DOTALL | re.IGNORECASE)


class Closed(BaseModel):
    """What a person may have typed: a key that it does not know is a mistake."""

    model_config = ConfigDict(extra="forbid")


def read_json(text: str, source: PathLike, line: int = 1) -> Any:
    """JSON in which ``true``, ``false`` and ``null`` may have any letter case."""
    text = _STRING_OR_LITERAL.sub(lambda found: (found[1] or "").lower() or found[0], text)
    return parse_json(text, source, line=line)


def word(value: Any) -> Any:
    """A keyword without its letter case, width and padding."""
    return unicodedata.normalize("NFKC", value).strip().lower() if isinstance(value, str) else value


def identifier(text: object) -> str:
    """A ``word`` with underscores for the spaces and hyphens after its letters."""
    return re.sub(r"(?<=[a-z])[\s-]+", "_", word(str(text)))


def plain_keys(value: Any) -> Any:
    """A mapping with each key read as a ``word``."""
    if not isinstance(value, Mapping):
        return value
    plain = {word(key): item for key, item in value.items()}
    if len(plain) < len(value):
        raise YanivError("a key is given twice, in different letter case")
    return plain


def split_numbers(value: Any) -> Any:
    """Text such as ``88, 95`` as a list of its words."""
    return re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value


def as_whole(value: Any) -> Any:
    """Let numpy's integers, 2.0 and "2" pass for Python's."""
    if isinstance(value, str) and re.fullmatch(r"\s*\d{1,9}\s*", value):
        return int(value)
    value = value.item() if getattr(value, "shape", None) == () else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


Number = Annotated[StrictInt, Field(ge=0, le=32_100), BeforeValidator(as_whole)]


def validate(model: type[M], data: Any) -> M:
    """``data`` as a ``model``, or an error that names the key at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain(error, model) from None


def explain(
    error: ValidationError, model: type[BaseModel], noun: str = "key", also: Iterable[str] = ()
) -> YanivError:
    """Pydantic's chief complaint about ``model``, which takes its fields and those in ``also``.

    A rule or a setting, unlike a key of a document, is short enough to quote with its value.
    """
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = problem["loc"]
    owner, fields = _owner(model, path[:-1]), [str(step) for step in path[:1]]
    if problem["type"] == "extra_forbidden":
        known = [field.alias or name for name, field in owner.model_fields.items()]
        hint = suggest(path[-1], [*known, *also] if owner is model else known)
        message = f"there is no {noun} {brief(path[-1])}: {hint}"
        return YanivError(message, fields=[str(path[-1]), *fields])
    where = "".join([*fields, *(f"[{step!r}]" for step in path[1:])])
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if problem["type"] == "missing":
        message = f"{where} is missing"
    elif noun == "key":
        if problem["type"] in ("literal_error", "int_type"):
            reason += f", not {brief(problem['input'])}"
        message = f"{where}: {reason}" if where else reason
    else:
        if problem["type"] in ("greater_than_equal", "less_than_equal"):
            reason = _bounds(owner, path[-1]) or reason
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        message = f"{where[1:]}={brief(problem['input'])} is not allowed: {reason}"
    return YanivError(printable(message), fields=fields)


def _owner(model: type[BaseModel], path: Iterable[int | str]) -> type[BaseModel]:
    """The innermost model along ``path``."""
    for step in path:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _bounds(model: type[BaseModel], name: int | str) -> str | None:
    limits = getattr(model.model_fields.get(str(name)), "metadata", ())
    ends = [getattr(limit, end) for end in ("ge", "le") for limit in limits if hasattr(limit, end)]
    return f"it must be from {ends[0]} to {ends[1]}" if len(ends) == 2 else None
