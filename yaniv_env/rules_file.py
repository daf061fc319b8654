"""Rules files: TOML that names a preset and the fields that differ from it."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yaniv_env.errors import RulesError, brief, suggest
from yaniv_env.files import FileError, PathLike, read_text, write_text
from yaniv_env.rules import Rules

VERSION = 1
MAX_BYTES = 65_536
MAX_NESTING = 4
MAX_WORD = 100

_FIELDS = [field for field in Rules.model_fields if field != "name"]
_KEYS = ["preset", "version", *_FIELDS]
# What word processors and web pages do to text that is pasted from them.
_PLAIN = str.maketrans("“”„‘’", '"""\'\'', "\ufeff\u200b")
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)'
    r"|'''.*?(?:'{3,5}|\Z)"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*",
    re.DOTALL,
)
_DEEP_KEY = re.compile(rf"(?:\.\s*+[\w-]++\s*+){{{MAX_NESTING}}}")


def load_rules(path: Path, overrides: Mapping[str, Any] | None = None) -> Rules:
    """The rules in a file. ``overrides`` win over what it says."""
    overrides = overrides or {}
    try:
        # Every key and value is the same in any letter case, and TOML wants `true`.
        text = read_text(path, MAX_BYTES)
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN).lower()
    except FileError as error:
        raise RulesError(str(error)) from None
    _check_limits(path, text)
    fields = _fields(path, text, _parse(path, text))
    preset = fields.pop("preset", "yaniv")
    try:
        return Rules.preset(preset, **{**fields, **overrides})
    except RulesError as error:
        words = re.findall(r"\w+", str(error))
        blamed = next((word for word in words if word in ("preset", *fields, *overrides)), "")
        if blamed in overrides:
            raise
        raise RulesError(f"{_where(path, text, blamed)}: {error}") from None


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


def _check_limits(path: Path, text: str) -> None:
    """Refuse what would overflow the parser's stack or its numbers."""
    code = _STRING_OR_COMMENT.sub(lambda found: "s" + "\n" * found[0].count("\n"), text)
    depth = 0
    for number, line in enumerate(code.split("\n"), 1):
        deepest = depth
        for bracket in re.findall(r"[\[\]{}]", line):
            depth += 1 if bracket in "[{" else -1
            deepest = max(deepest, depth)
        if deepest > MAX_NESTING or _DEEP_KEY.search(line):
            raise RulesError(
                f"{path}, line {number}: values nest over {MAX_NESTING} deep, which is the limit"
            )
        if any(len(word) > MAX_WORD for word in re.findall(r"\w+", line)):
            raise RulesError(
                f"{path}, line {number}: a word is over the limit of {MAX_WORD} characters"
            )


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason = str(error)
    lines = text.rstrip().split("\n")
    found = re.search(r"\(at line (\d+)", reason)
    number = min(int(found[1]), len(lines)) if found else len(lines)
    if reason.startswith("Cannot"):
        advice = "sets a field for the second time: keep one"
    else:
        advice = 'is not TOML: write field = 7, field = true or field = "word", one on each line'
    raise RulesError(f"{path}, line {number}: {brief(lines[number - 1].strip())} {advice}")


def _fields(path: Path, text: str, table: dict[str, Any]) -> dict[str, Any]:
    if not table:
        raise RulesError(f'{path} sets nothing: start it with a line such as preset = "yaniv"')
    # The version comes first, since a later one may have fields that are unknown here.
    _check_version(_where(path, text, "version"), table.pop("version", VERSION))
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
        raise RulesError(f"{_where(path, text, key)}: {problem}")
    return fields


def _check_version(where: str, version: Any) -> None:
    found = re.fullmatch(r"([1-9][0-9]{0,8})(\.0)?", str(version).strip())
    if not found:
        raise RulesError(f"{where}: version={brief(version)} is not allowed: write {VERSION}")
    if int(found[1]) > VERSION:
        raise RulesError(
            f"{where}: the file is version {found[1]}, and this yaniv-env reads up to "
            f"version {VERSION}: upgrade yaniv-env"
        )


def _where(path: Path, text: str, key: str) -> str:
    """The file, and the line that sets ``key`` if there is one; tomllib keeps no positions."""
    for number, line in enumerate(text.split("\n"), 1):
        written = re.split(r"[=\].]", line, maxsplit=1)[0].strip(" \t\"'[")
        if key and key in (written, re.sub(r"[\s-]+", "_", written)):
            return f"{path}, line {number}"
    return f"{path}"
