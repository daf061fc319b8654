"""The fitted model of match equity, and its file."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from yaniv_agents.equity import hands, race
from yaniv_agents.equity.hands import RESULTS, Array, Weights
from yaniv_agents.equity.race import UNKNOWN
from yaniv_env.errors import YanivError, brief
from yaniv_env.io.files import FileError, PathLike, write_text
from yaniv_env.io.formats import Format
from yaniv_env.rules import MAX_PLAYERS, Rules, RulesLike, resolve_rules

FORMAT = Format("yaniv-equity")
SHIPPED = Path(__file__).parents[1] / "weights" / "equity.json"

PLACE_WEIGHT = 0.25
"""What the step from last place to first adds to a seat's utility, besides the 1 for winning."""

_TRAITS, _HAND_WIDTH, _SHAPES, _NEARNESS = 36, 16, 11, 15
_FEATURES, _WIDTH = 23, 40
SIZES = {
    "traits": (_TRAITS, _HAND_WIDTH),
    "traits_bias": (_HAND_WIDTH,),
    "shapes": (_HAND_WIDTH, _SHAPES),
    "shapes_bias": (_SHAPES,),
    "aims": (2, _NEARNESS, len(RESULTS)),
    "seat": (_FEATURES, _WIDTH),
    "seat_bias": (_WIDTH,),
    "own": (_WIDTH, _WIDTH),
    "table": (2 * _WIDTH, _WIDTH),
    "table_bias": (_WIDTH,),
    "places": (_WIDTH, MAX_PLAYERS),
    "slopes": (MAX_PLAYERS - 1, 2, MAX_PLAYERS),
    "trust": (_WIDTH, 2),
}
_ROWS = 2048
_ABOVE_ANY_SCORE = 2**20


