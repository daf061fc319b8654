"""All that each seat has seen in its hand, in order.

Events are read off the seat's own views before and after each action, so they hold no more.
"""

import copy
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yaniv_env.actions import CALL, DRAW, PASS, TAKE
from yaniv_env.cards import NO_CARD, card_name
from yaniv_env.engine.kernels import Indices
from yaniv_env.engine.state import Records
from yaniv_env.specs.protocol import Actions
from yaniv_env.view import View

EVENT = np.dtype([("kind", np.int8), ("player", np.int8), ("card", np.int8)])
"""``player`` counts from the viewer, as in a ``View``. ``card`` is -1 where none was seen."""

_FIRST_ROOM = 64


class Kind(IntEnum):
    """What happened. An event has one card at most, so a throw of three is three events."""

    NOTHING = 0  # pads a history that is shorter than others in its batch
    JOINED = 1  # the hand was under way, and what came before is missing
    DEALT = 2
    TURNED_UP = 3
    THREW = 4
    TOOK = 5
    DREW = 6
    CALLED = 7
    PASSED = 8
    SLAPPED = 9
    DREW_FOR_SEVEN = 10
    SPIED = 11  # the viewer learnt that the player holds the card


class Event(NamedTuple):
    """One event in words, such as ``("took", 1, "5h")``."""

    kind: str
    player: int
    card: str | None


def in_words(history: Records) -> tuple[Event, ...]:
    """One row of events, without its padding."""
    return tuple(
        Event(Kind(kind).name.lower(), player, None if card == NO_CARD else card_name(card))
        for kind, player, card in history.tolist()
        if kind != Kind.NOTHING
    )


class Histories:
    """``count`` lists of events. Each belongs to one seat of one table, and is named by number."""

    def __init__(self, count: int) -> None:
        self._events = np.zeros((count, _FIRST_ROOM, EVENT.itemsize), np.int8)
        self._sizes = np.zeros(count, np.int64)

    def read(self, lists: Indices) -> Records:
        """A copy of the events, as ``(lists, longest)``."""
        longest = self._sizes[lists].max(initial=0)
        return self._events[lists, :longest].view(EVENT)[..., 0]

    def take(self, lists: Indices) -> Self:
        """A copy with only these lists."""
        twin = copy.copy(self)
        vars(twin).update(_events=self._events[lists], _sizes=self._sizes[lists])
        return twin

    def begin(self, lists: Indices, view: View) -> None:
        """Start again with the cards of a new hand, in the order of their ids."""
        self._events[lists], self._sizes[lists] = 0, 0
        under_way = (view.turn > 0) | (view.throw_size > 0) | view.played.any(axis=1)
        self._add(lists[under_way], Kind.JOINED)
        rows, cards = _each(view.hand)
        self._add(lists[rows], Kind.DEALT, 0, cards)
        rows, cards = _each(view.offer * ~view.offer_by.any(axis=1, keepdims=True))
        self._add(lists[rows], Kind.TURNED_UP, 0, cards)

    def note(self, lists: Indices, actions: Actions, before: View, after: View) -> None:
        """Add an action that did not end the hand, and all that it set off."""
        movers, gained = before.to_move.argmax(axis=1), after.hand - before.hand
        slapped = (after.offer - before.throw) * (actions == DRAW)[:, None]
        drawn = np.where(movers == 0, (gained + slapped).argmax(axis=1), NO_CARD)
        cases = [actions < TAKE, actions < DRAW, actions == DRAW, actions == CALL, actions == PASS]
        kinds = np.select(cases, [Kind.THREW, Kind.TOOK, Kind.DREW, Kind.CALLED, Kind.PASSED])
        cards = np.select(cases[:3], [actions, actions - TAKE, drawn], NO_CARD)
        self._add(lists, kinds, movers, cards)
        rows, cards = _each(slapped)
        self._add(lists[rows], Kind.SLAPPED, movers[rows], cards)
        if before.rules.sevens:
            rows, cards = _each(gained * (movers != 0)[:, None])
            self._add(lists[rows], Kind.DREW_FOR_SEVEN, 0, cards)
            player = np.arange(before.rules.players)
            others = (player != 0) & (player != movers[:, None])
            rows, players = _each((after.cards - before.cards) * others)
            self._add(lists[rows], Kind.DREW_FOR_SEVEN, players)
        if before.rules.spy:
            learnt = (after.known - before.known)[:, 1:] * (movers == 0)[:, None, None]
            rows, players, cards = _each(learnt)
            self._add(lists[rows], Kind.SPIED, players + 1, cards)

    def _add(
        self, lists: Indices, kinds: ArrayLike, players: ArrayLike = 0, cards: ArrayLike = NO_CARD
    ) -> None:
        """Append an event for each of ``lists``, in which repeats lie together."""
        if not len(lists):
            return
        index = np.arange(len(lists))
        first = np.maximum.accumulate(index * (np.diff(lists, prepend=-1) != 0))
        places = self._sizes[lists] + index - first
        while places.max() >= self._events.shape[1]:
            self._events = np.concatenate([self._events, np.zeros_like(self._events)], axis=1)
        for field, values in enumerate((kinds, players, cards)):
            self._events[lists, places, field] = values
        np.add.at(self._sizes, lists, 1)


def _each(counts: NDArray[Any]) -> tuple[Indices, ...]:
    """The index of each count, as many times over as it says."""
    where = np.nonzero(counts > 0)
    return tuple(axis.repeat(counts[where]) for axis in where)
