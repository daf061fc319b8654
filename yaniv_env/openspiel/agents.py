"""OpenSpiel's bots and policies as our agents, and our agents as its policies."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from open_spiel.python.algorithms import mcts
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.policy import Policy

from yaniv_env.cards import counted_cards
from yaniv_env.engine.state import NOBODY
from yaniv_env.errors import AgentError, reported_as, whole_number
from yaniv_env.openspiel.game import YanivGame, YanivState, load_game
from yaniv_env.rules import Rules
from yaniv_env.seeds import derive_seed
from yaniv_env.specs.history import Kind
from yaniv_env.specs.memory import Memories, Memory, Recall, recall_of
from yaniv_env.specs.probabilities import Probabilities, action_probabilities, sample_actions
from yaniv_env.specs.protocol import Actions, Agent, Masks
from yaniv_env.specs.resolve import AgentSpec, make_agent
from yaniv_env.view import View

_EXPLORATION = 10.0
"""UCT's constant, in points."""


@functools.lru_cache(maxsize=64)
def _game(rules: Rules, players: int) -> YanivGame:
    """The game of those who are left in a match, with the pack that it began with."""
    if players == rules.players:
        return load_game(rules)
    return load_game(rules, players=players, min_players=2, decks=rules.deck_count)


def _states(view: View, mask: Masks, memory: Memory, seed: int) -> Iterator[tuple[int, Any, int]]:
    """Each row with a choice, a state made up from its history, and a seed for its decision."""
    for row in np.flatnonzero(mask.sum(axis=1) > 1).tolist():
        events = [event for event in memory.history[row].tolist() if event[0] != Kind.NOTHING]
        if events[0][0] == Kind.JOINED:
            raise AgentError("an OpenSpiel agent needs the whole hand: start it from the deal")
        offsets = (np.cumsum(view.active[row]) - 1).tolist()
        game = _game(view.rules, offsets[-1] + 1)
        seen = [(Kind(kind), offsets[player], card) for kind, player, card in events]
        first = next((who for kind, who, _ in seen if kind not in (Kind.DEALT, Kind.TURNED_UP)), 0)
        own = derive_seed(seed, f"openspiel/{view.key[row]}/{len(seen)}") % 2**31
        yield row, game.state_seen_as(game.rules.seat_at(0, -first), seen, own), own


class BotAgent:
    """Seats an OpenSpiel bot. ``make_bot(game, player, seed)`` gives one for each decision.

    The bot's state agrees with all that the seat has seen. Its hidden cards are made up.
    """

    recall = Recall(history=True)

    def __init__(self, make_bot: Callable[[YanivGame, int, int], Any], seed: int = 0) -> None:
        self._make_bot, self._seed = make_bot, seed

    def act(self, view: View, mask: Masks, memory: Memory) -> Actions:
        """The bot's action for each row, or another if ``mask`` rules that one out."""
        actions: Actions = mask.argmax(axis=1)
        for row, state, seed in _states(view, mask, memory, self._seed):
            action = self._make_bot(state.get_game(), state.current_player(), seed).step(state)
            if mask[row, action] or action not in state.legal_actions():
                actions[row] = action
        return actions


class PolicyAgent:
    """Seats an OpenSpiel policy, such as a solver's ``average_policy()``."""

    recall = Recall(history=True)

    def __init__(self, policy: Any, seed: int = 0) -> None:
        self._policy, self._seed = policy, seed

    def probabilities(self, view: View, mask: Masks, memory: Memory) -> Probabilities:
        """The policy's, among the actions that ``mask`` allows."""
        weights = np.zeros(mask.shape)
        for row, state, _ in _states(view, mask, memory, self._seed):
            for action, probability in self._policy.action_probabilities(state).items():
                weights[row, action] = probability * mask[row, action]
        weights += mask * ~weights.any(axis=1, keepdims=True)
        probabilities: Probabilities = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def act(self, view: View, mask: Masks, memory: Memory) -> Actions:
        """One action for each row, sampled from ``probabilities``."""
        return sample_actions(view, self.probabilities(view, mask, memory), self._seed)


class AgentPolicy(Policy):  # type: ignore[misc]
    """One of our agents as an OpenSpiel policy. It is asked once for each information state."""

    def __init__(self, game: YanivGame, agent: AgentSpec, seed: int = 0) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._agent = make_agent(agent, game.rules, seed)
        self._answers: dict[str, dict[int, float]] = {}

    def action_probabilities(self, state: YanivState, player_id: Any = None) -> dict[int, float]:
        """The probability of each legal action."""
        if (known := state.information_state_string()) not in self._answers:
            engine, memory = state.hand.table, _memory(self._agent, state)
            row = action_probabilities(self._agent, engine.view(), engine.action_mask(), memory)[0]
            self._answers[known] = {action: float(row[action]) for action in state.legal_actions()}
        return self._answers[known]


def _memory(agent: Agent, state: YanivState) -> Memory | None:
    """What ``agent`` would remember, had it played the mover's part so far."""
    if (recall := recall_of(agent)) is None:
        return None
    hand, history = state.get_game().undealt, state.history()
    while hand.engine is None:
        hand = hand.after(history.pop(0))
    memories = Memories(hand.engine.fork(), [agent])
    while history:
        mover, action = hand.mover, history.pop(0)
        hand = hand.after(action)
        while hand.mover == NOBODY:
            hand = hand.after(history.pop(0))
        if mover == state.hand.mover:
            memories.act(agent)
        memories.engine.stack(hand.table.drawn())
        memories.step([action])
    return memories.read(recall)


class _Rollout(mcts.Evaluator):  # type: ignore[misc]
    """Values a state by one hand played out, in every seat, by one of our agents."""

    def __init__(self, agent: Agent, random: np.random.RandomState) -> None:
        self._agent, self._random = agent, random

    def prior(self, state: YanivState) -> list[tuple[int, float]]:
        actions = state.legal_actions()
        return [(action, 1 / len(actions)) for action in actions]

    def evaluate(self, state: YanivState) -> Any:
        hand = state.hand
        while not hand.margins:
            if hand.pool:
                hand = hand.after(self._random.choice(counted_cards(hand.pool)).item())
            else:
                actions = self._agent.act(hand.table.view(), hand.table.action_mask())
                hand = hand.after(int(actions[0]))
        return np.array(hand.margins)


def ismcts(
    rules: Rules, seed: int = 0, simulations: int = 100, rollout: str = "greedy"
) -> BotAgent:
    """OpenSpiel's IS-MCTS as an agent. ``rollout`` is who plays each simulation out."""
    with reported_as(AgentError):
        whole_number("simulations", simulations, 2)
    if recall_of(make_agent(rollout, rules, seed)) is not None:
        raise AgentError("rollouts keep no memory: name another agent, such as rollout=greedy")
    return BotAgent(functools.partial(_ismcts_bot, simulations, rollout), seed)


def _ismcts_bot(simulations: int, rollout: str, game: YanivGame, player: int, seed: int) -> Any:
    random = np.random.RandomState(seed)
    evaluator = _Rollout(make_agent(rollout, game.rules, seed), random)
    bot = ISMCTSBot(game, evaluator, _EXPLORATION, simulations, random_state=random)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, random.uniform))
    return bot
