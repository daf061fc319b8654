"""The games that the engine is tested on, and simple ways to play them."""

import functools
from itertools import cycle

import numpy as np

from yaniv_agents import make_agent
from yaniv_env import Rules
from yaniv_env.actions import CALL, DRAW, PASS, TAKE
from yaniv_env.rules.presets import FULL_SIZE, PRESETS

EVERY_TABLE = [
    Rules.preset(name, players=players)
    for name in PRESETS
    for players in ((Rules.preset(name).min_players, 4, 8) if name in FULL_SIZE else (2,))
]

# Each preset with both extra cards, and short hands and matches that soon show every phase.
EVERY_GAME = [
    Rules.preset(name, players=players, sevens=True, spy=True, score_limit=60, max_turns=6)
    for players, name in zip(cycle(range(2, 9)), FULL_SIZE, strict=False)
]
# The later options all at once, with so few cards that slap-downs and ties are common.
MODERN = Rules.preset(
    "slapdown",
    players=3,
    ranks=7,
    suits=2,
    decks=2,
    slap_down="rank_or_run",
    sevens=True,
    last_round=True,
    asaf_others="lowest_zero",
    asaf_extra=10,
    asaf_on_tie=False,
    score_limit=60,
    max_turns=6,
)
EVERY_GAME.append(MODERN.replace(ranks=12, spy=True))

_FLAG = [False, True]
_VALUES = [0, 1, 10, 13, 50]
OPTIONS = {
    "players": [2, 3, 4, 5, 6, 7, 8],
    "decks": [None, 1, 2, 3],
    "two_decks_from": [2, 4, 9],
    "ranks": [2, 3, 7, 12, 13],
    "suits": [1, 2, 3, 4],
    "jokers": [0, 1, 2, 4],
    "hand_size": [1, 2, 3, 5, 6, 7, 8, 13, 20],
    "ace_value": _VALUES,
    "jack_value": _VALUES,
    "queen_value": _VALUES,
    "king_value": _VALUES,
    "joker_value": _VALUES,
    "turn_up": _FLAG,
    "turn_up_wild": _FLAG,
    "direction": ["clockwise", "counter"],
    "first_turn": ["dealer", "left", "right"],
    "next_dealer": ["winner", "left", "next"],
    "singles": ["always", "last_resort"],
    "min_set": [2, 3, 4],
    "max_set": [None, 2, 3, 4, 6],
    "runs": _FLAG,
    "ace": ["high", "low", "both"],
    "jokers_wild": ["none", "runs", "runs_and_sets"],
    "pickup": ["ends", "any", "run_ends", "last"],
    "matching_waives_draw": _FLAG,
    "slap_down": ["none", "rank", "rank_or_run"],
    "sevens": _FLAG,
    "spy": _FLAG,
    "call_limit": [None, 0, 5, 7, 13, 30],
    "call_strict": _FLAG,
    "opening_call_limit": [None, 0, 15, 40],
    "first_turn_call": _FLAG,
    "end_call": _FLAG,
    "last_round": _FLAG,
    "asaf_caller": ["hand_plus_penalty", "penalty", "twice_highest"],
    "asaf_penalty": [0, 20, 30],
    "asaf_extra": [0, 5, 1000],
    "asaf_on_tie": _FLAG,
    "asaf_others": ["hands", "winner_zero", "zero", "lowest_zero"],
    "winner_tie": ["after_caller", "fewest_cards"],
    "exact_totals": [(), ((100, 50), (200, 100)), tuple((n, n - 5) for n in range(5, 85, 5))],
    "score_limit": [1, 30, 60, 200],
    "out_at_limit": _FLAG,
    "first_out_ends_match": _FLAG,
    "max_turns": [1, 2, 5, 20, 100],
    "max_hands": [1, 3, 1000],
}


def label(rules):
    return f"{rules.name}-{rules.players}"


def mixed_rules(choose):
    """A preset with any of its fields changed, where ``choose(list)`` picks one item."""
    preset = Rules.preset(choose(list(PRESETS)), min_players=2)
    fields = preset.model_dump()
    fields |= {name: choose(values) for name, values in OPTIONS.items() if choose(_FLAG)}
    decks = fields["decks"] or 1 + (fields["players"] >= fields["two_decks_from"])
    fields["turn_up"] &= decks * fields["ranks"] * fields["suits"] > 2
    dealable = decks * (fields["ranks"] * fields["suits"] + fields["jokers"]) - fields["turn_up"]
    fields["players"] = min(fields["players"], dealable)
    fields["decks"] = decks if fields["players"] == dealable else fields["decks"]
    fields["hand_size"] = min(fields["hand_size"], dealable // fields["players"])
    fields["max_set"] = fields["max_set"] and max(fields["max_set"], fields["min_set"])
    fields["turn_up_wild"] &= fields["turn_up"]
    return Rules(**fields)


def at_random(view, mask, generator):
    """Uniformly among the legal actions."""
    return (generator.random(mask.shape) + mask).argmax(axis=1)


def shedding(view, mask, generator):
    """Throw many high cards, keep low ones, and mostly call: hands end, as they do with people."""
    ranks = np.append(np.arange(52) % 13, 13)
    values = view.rank_values[:, ranks]
    alike = view.hand @ (ranks[:, None] == ranks).astype(int)
    liking = np.zeros(mask.shape)
    liking[:, :TAKE] = 100 + values * np.maximum(alike, 1) + 30 * (alike > 1)
    liking[:, TAKE:DRAW] = np.where(alike > 0, 10, 3 - values)
    liking[:, PASS] = 20
    eager = (view.total <= 15) & (generator.random(len(mask)) < 0.8)
    liking[:, CALL] = np.where(eager, 1000, -100)
    return np.where(mask, liking + generator.random(mask.shape), -np.inf).argmax(axis=1)


def carelessly(view, mask, generator):
    """Mostly ``shedding``, with enough random actions to try every kind of throw."""
    slips = generator.random(len(mask)) < 0.25
    return np.where(slips, at_random(view, mask, generator), shedding(view, mask, generator))


def baseline(name):
    """The driver that plays as a published agent does."""
    agent = functools.cache(lambda rules: make_agent(name, rules))
    return lambda view, mask, generator: agent(view.rules).act(view, mask)


def play(engine, steps, seed=0, driver=carelessly):
    """Step every unfinished table, and yield each step's tables, actions and result."""
    generator = np.random.default_rng(seed)
    for _ in range(steps):
        tables = np.flatnonzero(~engine.done)
        if not len(tables):
            return
        actions = driver(engine.view(tables), engine.action_mask(tables), generator)
        yield tables, actions, engine.step(actions, tables)


def advance(engine, steps, seed=0):
    """``play`` without looking, and return the engine."""
    for _ in play(engine, steps, seed):
        pass
    return engine
