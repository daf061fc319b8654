"""The PettingZoo environment: one table, with every seat played from outside."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo.utils.env import AECEnv, AECIterable

from yaniv_env.actions import ACTIONS
from yaniv_env.engine.arguments import check_actions
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.result import StepResult
from yaniv_env.engine.rulebook import Episode, Reward
from yaniv_env.envs import conventions
from yaniv_env.envs.conventions import Frame, History, Info, RenderMode, ResetNeededError
from yaniv_env.errors import IllegalActionError, YanivError, brief
from yaniv_env.record import GameRecord
from yaniv_env.rules import RulesLike
from yaniv_env.view import View

Observation = dict[str, NDArray[Any]]


class YanivAECEnv(AECEnv[str, Observation, Any]):
    """A game for PettingZoo. It checks order and actions itself, so it needs no wrappers.

    Args:
        rules: ``Rules``, a preset's name or a rules file.
        episode: ``"hand"`` or ``"match"``.
        reward: ``"margin"``, ``"points"`` or ``"place"``; by default the margin for hands and the
            place for matches.
        render_mode: ``"human"``, ``"ansi"`` or ``"rgb_array"``. All show every hand.
        end_together: A player who goes out waits, and terminates when the match does. For
            libraries that never take a dead step.
        **overrides: Any field of ``Rules``, such as ``players=4``.
    """

    metadata = {"name": "yaniv_v0", "is_parallelizable": False, **conventions.RENDER_METADATA}  # noqa: RUF012

    def __init__(
        self,
        rules: RulesLike = "yaniv",
        *,
        episode: Episode = "match",
        reward: Reward | None = None,
        render_mode: RenderMode | None = None,
        end_together: bool = False,
        **overrides: Any,
    ) -> None:
        self.rules = conventions.read_rules(rules, overrides, "end_together")
        if end_together not in (True, False):
            raise YanivError(f"end_together must be True or False, not {brief(end_together)}")
        self.end_together = bool(end_together)
        self.render_mode = conventions.check_render_mode(render_mode)
        self._engine = Engine(
            self.rules,
            1,
            episode=episode,
            reward=reward,
            auto_reset=False,
            seeds=secrets.randbits(63),
        )
        self._started = False
        self._history = History(self._engine)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: self._observation_space() for agent in self._seats}
        self.action_spaces = {agent: spaces.Discrete(ACTIONS) for agent in self._seats}
        self.state_space = spaces.Box(0, self._engine.state_high(), dtype=np.float32)
        self._seat_agents([], over=False)

    def observation_space(self, agent: str) -> spaces.Space[Observation]:
        """A ``Dict`` of ``observation`` and ``action_mask``."""
        self._seat(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """``Discrete(109)``."""
        self._seat(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal the next episode, or the first of ``seed``, or lay out ``options["position"]``."""
        (position,) = conventions.read_options(options, "position")
        # Work on a copy, so that a bad position leaves the game as it was.
        engine = self._engine if position is None else self._engine.fork()
        engine.reset(seeds=None if seed is None else conventions.table_seed(seed))
        agents = self.possible_agents
        if position is not None:
            engine.set_position(position)
        if position is not None and not self.end_together:
            hands = engine.position()["hands"]
            agents = [agent for agent in agents if hands[self._seats[agent]] is not None]
        self._engine, self._history, self._started = engine, History(engine), True
        self._seat_agents(agents, over=bool(engine.done[0]))
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play ``action`` for ``agent_selection``. An illegal one raises and changes nothing."""
        agent = self.agent_selection
        if self.terminations.get(agent, True):
            self._retire(agent, action)
            return
        chosen = check_actions(action, 1)
        result = self._engine.step(chosen)
        self._history.note(chosen.tolist(), [0])
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.infos[agent] = {}
        if result.turn_over[0]:
            self._select_mover()
            if result.hand_over[0]:
                self._finish_hand(result)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        """New arrays of what ``agent`` knows and may do. The mask is all zero off turn."""
        engine = self._game()
        if agent == self._mover:
            observation, mask = engine.observe(), engine.action_mask()[0].view(np.int8)
        else:
            observation, mask = engine.observe(seat=self._seat(agent)), np.zeros(ACTIONS, np.int8)
        return {"observation": observation[0], "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, Info]:
        """The observation, summed reward, flags and info of ``agent_selection``."""
        if not self.agents:
            raise self._reset_needed()
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> AECIterable[str, Observation, Any]:
        """Yield ``agent_selection`` until every agent has taken its dead step."""
        self._game()
        return super().agent_iter(max_iter)

    def view(self, agent: str | None = None) -> View:
        """What ``agent`` knows, by default ``agent_selection``, in the form an ``Agent`` reads."""
        return self._game().view(seat=self._seat(self.agent_selection if agent is None else agent))

    def state(self) -> NDArray[np.float32]:
        """Hidden truth, for critics: seat 0's observation, every hand, then the stock."""
        state: NDArray[np.float32] = self._game().state()[0]
        return state

    def position(self) -> dict[str, Any]:
        """Hidden truth: the whole table, in the form that ``reset`` takes."""
        return self._game().position()

    def record(self, players: Sequence[str] | None = None) -> GameRecord:
        """The episode so far, ready to ``save``, with a name for each seat if given."""
        self._game()
        return self._history.record(0, players)

    def render(self) -> Frame:
        """Print the open-handed table, or return it as text or as a picture."""
        engine = self._game()
        return conventions.show(self.render_mode, engine.view(), engine.hands())

    def close(self) -> None:
        """There is nothing to release."""

    def _observation_space(self) -> spaces.Space[Any]:
        return spaces.Dict(
            observation=conventions.observation_box(self.rules.players),
            action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
        )

    def _game(self) -> Engine:
        if not self._started:
            raise self._reset_needed()
        return self._engine

    def _reset_needed(self) -> ResetNeededError:
        cause = "the episode is over" if self._started else "no episode has started"
        return ResetNeededError(f"{cause}: call reset() first")

    def _seat(self, agent: str) -> int:
        if agent not in self.possible_agents:
            last = self.possible_agents[-1]
            raise YanivError(f"there is no agent {brief(agent)}: use 'player_0' to {last!r}")
        return self._seats[agent]

    def _seat_agents(self, agents: list[str], over: bool) -> None:
        self.agents = list(agents)
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, over)
        self.truncations = dict.fromkeys(agents, False)
        self.infos = {agent: {} for agent in agents}
        self._owed = dict.fromkeys(agents, 0.0)
        self._skip_agent_selection = None  # type: ignore[assignment]
        self._select_mover()
        self._deads_step_first()

    def _select_mover(self) -> None:
        # The two differ while those who have gone out take their dead steps.
        self.agent_selection = self._mover = self.possible_agents[self._engine.to_move[0]]

    def _finish_hand(self, result: StepResult) -> None:
        rewards, places = result.rewards[0].tolist(), result.places[0].tolist()
        (hand,) = conventions.hand_infos(result, np.zeros(1, np.int64))
        hand["hand_number"] = int(self._engine.view().hand_number[0]) - (not result.done[0])
        waiting = self.end_together and not result.done[0]
        for agent in self.agents:
            seat = self._seats[agent]
            self._owed[agent] += rewards[seat]
            # A place is paid as its agent terminates, and points after every hand.
            if not (waiting and self._engine.reward == "place"):
                self.rewards[agent], self._owed[agent] = self._owed[agent], 0.0
            self.infos[agent] = {k: v.copy() if type(v) is list else v for k, v in hand.items()}
            if places[seat] and not waiting:
                self.terminations[agent] = True
                self.infos[agent]["place"] = places[seat]
        self._accumulate_rewards()
        self._deads_step_first()

    def _retire(self, agent: str, action: int | None) -> None:
        if not self.agents:
            raise self._reset_needed()
        if action is not None:
            raise IllegalActionError(f"{agent} has finished: step(None), not {brief(action)}")
        self._was_dead_step(None)
