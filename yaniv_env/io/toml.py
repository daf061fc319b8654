"""TOML as people type it, within limits, with messages that name the line."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from yaniv_env.errors import YanivError, brief
from yaniv_env.io.fields import identifier
from yaniv_env.io.files import FileError, PathLike, read_text
from yaniv_env.io.formats import Format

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


class TomlFile:
    """A file of a known ``kind``. ``table`` has its contents, with each key as an identifier.

    Valid TOML means what it says. In any other file, the lines at fault are mended if they can be.
    With ``any_case`` the values are keywords, never paths, so they are put in plain lower case too.
    """

    def __init__(self, path: PathLike, kind: Format, *, any_case: bool) -> None:
        self.path = Path(path)
        self.text = read_text(path, MAX_BYTES)
        try:
            written = _parse(self.path, self.text)
        except FileError:
            self.text = "\n".join(_mended(line, any_case) for line in self.text.split("\n"))
            written = _parse(self.path, self.text)
        self.empty = not written
        with self.located():
            self.table = kind.upgrade(_with_identifiers(written, any_case))
        del self.table["version"]

    @contextmanager
    def located(self, overridden: Collection[str] = ()) -> Iterator[None]:
        """Add the file and line to an error from the block, unless an override is at fault."""
        try:
            yield
        except YanivError as error:
            lines = self._lines()
            field = next((name for name in error.fields if name in {*lines, *overridden}), None)
            if field in overridden:
                raise
            where = f"{self.path}, line {lines[field]}" if field else self.path
            raise type(error)(f"{where}: {error}", fields=error.fields) from None

    def is_heading(self, key: str) -> bool:
        """Whether ``key`` is written as ``[key]``. An inline table parses to the same value."""
        number = self._lines().get(key)
        return number is not None and self.text.split("\n")[number - 1].lstrip().startswith("[")

    def _lines(self) -> dict[str, int]:
        """The first line to set each key, as written and as read. tomllib keeps no positions."""
        lines: dict[str, int] = {}
        for number, line in enumerate(self.text.split("\n"), 1):
            key = re.split(r"[=\].]", line, maxsplit=1)[0].strip(" \t\"'[")
            lines.setdefault(key, number)
            lines.setdefault(identifier(key), number)
        return lines


def _plain(text: str, lower: bool = True) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return text.lower() if lower else text


def _mended(line: str, any_case: bool) -> str:
    """A line as it stands, if it is a sound one of a table or of a list; else in plain signs."""
    for form in (line, f"list = [{line}\n]"):
        with suppress(FileError):
            _parse(Path(), form)
            return line
    return _plain(line, lower=any_case)


def _with_identifiers(value: Any, any_case: bool) -> Any:
    if isinstance(value, list):
        return [_with_identifiers(each, any_case) for each in value]
    if not isinstance(value, dict):
        return _plain(value) if any_case and isinstance(value, str) else value
    table = {}
    for key, item in value.items():
        if (name := identifier(_plain(key))) in table:
            raise FileError(f"{brief(name)} is set for the second time: keep one", fields=[key])
        table[name] = _with_identifiers(item, any_case)
    return table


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


def _parse(path: Path, text: str) -> dict[str, Any]:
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
