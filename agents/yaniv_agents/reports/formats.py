"""Results as files: versioned strict JSON, and CSV that a spreadsheet reads as text."""

import csv
import functools
import io
import json
import math
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from yaniv_env.errors import brief, printable
from yaniv_env.io.files import FileError, PathLike, parse_json, read_text

MAX_JSON_BYTES = 32_000_000

M = TypeVar("M", bound=BaseModel)

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@functools.cache
def versions() -> dict[str, str]:
    """The software behind a result."""
    packages = {name: version(name) for name in ("yaniv-env", "numpy", "numba", "scipy")}
    return {**packages, "python": platform.python_version(), "platform": platform.platform()}


def json_text(data: Any) -> str:
    """Strict JSON: NaN is an error, so write None for what is unknown."""
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def read_versioned(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    """A JSON object whose ``format`` is ``kind`` and whose ``version`` is at most ``newest``."""
    return check_format(parse_json(read_text(path, MAX_JSON_BYTES), path), path, kind, newest)


def check_format(data: Any, path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    """Return what was read from ``path``, if it has that format and a version that we know."""
    if not isinstance(data, dict) or data.get("format") != kind:
        raise FileError(f'{path} is not a {kind} file: it lacks "format": "{kind}"')
    found = data.get("version")
    if type(found) is not int or not 1 <= found <= newest:
        raise FileError(
            f"{path} has version {brief(found)}, and this yaniv-env reads up to {newest}: "
            "upgrade it"
        )
    return data


def load_result(model: type[M], path: PathLike, name: str) -> M:
    """Read a saved result into ``model``, from its file or from the file ``name`` in a folder."""
    file = Path(path, name) if Path(path).expanduser().is_dir() else path
    kind, newest = (model.model_fields[field].default for field in ("format", "version"))
    try:
        return model.model_validate(read_versioned(file, kind, newest))
    except ValidationError as error:
        problem = error.errors()[0]
        where = brief(".".join(map(str, problem["loc"])))
        raise FileError(f"{file} is damaged at {where}: {problem['msg']}") from None


def csv_text(rows: Iterable[Mapping[Any, Any]], columns: Iterable[str] = ()) -> str:
    """Rows with the same keys as CSV. Text that would start a formula gets a leading apostrophe.

    ``columns`` is the header if there are no rows.
    """
    table = list(rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([_cell(key) for key in (table[0] if table else columns)])
    writer.writerows([_cell(value) for value in row.values()] for row in table)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return None if isinstance(value, float) and not math.isfinite(value) else value
