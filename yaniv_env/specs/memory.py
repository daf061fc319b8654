"""Agents with memory: what they ask for, what they are given, and the bookkeeping in between.

>>> class Counting:
...     recall = Recall(state=0)
...     def act(self, view, mask, memory):
...         memory.state += 1
...         return mask.argmax(axis=1)
>>> agent = Counting()
>>> memories = Memories(Engine(tables=2), [agent])
>>> for _ in range(9):
...     _ = memories.step(memories.act(agent))
>>> memories.read(agent.recall).state.all().item()
True
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Number
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yaniv_env.engine.arguments import check_actions, check_rows
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.result import StepResult
from yaniv_env.engine.state import Records
from yaniv_env.errors import AgentError
from yaniv_env.specs.history import Event, Histories, in_words
from yaniv_env.specs.protocol import Actions, Agent, Masks
from yaniv_env.view import View

_IN_A_FORK = -1
_SEAT = np.dtype(
    [("table", np.int64), ("seat", np.int64), ("new_hand", np.bool_), ("new_match", np.bool_)]
)


@dataclass(frozen=True, eq=False)
class Recall:
    """An agent with one of these as its attribute ``recall`` plays by ``act(view, mask, memory)``.

    Args:
        state: What ``memory.state`` holds for one seat when its match begins: a number, an array,
            or any other object, of which each seat gets a copy.
        history: Whether ``memory`` has all that the seat has seen in the hand.
    """

    state: Any = None
    history: bool = False


class Memory:
    """What an agent remembers, for each row of a ``View``. Selecting rows makes a copy."""

    __slots__ = ("_history", "_seats", "_state")

    def __init__(self, seats: Records, state: NDArray[Any] | None, history: Records | None) -> None:
        self._seats, self._state, self._history = seats, state, history

    def __len__(self) -> int:
        return len(self._seats)

    def __getitem__(self, rows: Any) -> "Memory":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        kept = (None if part is None else part[chosen] for part in (self._state, self._history))
        return Memory(self._seats[chosen], *map(copy.deepcopy, kept))

    @property
    def table(self) -> Indices:
        """The table's number, which lasts for its match and may then go to another."""
        if (self._seats["table"] == _IN_A_FORK).any():
            raise AgentError(
                "this tool forks tables, and cannot copy what an agent files under memory.table: "
                "keep it in memory.state"
            )
        return self._seats["table"]

    @property
    def seat(self) -> Indices:
        """The seat's number."""
        return self._seats["seat"]

    @property
    def new_hand(self) -> NDArray[np.bool_]:
        """Whether this is the seat's first action in the hand."""
        return self._seats["new_hand"]

    @property
    def new_match(self) -> NDArray[np.bool_]:
        """Whether this is its first in the episode, be that a match or a single hand."""
        return self._seats["new_match"]

    @property
    def state(self) -> NDArray[Any]:
        """What the agent left here at the seat's last action. Change it, or assign to it."""
        if self._state is None:
            raise AgentError("memory.state needs its first value: set recall = Recall(state=...)")
        return self._state

    @state.setter
    def state(self, values: ArrayLike) -> None:
        self.state[...] = values

    @property
    def history(self) -> Records:
        """The hand so far, as ``(rows, longest)`` records of ``kind``, ``player`` and ``card``."""
        if self._history is None:
            raise AgentError("the history is kept on request: set recall = Recall(history=True)")
        return self._history

    def events(self, row: int) -> tuple[Event, ...]:
        """One row's history in words."""
        return in_words(self.history[row])


def recall_of(agent: object) -> Recall | None:
    """What the agent asks to have remembered, or None if it has no memory."""
    recall = getattr(agent, "recall", None)
    return recall if isinstance(recall, Recall) else None


def ask(agent: Any, view: View, mask: Masks, memory: Memory | None) -> Actions:
    """``agent.act``, for agents with memory and without."""
    actions: Actions = agent.act(view, mask) if memory is None else agent.act(view, mask, memory)
    return actions


