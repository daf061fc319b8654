"""What the study plays, and how much of it at a scale of 1."""

from typing import Any, NamedTuple

from studies.when_to_call.parts import CHAMPION, Hands, Matches, MatchScore, Scores, Table
from studies.when_to_call.thumbs import RULES_OF_THUMB
from yaniv_agents.jobs.parts import Part
from yaniv_env import Rules

STANDARD = "Standard"
AGENTS = ("greedy", "lookahead", "counter", CHAMPION)
BLIND = "lookahead"
SIZES = range(2, 9)
CHARTED = (2, 4, 8)
USUAL_SIZE = 4
"""For whole matches, and for the champion in the options and the sibling games."""

OPTIONS: dict[str, dict[str, Any]] = {
    **{f"Limit {limit}": {"call_limit": limit} for limit in (6, 7, 10, 11, 13)},
    **{f"{size} cards": {"hand_size": size} for size in (6, 7, 8)},
    "Sevens": {"sevens": True},
    "Spy": {"spy": True},
}
SIBLINGS = {
    "House Yaniv": "house",
    "Nepalese": "nepalese",
    "Dhumbal": "dhumbal",
    "Yellow Lemon": "yellow_lemon",
    "Least Count": "least_count",
    "Declare": "declare",
}
STANDINGS = {
    "level": MatchScore(150, 150),
    "asaf_to_100": MatchScore(100, 70, after_asaf=True),
    "other_near_100": MatchScore(95, 95),
    "asaf_to_200": MatchScore(200, 170, after_asaf=True),
    "asaf_out": MatchScore(175, 170),
    "behind": MatchScore(190, 150),
    "ahead": MatchScore(150, 199),
    "both_at_edge": MatchScore(199, 199),
}

# Deals to pick on, by table size. As many again are fresh.
_DEALS = {
    "greedy": {2: 48_000, 4: 32_000, 8: 16_000},
    "lookahead": {2: 48_000, 4: 32_000, 8: 16_000},
    "counter": {2: 24_000, 4: 16_000, 8: 8_000},
    CHAMPION: {2: 16_000, 3: 1_500, 4: 8_000, 8: 2_500},
}
_OTHER_DEALS = {"greedy": 8_000, "lookahead": 8_000, "counter": 4_000, CHAMPION: 250}
_MATCHES = 8_000
_SCORE_DEALS = 8_000
_HANDS_IN_A_PART, _SCORES_IN_A_PART = 4_000, 1_000
_FEW_DEALS = 1_000
"""A part waits for its longest hand, so a small sample is played with its fresh deals as one."""
_FEWEST = 4


class Setting(NamedTuple):
    """One line of the page's tables."""

    game: str
    players: int
    agent: str


class Plan(NamedTuple):
    """The parts behind each finding."""

    hands: dict[Setting, list[Hands]]
    matches: list[Matches]
    scores: list[Scores]

    @property
    def parts(self) -> list[Part]:
        """All of them, in the order of the fields."""
        hands = [part for parts in self.hands.values() for part in parts]
        return [*hands, *self.matches, *self.scores]


def sizes_of(game: str) -> tuple[int, int]:
    """The table sizes at which an option or a sibling game is played."""
    return Rules.preset(SIBLINGS.get(game, "yaniv")).min_players, USUAL_SIZE


def make_plan(scale: float) -> Plan:
    """Every part, with ``scale`` times the usual samples."""

    def scaled(count: int) -> int:
        return max(round(count * scale), _FEWEST)

    deals = {
        Setting(STANDARD, size, agent): _DEALS[agent].get(size, _OTHER_DEALS[agent])
        for size in SIZES
        for agent in AGENTS
    } | {
        Setting(game, size, agent): _OTHER_DEALS[agent]
        for game in (*OPTIONS, *SIBLINGS)
        for size in sizes_of(game)
        for agent in (BLIND, CHAMPION)
        if agent == BLIND or size == USUAL_SIZE
    }
    hands = {}
    for setting, count in deals.items():
        table = _table(setting)
        if count <= _FEW_DEALS:
            hands[setting] = [Hands(table, False, deals=2 * scaled(count))]
        else:
            samples = (Hands(table, fresh, deals=scaled(count)) for fresh in (False, True))
            hands[setting] = [part for each in samples for part in each.split(_HANDS_IN_A_PART)]
    blind = _table(Setting(STANDARD, USUAL_SIZE, BLIND))
    length = scaled(_MATCHES // USUAL_SIZE)
    matches = [Matches(blind, rules_used, deals=length) for rules_used in (0, RULES_OF_THUMB)]
    duel, standings = _table(Setting(STANDARD, 2, CHAMPION)), tuple(STANDINGS.values())
    scores = Scores(duel, standings, deals=scaled(_SCORE_DEALS)).split(_SCORES_IN_A_PART)
    return Plan(hands, matches, scores)


def _table(setting: Setting) -> Table:
    preset, changes = SIBLINGS.get(setting.game, "yaniv"), OPTIONS.get(setting.game, {})
    return Table(setting.agent, Rules.preset(preset, players=setting.players, **changes))
