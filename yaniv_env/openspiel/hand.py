"""One hand on the real engine, with every card dealt or drawn as a step of its own."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from yaniv_env.actions import CALL, DRAW, TAKE
from yaniv_env.cards import NO_CARD, counted_cards
from yaniv_env.chance import deal, dealt_in_turn, next_draw
from yaniv_env.engine.batch import Engine
from yaniv_env.engine.state import NOBODY
from yaniv_env.rules import Rules
from yaniv_env.specs.history import Kind

Seen = tuple[Kind, int, int]
"""An event as ``Memory.history`` has it: its kind, its player counted from the viewer, its card."""
Logged = tuple[Kind, int, int, int]
"""Its kind, seat and card, and the one seat that saw the card, or ``NOBODY`` if all did."""


class Hand(NamedTuple):
    """It never changes, so copies of a game state share it. Seat 0 moves first."""

    rules: Rules
    engine: Engine | None = None
    """None until the deal is complete."""
    cards: tuple[int, ...] = ()
    """Those that have come so far of the deal, or of what ``action`` draws."""
    action: int | None = None
    pool: tuple[int, ...] = ()
    """If chance is to move, a count of each card that may come."""
    log: tuple[Logged, ...] = ()
    mover: int = NOBODY
    """``NOBODY`` while chance is to move, and at the end."""
    margins: tuple[float, ...] = ()

    def __deepcopy__(self, memo: Any) -> "Hand":
        return self

    @property
    def table(self) -> Engine:
        """The engine, once the deal is complete."""
        assert self.engine is not None
        return self.engine

    def after(self, choice: int) -> "Hand":
        """The hand after a player's action, or after the card that chance picks."""
        if not self.pool:
            return self._carry_out(choice, ())
        if self.action is not None:
            return self._carry_out(self.action, (*self.cards, choice))
        cards, pool = (*self.cards, choice), list(self.pool)
        pool[choice] -= 1
        log = tuple(_dealt(self.rules, cards))
        if len(cards) < sum(dealt_in_turn(self.rules)):
            return Hand(self.rules, cards=cards, pool=tuple(pool), log=log)
        return _opening(self.rules, log)

    def _carry_out(self, action: int, drawn: tuple[int, ...]) -> "Hand":
        """Play ``action``, unless it needs a further card first."""
        before = self.table
        if any(pool := _next_draw(before, action, drawn)):
            return Hand(self.rules, before, drawn, action, pool, self.log)
        engine = before.fork()
        if drawn:
            engine.stack(list(drawn))
        result = engine.step([action])
        seat = int(result.seat[0])
        log = (*self.log, *_played(seat, action, drawn, bool(result.slapped[0])))
        if action >= TAKE and (self.rules.sevens or self.rules.spy):
            log += tuple(_set_off(before, engine, seat))
        if result.done[0]:
            return Hand(self.rules, engine, log=log, margins=tuple(result.rewards[0].tolist()))
        return Hand(self.rules, engine, log=log, mover=int(engine.to_move[0]))

    def seen_by(self, viewer: int) -> list[Seen]:
        """All that one seat has seen, in order."""
        offsets = [self.rules.offset_of(viewer, seat) for seat in range(self.rules.players)]
        seen: list[Seen] = []
        for kind, seat, card, witness in self.log:
            shown = witness in (NOBODY, viewer)
            if shown or kind not in (Kind.DEALT, Kind.SPIED):
                player = 0 if kind == Kind.TURNED_UP else offsets[seat]
                seen.append((kind, player, card if shown else NO_CARD))
        return _in_order(seen) if self.rules.sevens else seen


def begin(rules: Rules) -> Hand:
    """A hand before its first card."""
    return Hand(rules, pool=tuple(rules.copies))


@functools.lru_cache(maxsize=4096)
def _opening(rules: Rules, log: tuple[Logged, ...]) -> Hand:
    return Hand(rules, deal(rules, [[card for _, _, card, _ in log]]), log=log, mover=0)


def _dealt(rules: Rules, cards: tuple[int, ...]) -> Iterator[Logged]:
    size = rules.hand_size
    for seat in range(rules.players):
        yield from ((Kind.DEALT, seat, card, seat) for card in sorted(cards[size * seat :][:size]))
    yield from ((Kind.TURNED_UP, 0, card, NOBODY) for card in cards[size * rules.players :])


def _next_draw(engine: Engine, action: int, drawn: tuple[int, ...]) -> tuple[int, ...]:
    if engine.rules.sevens and action >= TAKE:
        return tuple(next_draw(engine, np.array([action]), np.array([drawn], int))[0].tolist())
    draws = action == DRAW and not drawn and engine.action_mask()[0, DRAW]
    return tuple(engine.drawable()[0].tolist()) if draws else ()


def _played(seat: int, action: int, drawn: tuple[int, ...], slapped: bool) -> Iterator[Logged]:
    if action < DRAW:
        yield Kind.THREW if action < TAKE else Kind.TOOK, seat, action % TAKE, NOBODY
    elif action > DRAW:
        yield Kind.CALLED if action == CALL else Kind.PASSED, seat, NO_CARD, NOBODY
    else:
        yield Kind.DREW, seat, drawn[0], seat
        if slapped:
            yield Kind.SLAPPED, seat, drawn[0], NOBODY


def _set_off(before: Engine, after: Engine, thrower: int) -> Iterator[Logged]:
    """The draws for sevens, and what a spy learnt."""
    gained = (after.hands() - before.hands())[0]
    learnt = (after.view(seat=thrower).known - before.view(seat=thrower).known)[0]
    others = [(n, before.rules.seat_at(thrower, n)) for n in range(1, before.rules.players)]
    for _, seat in others:
        yield from ((Kind.DREW_FOR_SEVEN, seat, c, seat) for c in counted_cards(gained[seat]))
    for offset, seat in others:
        yield from ((Kind.SPIED, seat, card, thrower) for card in counted_cards(learnt[offset]))


def _in_order(seen: list[Seen]) -> list[Seen]:
    """A history lists the draws for one throw's sevens from the viewer round the table."""
    runs = itertools.groupby(seen, lambda event: event[0] == Kind.DREW_FOR_SEVEN)
    return [event for sevens, run in runs for event in (sorted(run) if sevens else run)]
