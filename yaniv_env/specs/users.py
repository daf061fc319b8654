"""Users' own agents: a plain function made batched, and any ``act`` held to the rules."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from yaniv_env.actions import ACTIONS, CALL, PASS, action_name
from yaniv_env.engine.arguments import check_actions
from yaniv_env.errors import IllegalActionError
from yaniv_env.layout import SEAT_FIELDS, TABLE_FIELDS
from yaniv_env.readable import SeatView
from yaniv_env.readable.legality import Legality
from yaniv_env.rules import MAX_THROW, Rules
from yaniv_env.specs.blame import MisplayError, deed_of, failing_row
from yaniv_env.specs.protocol import Actions, Agent, Masks
from yaniv_env.view import View

REMEMBERED = 2**16
"""How many decisions a function agent keeps, or more if one batch needs it."""

_CHANGED_BY_A_THROW = ("hand", "hand_bits", "total", "throw", "cards", "known")


class FunctionAgent:
    """Asks ``function`` once for each turn, and plays its answer an action at a time.

    The rest of a turn is filed under what the seat sees, not under a row's number, so tables may
    come in any order.
    """

    def __init__(self, function: Callable[[SeatView], Any], name: str, seed: int) -> None:
        self.function, self.name, self._seed = function, name, seed
        self._rules: Rules | None = None
        self._decided: OrderedDict[tuple[bytes, tuple[int, ...], bool], int] = OrderedDict()

    def act(self, view: View, mask: Masks) -> Actions:
        """The next action of the function's turn, for each row."""
        if view.rules != self._rules:
            self._rules, self._decided = view.rules, OrderedDict()
        mask = np.asarray(mask, np.bool_)
        actions = np.where(mask[:, CALL], CALL, PASS)
        # A forced call or pass is not worth a question.
        choosing = mask[:, :CALL].any(axis=1) | (mask[:, CALL] & mask[:, PASS])
        turns = _turn_digests(view)
        for row in np.flatnonzero(choosing).tolist():
            begun = tuple(view.throw_order[row, : view.throw_size[row]].tolist())
            key = (turns[row], begun, bool(mask[row, CALL]))
            if key not in self._decided or not mask[row, self._decided[key]]:
                self._decide(SeatView(view, mask, row, self._seed), *key)
            self._decided.move_to_end(key)
            actions[row] = self._decided[key]
        while len(self._decided) > max(REMEMBERED, MAX_THROW * len(view)):
            self._decided.popitem(last=False)
        return actions

    def _decide(self, seat: SeatView, turn: bytes, begun: tuple[int, ...], may_call: bool) -> None:
        try:
            answer = self.function(seat)
        except (Exception, SystemExit) as error:
            raise _blame(self.name, deed_of(error), seat) from error
        try:
            actions = seat.actions(answer)
        except IllegalActionError as error:
            raise _blame(self.name, f"made an illegal move: {error}", seat) from None
        for action in actions:
            self._decided[turn, begun, may_call] = action
            begun, may_call = (*begun, action), False


def _turn_digests(view: View) -> list[bytes]:
    """For each row, a name for all that the seat sees which stays the same through its throw."""
    parts = [view.hand + view.throw, view.cards[:, 1:], view.known[:, 1:]]
    for field in (*TABLE_FIELDS, *SEAT_FIELDS):
        if field.name not in _CHANGED_BY_A_THROW and not field.name.startswith("throw_"):
            parts.append(getattr(view, field.name))
    rows = np.hstack([_as_bytes(part) for part in parts])
    return [hashlib.blake2b(row, digest_size=16).digest() for row in rows]


def _as_bytes(array: Any) -> Any:
    width = int(np.prod(array.shape[1:]))
    return np.ascontiguousarray(array).reshape(len(array), width).view(np.uint8)


class CheckedAgent:
    """A user's batched ``agent``. Its exceptions and illegal actions become ``AgentError``."""

    def __init__(self, agent: Agent, name: str) -> None:
        self.agent, self.name = agent, name

    def act(self, view: View, mask: Masks) -> Actions:
        """The agent's actions, once they are known to be legal."""
        mask = np.asarray(mask, np.bool_)
        if not len(view):
            return np.zeros(0, np.int64)
        try:
            answer = self.agent.act(view, mask.copy())
        except (Exception, SystemExit) as error:
            seat = SeatView(view, mask, failing_row(self.agent, view, mask)[0])
            raise _blame(self.name, deed_of(error), seat) from error
        try:
            actions = check_actions(answer, len(view))
        except IllegalActionError as error:
            raise _blame(self.name, f"answered wrongly: {error}", SeatView(view, mask)) from None
        in_range = (actions >= 0) & (actions < ACTIONS)
        legal = in_range & mask[np.arange(len(view)), actions * in_range]
        for row in np.flatnonzero(~legal).tolist():
            if mask[row].any():
                raise self._illegal(view, mask, row, int(actions[row]))
        return actions

    def _illegal(self, view: View, mask: Masks, row: int, action: int) -> MisplayError:
        legality = Legality(view, row, mask[row])
        words = f" ({action_name(action)})" if 0 <= action < ACTIONS else ""
        cause = f"action {action}{words}: {legality.objection([*legality.begun, action])}"
        return _blame(self.name, f"made an illegal move: {cause}", SeatView(view, mask, row))


def _blame(name: str, deed: str, seat: SeatView) -> MisplayError:
    return MisplayError(name, deed, f". It saw: {seat}")
