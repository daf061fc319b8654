"""Other libraries' card games, each driven by the quickest way that its Python interface offers."""

import contextlib
import io
import random
from typing import Any

import pettingzoo

from yaniv_env.errors import require
from yaniv_train.bench.timing import Workload

_OPEN_SPIEL_CARDS = 52
"""An action under this throws a card, which ends a turn."""


def open_spiel_turns(seed: int, *, observe: bool = False) -> Workload:
    """Random hands of OpenSpiel's ``gin_rummy``."""
    require("bench", "OpenSpiel's gin_rummy", "pyspiel")
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, uniform = pyspiel.load_game("gin_rummy"), random.Random(seed).random
    # This fills one array in place, where observation_tensor() would build a list.
    observation = make_observation(game)

    def play_hand() -> int:
        state, turns = game.new_initial_state(), 0
        # Every chance node is a uniform draw, so it needs no probabilities.
        while actions := state.legal_actions():
            action = actions[int(uniform() * len(actions))]
            if (player := state.current_player()) >= 0:
                turns += action < _OPEN_SPIEL_CARDS
                if observe:
                    observation.set_from(state, player)
            state.apply_action(action)
        return turns

    return play_hand


def rlcard_turns(seed: int) -> Workload:
    """Random hands of RLCard's ``gin-rummy``."""
    require("bench", "RLCard's gin-rummy", "rlcard")
    import rlcard
    from rlcard.games.gin_rummy.utils.action_event import gin_action_id

    env, choice = rlcard.make("gin-rummy", config={"seed": seed}), random.Random(seed).choice

    def play_hand() -> int:
        (state, _), turns = env.reset(), 0
        while not env.is_over():
            action = choice(list(state["legal_actions"]))
            turns += action >= gin_action_id  # Gin, then the discards, then the knocks.
            state, _ = env.step(action)
        return turns

    return play_hand


def texas_holdem() -> Any:
    """PettingZoo's ``texas_holdem_v4``, with the wrappers that it comes in."""
    require("bench", "PettingZoo's texas_holdem_v4", "rlcard", "pygame")
    with contextlib.redirect_stdout(io.StringIO()):  # pygame greets whoever imports it.
        return pettingzoo.make("aec", "classic/texas_holdem-v4")
