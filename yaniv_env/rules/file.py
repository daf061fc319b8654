"""Rules files: TOML that names a preset and the fields that differ from it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yaniv_env.errors import RulesError, brief, suggest
from yaniv_env.io.files import FileError, PathLike, write_text
from yaniv_env.io.toml import check_version, locate, parse_toml, read_toml_text
from yaniv_env.rules.model import Rules

VERSION = 1

_FIELDS = [field for field in Rules.model_fields if field != "name"]
_KEYS = ["preset", "version", *_FIELDS]


def load_rules(path: Path, overrides: Mapping[str, Any] | None = None) -> Rules:
    """The rules in a file. ``overrides`` win over what it says."""
    overrides = overrides or {}
    try:
        # Every key and value is the same in any letter case, and TOML wants `true`.
        text = read_toml_text(path).lower()
        fields = _fields(path, text, parse_toml(path, text))
    except FileError as error:
        raise RulesError(str(error)) from None
    preset = fields.pop("preset", "yaniv")
    try:
        return Rules.preset(preset, **{**fields, **overrides})
    except RulesError as error:
        words = re.findall(r"\w+", str(error))
        blamed = next((word for word in words if word in ("preset", *fields, *overrides)), "")
        if blamed in overrides:
            raise
        raise RulesError(f"{locate(path, text, blamed)}: {error}") from None


def format_rules(rules: Rules) -> str:
    """A rules file that loads as ``rules``. Fields left as in the preset are commented out."""
    changed = rules.differences(Rules.preset(rules.name))
    lines = [f"version = {VERSION}", f'preset = "{rules.name}"']
    for field in sorted(_FIELDS, key=lambda field: field not in changed):
        value = getattr(rules, field)
        setting = f"{field} = {json.dumps('none' if value is None else value)}"
        lines += ["", f"# {Rules.model_fields[field].description}"]
        lines.append(setting if field in changed else f"# {setting}")
    return "\n".join(lines) + "\n"


def save_rules(rules: Rules, path: PathLike, overwrite: bool = False) -> Path:
    """Write a rules file."""
    return write_text(path, format_rules(rules), overwrite)


def _fields(path: Path, text: str, table: dict[str, Any]) -> dict[str, Any]:
    if not table:
        raise RulesError(f'{path} sets nothing: start it with a line such as preset = "yaniv"')
    # The version comes first, since a later one may have fields that are unknown here.
    check_version(locate(path, text, "version"), table.pop("version", VERSION), VERSION)
    fields: dict[str, Any] = {}
    for key, value in table.items():
        field = re.sub(r"[\s-]+", "_", key.strip())
        if field in fields:
            problem = f"{field} is set for the second time: keep one"
        elif field in _KEYS:
            fields[field] = value
            continue
        elif field == "name":
            problem = 'a file has no name field: choose the game with preset = "..."'
        elif isinstance(value, dict) and re.search(r"^\s*\[", text, re.MULTILINE):
            problem = f"a rules file has no sections: remove the heading {brief(key)}"
        else:
            problem = f"there is no rule {brief(key)}: {suggest(field, _KEYS)}"
        raise RulesError(f"{locate(path, text, key)}: {problem}")
    return fields
