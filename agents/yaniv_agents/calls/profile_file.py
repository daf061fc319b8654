"""Reading and writing a profile's file: JSON with a list of numbers for each parameter."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, StrictStr

from yaniv_agents.calls.profile import PARAMETERS, CardPlay, Profile
from yaniv_env.errors import brief, reported_as, suggest
from yaniv_env.io.fields import (
    StrictModel,
    as_whole,
    normalise_keyword,
    plain_keys,
    read_json,
    validate,
)
from yaniv_env.io.files import FileError, PathLike, read_text
from yaniv_env.io.formats import Format, file_in, json_text
from yaniv_env.record.lines import MAX_NAME
from yaniv_env.rules import Rules


def _add_persistence(data: dict[str, Any]) -> dict[str, Any]:
    """Upgrade version 1, whose styles decided each chance independently."""
    styles = plain_keys(data.get("styles"))
    if not isinstance(styles, dict) or not isinstance(styles.get("threshold"), list):
        return data  # Validation will say what is wrong.
    return data | {"styles": {"persistence": [0.0] * len(styles["threshold"]), **styles}}


PROFILE_FILE = "profile.json"
FORMAT = Format("yaniv-profile", upgrades=(_add_persistence,))
MAX_BYTES = 4 * 2**20
MAX_STYLES = 4096

_LARGEST = 10**6
_RANGES = dict.fromkeys(("highest_rate", "lowest_rate", "trap_rate", "persistence"), (0, 1)) | {
    "softness": (0.001, _LARGEST)
}


def _check_styles(styles: dict[str, list[float]]) -> dict[str, list[float]]:
    for name in sorted(styles.keys() - set(PARAMETERS)):
        raise ValueError(f"there is no parameter {brief(name)}: {suggest(name, PARAMETERS)}")
    for name in PARAMETERS:
        if name not in styles:
            raise ValueError(f"{name} is missing")
        if len(styles[name]) != len(styles["threshold"]):
            raise ValueError(f"{name} needs as many numbers as threshold, one for each style")
        lowest, highest = _RANGES.get(name, (-_LARGEST, _LARGEST))
        if not all(lowest <= value <= highest for value in styles[name]):
            raise ValueError(f"each {name} must be from {lowest:,} to {highest:,}")
    return styles


_Values = Annotated[list[float], Field(min_length=1, max_length=MAX_STYLES)]


class _ProfileFile(StrictModel):
    format: str
    version: int
    player: Annotated[StrictStr, Field(max_length=MAX_NAME)]
    rules: dict[str, Any]
    hands: Annotated[StrictInt, Field(ge=0), BeforeValidator(as_whole)]
    card_play: Annotated[CardPlay, BeforeValidator(normalise_keyword)]
    styles: Annotated[
        dict[str, _Values], AfterValidator(_check_styles), BeforeValidator(plain_keys)
    ]


def profile_data(profile: Profile) -> dict[str, Any]:
    """Convert a profile to the contents of its file, in the newest version of the format."""
    return FORMAT.stamp(
        {
            "player": profile.player,
            "rules": profile.rules.settings(),
            "hands": profile.hands,
            "card_play": profile.card_play,
            "styles": {name: profile.styles[name].tolist() for name in PARAMETERS},
        }
    )


def profile_text(data: dict[str, Any]) -> str:
    """Format the result of ``profile_data`` as JSON text, with each list of numbers on one line."""
    return re.sub(r"\[\n[-+.e\d,\s]+\]", lambda found: "".join(found[0].split()), json_text(data))


def read_profile(data: Any) -> Profile:
    """Convert the contents of a profile's file to a profile: the inverse of ``profile_data``.

    Raises:
        YanivError: If the data is not a valid profile.
    """
    hint = f"name the folder that `yaniv profile --out DIR` writes, or its {PROFILE_FILE}"
    file = validate(_ProfileFile, FORMAT.open(plain_keys(data), hint))
    styles = {name: np.array(file.styles[name]) for name in PARAMETERS}
    return Profile(file.player, Rules.from_settings(file.rules), file.hands, file.card_play, styles)


def load_profile(path: PathLike) -> Profile:
    """Read a profile's file.

    Args:
        path: The file, or a folder that holds ``profile.json``.

    Raises:
        FileError: If the file is missing or is not a valid profile.
    """
    path = file_in(path, PROFILE_FILE)
    data = read_json(read_text(path, MAX_BYTES), path)
    with reported_as(FileError, f"{path}: "):
        return read_profile(data)
