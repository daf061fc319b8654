"""The rules of a game, as frozen data.

>>> Rules.preset("dhumbal", players=4, call_limit=7).pack_size
104
"""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from yaniv_env.cards import JOKER
from yaniv_env.errors import RulesError, brief, reported_as, suggest
from yaniv_env.io.fields import explain, identifier
from yaniv_env.io.formats import Format
from yaniv_env.io.toml import TomlFile
from yaniv_env.rules.presets import PRESETS

FORMAT = Format("yaniv-rules")

MAX_PLAYERS = 8
MAX_DECKS = 3
MAX_JOKERS = 4
MAX_HAND_SIZE = 20
MAX_EXACT_TOTALS = 16
MAX_SCORE = 10_000
MAX_PACK = MAX_DECKS * (52 + MAX_JOKERS)
MAX_THROW = MAX_DECKS * (4 + MAX_JOKERS)

_SPELLINGS = dict.fromkeys(
    ("counter_clockwise", "counterclockwise", "anti_clockwise", "anticlockwise"), "counter"
)
_ADDED_LATER = ("ranks", "suits", "slap_down", "asaf_extra", "asaf_on_tie")


def _number(default: int | None, low: int, high: int, description: str) -> Any:
    return Field(default, ge=low, le=high, description=description)


class Rules(BaseModel):
    """Everything that differs between games. The defaults are standard Yaniv for two."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field("yaniv", description="The preset these rules started from; only a label.")
    players: int = _number(2, 2, MAX_PLAYERS, "Players at the start of the match.")
    min_players: int = _number(2, 2, MAX_PLAYERS, "The smallest table the game is played at.")

    decks: int | None = _number(None, 1, MAX_DECKS, "Decks in the pack; none: by table size.")
    two_decks_from: int = _number(4, 2, MAX_PLAYERS + 1, "Table size that brings a second deck.")
    ranks: int = _number(13, 2, 13, "Ranks in each deck, from the ace up.")
    suits: int = _number(4, 1, 4, "Suits in each deck, in the order c, d, h, s.")
    jokers: int = _number(2, 0, MAX_JOKERS, "Jokers in each deck.")
    hand_size: int = _number(5, 1, MAX_HAND_SIZE, "Cards dealt to each player.")
    ace_value: int = _number(1, 0, 50, "Points for an ace.")
    jack_value: int = _number(10, 0, 50, "Points for a jack.")
    queen_value: int = _number(10, 0, 50, "Points for a queen.")
    king_value: int = _number(10, 0, 50, "Points for a king.")
    joker_value: int = _number(0, 0, 50, "Points for a joker.")
    turn_up: bool = Field(True, description="A card is turned up at the deal as the first offer.")
    turn_up_wild: bool = Field(False, description="The turned-up card's rank is worth 0.")

    direction: Literal["clockwise", "counter"] = Field(
        "clockwise", description="Direction of play; seats are numbered clockwise."
    )
    first_turn: Literal["dealer", "left", "right"] = Field(
        "dealer", description="Who starts a hand: the dealer, or the player on that side."
    )
    next_dealer: Literal["winner", "left", "next"] = Field(
        "winner", description="The hand's winner, the dealer's left, or the next in turn order."
    )

    singles: Literal["always", "last_resort"] = Field(
        "always", description="A single may be thrown always, or only with no set or run in hand."
    )
    min_set: int = _number(2, 2, 4, "Fewest cards in a set.")
    max_set: int | None = _number(None, 2, MAX_THROW, "Most cards in a set; none: no limit.")
    runs: bool = Field(True, description="Runs may be thrown.")
    ace: Literal["high", "low", "both"] = Field("high", description="The ace's place in a run.")
    jokers_wild: Literal["none", "runs", "runs_and_sets"] = Field(
        "runs", description="Where a joker may stand for another card."
    )
    pickup: Literal["ends", "any", "run_ends", "last"] = Field(
        "ends",
        description="What may be taken from the offer: its first or last card, any card, "
        "an end of a run but any card of a set, or its last card.",
    )
    matching_waives_draw: bool = Field(
        False, description="A single or set of the rank of the offer's last card needs no draw."
    )
    slap_down: Literal["none", "rank", "rank_or_run"] = Field(
        "none",
        description="A card drawn from the stock joins the throw: never, if it has the rank of "
        "the single or set, or also if it continues the run.",
    )
    sevens: bool = Field(False, description="Each seven thrown makes every other player draw.")
    spy: bool = Field(False, description="Whoever throws Qd sees the other hands.")

    call_limit: int | None = _number(5, 0, 1000, "Highest total that may call; none: any total.")
    call_strict: bool = Field(False, description="A call needs a total lower than the limit.")
    opening_call_limit: int | None = _number(
        None, 0, 1000, "Highest total that may also call before one's own first throw."
    )
    first_turn_call: bool = Field(True, description="A player may call on their first turn.")
    end_call: bool = Field(False, description="Every turn ends with a choice to call or pass.")
    last_round: bool = Field(False, description="After a call the others get one more turn.")

    asaf_on_tie: bool = Field(True, description="A call that is only equalled fails.")
    asaf_caller: Literal["hand_plus_penalty", "penalty", "twice_highest"] = Field(
        "hand_plus_penalty", description="What the caller scores for a failed call."
    )
    asaf_penalty: int = _number(30, 0, 1000, "The penalty in asaf_caller.")
    asaf_extra: int = _number(0, 0, 1000, "Added for each further player who makes the call fail.")
    asaf_others: Literal["hands", "winner_zero", "zero", "lowest_zero"] = Field(
        "hands",
        description="After a failed call the others score their hands, their hands but the "
        "hand's winner 0, all 0, or their hands but all who tie for lowest 0.",
    )
    winner_tie: Literal["after_caller", "fewest_cards"] = Field(
        "after_caller",
        description="Who wins a failed call among tied others: the first after the caller, or "
        "the fewest cards and then the first clockwise from the dealer.",
    )
    exact_totals: tuple[tuple[int, int], ...] = Field(
        ((100, 50), (200, 100)),
        max_length=MAX_EXACT_TOTALS,
        description="Pairs of a running total and the lower total it becomes when hit exactly.",
    )
    score_limit: int = _number(200, 1, MAX_SCORE, "A player over this total is out.")
    out_at_limit: bool = Field(False, description="A player exactly on the limit is out too.")
    first_out_ends_match: bool = Field(False, description="The match ends once anyone is out.")
    max_turns: int = _number(100, 1, 4000, "Turns for each player before a hand stalls.")
    max_hands: int = _number(1000, 1, 30_000, "Hands before a match ends by totals.")

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            with reported_as(RulesError):
                raise explain(error, Rules, "rule") from None
        self._check_possible()

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle from before a rule was added plays without that rule."""
        defaults = {name: field.default for name, field in Rules.model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    @classmethod
    def preset(cls, name: str = "yaniv", /, **overrides: Any) -> "Rules":
        """A named game, with any field overridden."""
        key = identifier(name) if isinstance(name, str) else None
        if key not in PRESETS:
            message = f"there is no preset {brief(name)}: {suggest(name, PRESETS)}"
            raise RulesError(message, fields=["preset"])
        return cls(**{"name": key, **PRESETS[key], **overrides})

    @classmethod
    def load(cls, path: str | os.PathLike[str], /, **overrides: Any) -> "Rules":
        """Read a rules file: TOML with a preset and the fields that differ from it."""
        with reported_as(RulesError):
            file = TomlFile(path, FORMAT, any_case=True)
        if file.empty:
            raise RulesError(f'{path} sets nothing: start it with a line such as preset = "yaniv"')
        with file.located():
            _check_keys(file)
        with file.located(overrides):
            return cls.preset(file.table.pop("preset", "yaniv"), **file.table | overrides)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Rules":
        """The rules that ``settings`` gave. They never come from another file."""
        changes = dict(settings)
        return cls.preset(changes.pop("preset", "yaniv"), **changes)

    def settings(self) -> dict[str, Any]:
        """The preset, the table size, and the fields that differ from the preset."""
        changes = self.differences(Rules.preset(self.name))
        return {"preset": self.name, "players": self.players, **changes}

    def identity(self) -> dict[str, Any]:
        """The fields that name stored work. A later rule that is left alone changes no name."""
        fields = Rules.model_fields
        unused = {name for name in _ADDED_LATER if getattr(self, name) == fields[name].default}
        return self.model_dump(exclude=unused)

    def replace(self, /, **overrides: Any) -> "Rules":
        """These rules with some fields changed, checked afresh."""
        return Rules(**{**self.model_dump(), **overrides}) if overrides else self

    def differences(self, other: "Rules") -> dict[str, Any]:
        """The fields, the label aside, whose value here is not the one in ``other``."""
        return {key: value for key, value in self if key != "name" and value != getattr(other, key)}

    @property
    def deck_count(self) -> int:
        """Decks in the pack, fixed for the whole match."""
        return self.decks or (2 if self.players >= self.two_decks_from else 1)

    @property
    def pack_size(self) -> int:
        """Cards in the pack."""
        return self.deck_count * (self.ranks * self.suits + self.jokers)

    @property
    def copies(self) -> tuple[int, ...]:
        """How many of each card id the pack holds."""
        deck = [card % 13 < self.ranks and card // 13 < self.suits for card in range(JOKER)]
        return tuple(count * self.deck_count for count in (*deck, self.jokers))

    @property
    def rank_values(self) -> tuple[int, ...]:
        """Points for each rank from the ace to the king, then for a joker."""
        pictures = (self.jack_value, self.queen_value, self.king_value)
        return (self.ace_value, *range(2, 11), *pictures, self.joker_value)

    @property
    def highest_call(self) -> int | None:
        """The highest total that may make an ordinary call, or None if any total may."""
        return None if self.call_limit is None else self.call_limit - self.call_strict

    @property
    def highest_score(self) -> int:
        """The highest running total that stays in the match."""
        return self.score_limit - self.out_at_limit

    def seat_at(self, viewer: Any, offset: Any) -> Any:
        """The seat that is ``offset`` places after ``viewer`` in playing order. Arrays work too."""
        return (viewer + (offset if self.direction == "clockwise" else -offset)) % self.players

    def offset_of(self, viewer: Any, seat: Any) -> Any:
        """How many places after ``viewer`` a seat plays: the inverse of ``seat_at``."""
        return self.seat_at(0, seat - viewer)

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: Any) -> Any:
        """Accept values as typed in a flag or a file, where there is no None."""
        kind = cls.model_fields[info.field_name].annotation
        if isinstance(value, bool) and kind is not bool:
            raise ValueError("true and false do not fit this field")
        if info.field_name == "exact_totals":
            return _pairs(value)
        if not isinstance(value, str) or kind is int:
            return value
        if kind == int | None:
            return None if identifier(value) in ("none", "null") else value
        return _SPELLINGS.get(identifier(value), identifier(value))

    @field_validator("exact_totals")
    @classmethod
    def _check_exact_totals(cls, pairs: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
        if any(not 0 <= lowered < total <= MAX_SCORE for total, lowered in pairs):
            raise ValueError(f"each total (at most {MAX_SCORE}) must become a lower one, 0 or more")
        if len(dict(pairs)) < len(pairs):
            raise ValueError("each total may be listed once")
        return tuple(sorted(pairs))

    def _check_possible(self) -> None:
        if self.name not in PRESETS:
            message = f"name={brief(self.name)} is no preset: {suggest(self.name, PRESETS)}"
            raise RulesError(message, fields=["name"])
        if self.players < self.min_players:
            raise RulesError(
                f"players={self.players} is too few: {self.name} needs at least "
                f"{self.min_players} (min_players)",
                fields=["players", "min_players"],
            )
        needed = self.players * self.hand_size + self.turn_up
        if needed > self.pack_size:
            cut = {name: getattr(self, name) for name in ("ranks", "suits")}
            cut = {name: n for name, n in cut.items() if n < Rules.model_fields[name].default}
            shown = ", ".join(f"{name}={count}" for name, count in cut.items())
            raise RulesError(
                f"the deal needs {needed} cards (players={self.players}, "
                f"hand_size={self.hand_size}) but the pack holds {self.pack_size}"
                f"{shown and f' ({shown})'}: "
                f"lower hand_size or raise {' or '.join(['decks', *cut])}",
                fields=["players", "hand_size", "decks", *cut],
            )
        if self.max_set is not None and self.max_set < self.min_set:
            raise RulesError(
                f"max_set={self.max_set} is below min_set={self.min_set}: raise it",
                fields=["max_set", "min_set"],
            )
        if self.turn_up_wild and not self.turn_up:
            raise RulesError(
                "turn_up_wild needs a turned-up card: turn it off, or turn_up on",
                fields=["turn_up_wild", "turn_up"],
            )


RulesLike = Rules | str | os.PathLike[str]


def resolve_rules(rules: RulesLike = "yaniv", /, **overrides: Any) -> Rules:
    """Rules from a ``Rules``, a preset's name or a rules file, with any field overridden."""
    if isinstance(rules, Rules):
        return rules.replace(**overrides)
    if isinstance(rules, os.PathLike) or (isinstance(rules, str) and _names_a_file(rules)):
        return Rules.load(rules, **overrides)
    return Rules.preset(rules, **overrides)


def _names_a_file(text: str) -> bool:
    if identifier(text) in PRESETS:
        return False
    # Unlike Path.exists, this answers False for a name too long to be a file's.
    return bool(re.search(r"[./\\]", text)) or os.path.exists(text)  # noqa: PTH110


def _pairs(value: Any) -> Any:
    """Read exact totals from a mapping, or from text such as ``100:50,200:100``."""
    if isinstance(value, Mapping):
        value = tuple(value.items())
    if isinstance(value, list | tuple) and len(value) <= MAX_EXACT_TOTALS:
        if not all(isinstance(pair, list | tuple) for pair in value):
            raise ValueError("write pairs such as [[100, 50], [200, 100]]")
        if any(isinstance(number, bool) for pair in value for number in pair):
            raise ValueError("true and false do not fit this field")
    if value is None or (isinstance(value, str) and identifier(value) in ("", "none", "[]")):
        return ()
    if not isinstance(value, str):
        return value
    numbers = re.split(r"(?:->|[\s,;:=→()\[\]{}])+", value)
    numbers = [number for number in numbers if number]
    if len(numbers) % 2 or not all(number.isdecimal() for number in numbers):
        raise ValueError("write pairs such as '100:50, 200:100', or 'none'")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _check_keys(file: TomlFile) -> None:
    keys = ["preset", "version", *(field for field in Rules.model_fields if field != "name")]
    for key in file.table:
        if key in keys:
            continue
        if key == "name":
            problem = 'a file has no name field: choose the game with preset = "..."'
        elif file.is_heading(key):
            problem = (
                f"a rules file has no sections: remove the heading {brief(key)}, "
                f"or if it is meant as a rule, {suggest(key, keys)}"
            )
        else:
            problem = f"there is no rule {brief(key)}: {suggest(key, keys)}"
        raise RulesError(problem, fields=[key])
