"""The old path of ``yaniv_env.io.formats``, until every result is a ``SavedResult``."""

from typing import Any

from yaniv_env.errors import reported_as
from yaniv_env.io.fields import M, validate
from yaniv_env.io.files import FileError, PathLike
from yaniv_env.io.formats import Format, csv_text, file_in, json_text, versions

__all__ = ["csv_text", "json_text", "load_result", "read_versioned", "versions"]


def read_versioned(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    """Use ``Format.read``."""
    return Format(kind).read(path)


def load_result(model: type[M], path: PathLike, name: str) -> M:
    """Use ``SavedResult.load``."""
    data = Format(model.model_fields["format"].default).read(file := file_in(path, name))
    with reported_as(FileError, f"{file} is damaged: "):
        return validate(model, data)
