"""The weights that ship with the package, and which of them plays which game."""

from pathlib import Path

from yaniv_env.rules import Rules

CHAMPION, CHAMPION_V1 = "champion", "champion-v1"

_WEIGHTS = Path(__file__).parents[1] / "weights"
FOLDERS = {CHAMPION: _WEIGHTS / "v2", CHAMPION_V1: _WEIGHTS / "v1"}
_LIMITS = ("max_turns", "max_hands", "min_players")
"""Rules that make no difference to good play."""


def differences(rules: Rules, other: Rules) -> dict[str, object]:
    """The rules that matter to a player and differ from ``other``."""
    return {key: value for key, value in rules.differences(other).items() if key not in _LIMITS}


def champion_file(rules: Rules, name: str = CHAMPION) -> Path:
    """Two-player standard Yaniv has a network of its own; one other plays the rest."""
    return FOLDERS[name] / f"{'general' if differences(rules, Rules()) else 'duel'}.safetensors"