class MatchEquity:
    """Each seat's chance of each place in a match between equals, at the start of a hand.

    The methods take the same arguments, for one table or for an array of them:

    Args:
        rules: ``Rules``, a preset's name or a rules file. The table's size is that of ``scores``,
            unless these are ``Rules``.
        scores: The running totals by seat. Whoever is past the limit is out.
        starter: The seat that plays first in the coming hand. None, or -1, if it is not known.
        places: The places already settled, as in ``StepResult``, with 0 for the rest. Without
            them, those who are out are placed by their totals.

    >>> MatchEquity.load().wins("yaniv", [150, 201, 230]).tolist()
    [1.0, 0.0, 0.0]
    """

    def __init__(self, weights: Weights, origin: Mapping[str, Any] | None = None) -> None:
        self.weights, self.origin = weights, dict(origin or {})
        self.outlook = functools.lru_cache(4096)(functools.partial(hands.outlook, weights))

    def __reduce__(self) -> tuple[Any, ...]:
        return MatchEquity, (self.weights, self.origin)

    @classmethod
    def load(cls, path: PathLike | None = None) -> "MatchEquity":
        """The model in a file; by default the one that was fitted to the champion's play."""
        if path is None:
            return _shipped()
        data = FORMAT.read(path)
        try:
            weights = {
                name: np.array(data["weights"][name], np.float32).reshape(size)
                for name, size in SIZES.items()
            }
            model = cls(weights, data["origin"])
        except (KeyError, TypeError, ValueError):
            raise FileError(
                f"{path} is damaged, for some weights are amiss: fit it again"
            ) from None
        if not all(np.isfinite(each).all() for each in weights.values()):
            raise FileError(f"{path} holds weights that are not finite: fit it again")
        return model

    def save(self, path: PathLike, overwrite: bool = False) -> Path:
        """Write the model as JSON."""
        weights = {name: self.weights[name].astype(float).round(6).tolist() for name in SIZES}
        data = FORMAT.stamp({"origin": self.origin, "weights": weights})
        return write_text(path, json.dumps(data, separators=(",", ":")) + "\n", overwrite)

    def chances(
        self,
        rules: RulesLike,
        scores: ArrayLike,
        starter: ArrayLike | None = None,
        places: ArrayLike | None = None,
    ) -> Array:
        """By seat and then place, the first place first. Players who tie split their places."""
        totals = _whole("scores", scores, 0, _ABOVE_ANY_SCORE - 1)
        players = totals.shape[-1] if totals.ndim else 1
        game = rules if isinstance(rules, Rules) else resolve_rules(rules, players=players)
        if players != game.players:
            raise YanivError(f"{players} scores do not fit {game.players} players: give one a seat")
        first = UNKNOWN if starter is None else starter
        starters = _whole("starter", first, UNKNOWN, players - 1, totals.shape[:-1]).ravel()
        placed = _whole("places", 0 if places is None else places, 0, players, totals.shape)
        flat, placed = totals.reshape(-1, players), placed.reshape(-1, players)
        chances = np.empty((*flat.shape, players))
        for start in range(0, len(flat), _ROWS):
            rows = slice(start, start + _ROWS)
            chances[rows] = self._chances(game, flat[rows], starters[rows], placed[rows])
        return chances.reshape(*totals.shape, players)

    def wins(
        self,
        rules: RulesLike,
        scores: ArrayLike,
        starter: ArrayLike | None = None,
        places: ArrayLike | None = None,
    ) -> Array:
        """Each seat's chance of winning the match."""
        return self.chances(rules, scores, starter, places)[..., 0]

    def utilities(
        self,
        rules: RulesLike,
        scores: ArrayLike,
        starter: ArrayLike | None = None,
        places: ArrayLike | None = None,
    ) -> Array:
        """What training and search play for: the chance of winning, and a little for the place."""
        return utilities(self.chances(rules, scores, starter, places))

    def _chances(self, rules: Rules, scores: Array, starters: Array, places: Array) -> Array:
        racing = still_racing(rules, scores, places)
        order = np.where(places > 0, _ABOVE_ANY_SCORE + places, np.where(racing, -1, scores))
        ahead = (order[:, None, :] < order[:, :, None]).sum(axis=2, keepdims=True)
        level = (order[:, None, :] == order[:, :, None]).sum(axis=2, keepdims=True)
        place = np.arange(rules.players)
        chances: Array = ((ahead <= place) & (place < ahead + level)) / level
        counts = racing.sum(axis=1)
        for playing in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts == playing)[:, None]
            seats = np.nonzero(racing[rows[:, 0]])[1].reshape(-1, playing)
            turn = turn_order(rules, seats, starters[rows])
            told = race.features(rules, self.outlook(rules, playing), scores[rows, seats], turn)
            logits = race.place_logits(np, self.weights, told).astype(np.float64)
            chances[rows, seats, :playing] = race.place_chances(np, logits)
        return chances


@functools.cache
def _shipped() -> MatchEquity:
    return MatchEquity.load(SHIPPED)


def utilities(chances: Array) -> Array:
    """``MatchEquity.utilities``, from ``MatchEquity.chances``."""
    by_place = PLACE_WEIGHT * np.linspace(1, 0, chances.shape[-1])
    return np.asarray(chances[..., 0] + chances @ by_place)


def still_racing(rules: Rules, scores: Array, places: Array | int = 0) -> Array:
    """Flags for the seats whose place is open. A table has none of them, or at least two."""
    playing = (scores <= rules.highest_score) & (places == 0)
    fewest = rules.players if rules.first_out_ends_match else 2
    return np.asarray(playing & (playing.sum(axis=1, keepdims=True) >= fewest))


def turn_order(rules: Rules, seats: Array, starters: Array) -> Array:
    """How many of a row's ``seats`` play before each one. A starter who is out is passed over."""
    turn = rules.offset_of(starters, seats).argsort(axis=1).argsort(axis=1)
    return np.where(starters == UNKNOWN, UNKNOWN, turn)


def _whole(
    name: str, values: ArrayLike, low: int, high: int, shape: tuple[int, ...] | None = None
) -> Array:
    try:
        found = np.asarray(values) if shape is None else np.broadcast_to(values, shape)
    except ValueError:
        each = "table" if name == "starter" else "seat of each table"
        raise YanivError(f"{name}={brief(values)} does not fit: give one for each {each}") from None
    if found.dtype.kind not in "iu" or ((found < low) | (found > high)).any():
        raise YanivError(
            f"{name}={brief(values)} is not allowed: give whole numbers, {low} to {high}"
        )
    return found.astype(np.int64)
