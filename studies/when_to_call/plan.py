"""What the study plays, and how much of it at a scale of 1."""

from typing import Any, NamedTuple

from studies.when_to_call.parts import Table
from yaniv_agents.network.champion import CHAMPION
from yaniv_env import Rules

STANDARD, SLAPDOWN = "Standard", "Slap-down"
GAMES = {STANDARD: "yaniv", SLAPDOWN: "slapdown"}
"""Those that champions play."""
BLIND = "lookahead"
AGENTS = ("greedy", BLIND, "counter", CHAMPION)
SIZES = range(2, 9)
CHARTED = (2, 4, 8)
USUAL_SIZE = 4
SCORED = (2, USUAL_SIZE)
"""The table sizes for champions' matches, and for all that depends on the scores."""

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


class Setting(NamedTuple):
    """One line of the page's tables."""

    game: str
    players: int
    agent: str = CHAMPION

    def table(self) -> Table:
        """Its players and rules."""
        preset, changes = (GAMES | SIBLINGS).get(self.game, "yaniv"), OPTIONS.get(self.game, {})
        return Table(self.agent, Rules.preset(preset, players=self.players, **changes))


def sizes_of(game: str) -> tuple[int, int]:
    """The table sizes at which an option or a sibling game is played."""
    return Rules.preset(SIBLINGS.get(game, "yaniv")).min_players, USUAL_SIZE


def _each_game(agent: str, counts: dict[int, int]) -> dict[Setting, int]:
    return {Setting(game, size, agent): n for game in GAMES for size, n in counts.items()}


_CHEAP = {2: 48_000, 4: 32_000, 8: 16_000}
HANDS = {
    **{Setting(STANDARD, size, agent): 8_000 for agent in ("greedy", BLIND) for size in SIZES},
    **{Setting(STANDARD, size, "counter"): 4_000 for size in SIZES},
    **{Setting(game, n, BLIND): 8_000 for game in (*OPTIONS, *SIBLINGS) for n in sizes_of(game)},
    **{Setting(STANDARD, n, "greedy"): deals for n, deals in _CHEAP.items()},
    **_each_game(BLIND, _CHEAP),
    **_each_game("counter", {2: 16_000, 4: 8_000, 8: 4_000}),
    **_each_game(CHAMPION, {2: 12_000, 4: 6_000, 8: 4_000}),
}
"""Deals to pick a threshold or chart on. As many again are fresh."""
POCKET_CHARTS = [Setting(STANDARD, size) for size in CHARTED]

EQUILIBRIA = _each_game(CHAMPION, {2: 600_000, 4: 300_000, 8: 300_000})
"""The hands that each is made from."""
CHECK_DIVISOR = 3
"""Its risks are checked on so many times fewer."""

MATCHES = {
    **_each_game(CHAMPION, {2: 7_200, 4: 3_600}),
    **_each_game(BLIND, {2: 8_000, 4: 6_000, 8: 3_600}),
}
"""For each way of calling."""
VALUED_MATCHES = {
    **_each_game(CHAMPION, {2: 1_600, 4: 600}),
    **_each_game(BLIND, {2: 3_200, 4: 1_600, 8: 800}),
}
"""Those whose every hand is valued by match equity."""

STANDINGS = [(199, 199), (150, 199), (190, 190), (175, 150), (199,) * 4, (150, 195, 195, 195)]
STANDING_HANDS, STANDING_MATCHES = 16_000, 8_000
"""The hands behind a chart for one of those, and the matches that try it."""
MAP_DEALS, MAP_FROM = 2_500, 61
