"""TOML as people type it, within limits, with messages that name the line."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from yaniv_env.errors import brief
from yaniv_env.io.files import FileError, read_text

MAX_BYTES = 65_536
MAX_NESTING = 4
MAX_WORD = 100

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


def read_toml_text(path: Path) -> str:
    """A file's text, with plain quotes and spaces."""
    return unicodedata.normalize("NFKC", read_text(path, MAX_BYTES)).translate(_PLAIN)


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
            raise FileError(
                f"{path}, line {number}: values nest over {MAX_NESTING} deep, which is the limit"
            )
        if any(len(word) > MAX_WORD for word in re.findall(r"\w+", line)):
            raise FileError(
                f"{path}, line {number}: a word is over the limit of {MAX_WORD} characters"
            )


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    """The table that ``text``, from ``path``, holds."""
    _check_limits(path, text)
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
    raise FileError(f"{path}, line {number}: {brief(lines[number - 1].strip())} {advice}")


def check_version(where: str, version: Any, newest: int) -> None:
    """Refuse a ``version`` that is no number, or is past ``newest``."""
    found = re.fullmatch(r"([1-9][0-9]{0,8})(\.0)?", str(version).strip())
    if not found:
        raise FileError(f"{where}: version={brief(version)} is not allowed: write {newest}")
    if int(found[1]) > newest:
        raise FileError(
            f"{where}: the file is version {found[1]}, and this yaniv-env reads up to "
            f"version {newest}: upgrade yaniv-env"
        )


def locate(path: Path, text: str, key: str) -> str:
    """The file, and the line that sets ``key`` if there is one; tomllib keeps no positions."""
    for number, line in enumerate(text.split("\n"), 1):
        written = re.split(r"[=\].]", line, maxsplit=1)[0].strip(" \t\"'[")
        if key and key in (written, re.sub(r"[\s-]+", "_", written)):
            return f"{path}, line {number}"
    return f"{path}"