class Memories:
    """The memory of every seat of ``engine``, for whichever of ``agents`` sit there.

    Step the tables through this, and call ``begin`` after resetting them or setting a position.
    While none of the agents has memory it keeps nothing. ``tables`` is as for the engine.
    """

    def __init__(self, engine: Engine, agents: Iterable[Agent] = ()) -> None:
        self.engine = engine
        self._players = engine.rules.players
        # Each of these has one entry for each seat of each table, and none until it is wanted.
        self._seats = np.zeros(0, _SEAT)
        self._states: dict[tuple[Any, ...], NDArray[Any]] = {}
        self._histories: Histories | None = None
        self.admit(agents)

    def admit(self, agents: Iterable[Agent]) -> None:
        """From now on keep what these agents need too."""
        for recall in filter(None, map(recall_of, agents)):
            count = len(self.engine) * self._players
            if not len(self._seats):
                self._seats = np.ones(count, _SEAT)
                self._seats["table"], self._seats["seat"] = divmod(np.arange(count), self._players)
            if recall.history and self._histories is None:
                self._histories = Histories(count)
                self._histories.begin(*self._views(self._rows(None)))

    def begin(self, tables: ArrayLike | None = None) -> None:
        """Forget everything, since these tables have begun new episodes."""
        if len(self._seats):
            rows = self._rows(tables)
            self._seats["new_match"][self._all_seats(rows)] = True
            self._begin_hands(rows)

    def act(self, agent: Agent, tables: ArrayLike | None = None) -> Actions:
        """The actions of any agent, for the seats that are to move."""
        view, mask = self.engine.view(tables), self.engine.action_mask(tables)
        if (recall := recall_of(agent)) is None:
            return agent.act(view, mask)
        memory = self.read(recall, tables)
        actions = ask(agent, view, mask, memory)
        self.write(memory, tables)
        return actions

    def read(self, recall: Recall, tables: ArrayLike | None = None) -> Memory:
        """What the seats to move remember. Nothing is noted until it goes back to ``write``."""
        if not len(self._seats) or (recall.history and self._histories is None):
            raise AgentError("this agent was not expected: name it in Memories(engine, agents)")
        movers = self._movers(tables)
        seats, state, history = self._seats[movers], None, None
        if recall.state is not None:
            first, fresh = _as_array(recall.state), np.flatnonzero(seats["new_match"])
            state = self._store(first.shape, first.dtype)[movers]
            state[fresh] = _copied(np.broadcast_to(first, (len(fresh), *first.shape)))
        if recall.history and self._histories is not None:
            history = self._histories.read(movers)
        return Memory(seats, state, history)

    def write(self, memory: Memory, tables: ArrayLike | None = None) -> None:
        """Keep what ``read`` gave for the same tables, before they are stepped."""
        movers = self._movers(tables)
        self._seats["new_hand"][movers] = self._seats["new_match"][movers] = False
        if (state := memory._state) is not None:  # noqa: SLF001
            self._store(state.shape[1:], state.dtype)[movers] = state

    def step(self, actions: ArrayLike, tables: ArrayLike | None = None) -> StepResult:
        """``engine.step``, witnessed by every seat."""
        if not len(self._seats):
            return self.engine.step(actions, tables)
        rows = self._rows(tables)
        if self._histories is None:
            result = self.engine.step(actions, rows)
        else:
            result = self._witness(self._histories, check_actions(actions, len(rows)), rows)
        if result.hand_over.any():
            self._seats["new_match"][self._all_seats(rows[result.done])] = True
            self._begin_hands(rows[result.hand_over])
        return result

    def fork(self, tables: ArrayLike | None = None, *, auto_reset: bool | None = None) -> Self:
        """``engine.fork``, with a copy of all that its seats remember."""
        twin = copy.copy(self)
        twin.keep(tables, auto_reset=auto_reset)
        twin._seats["table"] = _IN_A_FORK  # noqa: SLF001
        return twin

    def keep(self, tables: ArrayLike | None, *, auto_reset: bool | None = None) -> None:
        """Go on with only these tables, in a new ``engine``. To the agents nothing changes."""
        seats = self._all_seats(self._rows(tables)) if len(self._seats) else np.zeros(0, np.int64)
        self.engine = self.engine.fork(tables, auto_reset=auto_reset)
        self._seats = self._seats[seats]
        self._states = {kind: _copied(store[seats]) for kind, store in self._states.items()}
        self._histories = self._histories and self._histories.take(seats)

    def _witness(self, histories: Histories, actions: Actions, rows: Indices) -> StepResult:
        seats, before = self._views(rows)
        result = self.engine.step(actions, rows)
        after, going_on = self._views(rows)[1], ~result.hand_over.repeat(self._players)
        seen = actions.repeat(self._players)
        histories.note(seats[going_on], seen[going_on], before[going_on], after[going_on])
        return result

    def _begin_hands(self, rows: Indices) -> None:
        self._seats["new_hand"][self._all_seats(rows)] = True
        if self._histories is not None:
            self._histories.begin(*self._views(rows))

    def _store(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """A seat has one agent for a whole match, so agents with states alike share an array."""
        if (shape, dtype) not in self._states:
            self._states[shape, dtype] = np.zeros((len(self._seats), *shape), dtype)
        return self._states[shape, dtype]

    def _rows(self, tables: ArrayLike | None) -> Indices:
        count = len(self.engine)
        return np.arange(count) if tables is None else check_rows(tables, count, distinct=False)

    def _movers(self, tables: ArrayLike | None) -> Indices:
        rows = self._rows(tables)
        return rows * self._players + self.engine.to_move[rows]

    def _all_seats(self, rows: Indices) -> Indices:
        return (rows[:, None] * self._players + np.arange(self._players)).ravel()

    def _views(self, rows: Indices) -> tuple[Indices, View]:
        seats = self._all_seats(rows)
        return seats, self.engine.view(*divmod(seats, self._players))


def _as_array(state: Any) -> NDArray[Any]:
    if isinstance(state, Number) or hasattr(state, "__array__"):
        return np.asarray(state)
    holder = np.empty((), object)
    holder[()] = state
    return holder


def _copied(states: NDArray[Any]) -> NDArray[Any]:
    """Objects are copied one by one, so that no two seats share one."""
    return np.frompyfunc(copy.deepcopy, 1, 1)(states) if states.dtype == object else states
