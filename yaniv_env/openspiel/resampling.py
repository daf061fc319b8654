"""A whole hand, hidden cards and all, that agrees with everything one seat has seen in it.

Each card dealt or drawn is a *slot*, which belongs to one shuffle: of the pack, or later of a pile.
The unseen cards of each shuffle are laid into its slots at random. They are then swapped about
until every player held what they threw, and could do what they did.
"""

import functools
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from yaniv_env.actions import CALL, DRAW, PASS, TAKE
from yaniv_env.cards import CARDS, NO_CARD
from yaniv_env.engine.native.bits import RANK_OF, has
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.engine.throws import after_jokers, next_cards, slappable
from yaniv_env.errors import YanivError
from yaniv_env.openspiel.hand import Seen
from yaniv_env.rules import Rules
from yaniv_env.specs.history import Kind

_MOST_STARTS, _SWAPS_AN_EVENT = 20, 10
_TEMPERATURE = 0.25
"""A swap that adds a conflict is kept now and then, to get out of a dead end."""
_STRAY = 0.1
"""How often a swap takes a card that was thrown already."""


@dataclass(eq=False, slots=True)
class Slot:
    """A card, with the unseen slots of its shuffle if it is one of them."""

    card: int
    seat: int | None = None
    shuffle: list["Slot"] | None = field(default=None, repr=False)


Cards = tuple[int, ...]
Step = Slot | int | Counter[int] | Callable[[Cards], bool]
"""A seat gains a slot, throws a card, is known to hold some, or has a hand that passes a test."""


class Conflict(NamedTuple):
    """A step that fails, and the unseen slots in hand. ``card`` is missing, if one is."""

    card: int | None
    held: list[Slot]
    step: int


def resample(rules: Rules, viewer: int, seen: Sequence[Seen], chance: random.Random) -> list[int]:
    """The actions and chance outcomes of a hand in which ``viewer`` has ``seen`` just this."""
    story = _Story(rules, viewer, seen)
    for _ in range(_MOST_STARTS):
        story.shuffle(chance)
        if _settle(story.steps, _SWAPS_AN_EVENT * len(story.history), chance):
            return [each.card if isinstance(each, Slot) else each for each in story.history]
    raise YanivError("no deal was found that agrees with this history")


def _settle(steps: list[list[Step]], swaps: int, chance: random.Random) -> bool:
    """Swap unseen cards until no seat has a conflict. False if that takes too long."""
    conflicts = [_conflicts(each) for each in steps]
    for _ in range(swaps):
        if not any(conflicts):
            return True
        seat = chance.choice([seat for seat, found in enumerate(conflicts) if found])
        if pair := _swap_for(conflicts[seat], steps[seat], chance):
            _try_swap(pair, steps, conflicts, chance)
    return False


def _conflicts(steps: list[Step]) -> list[Conflict]:
    held: list[Slot] = []
    found = []
    for index, step in enumerate(steps):
        if isinstance(step, Slot):
            # Cards that were seen come first, and so are thrown first.
            held.insert(0 if step.shuffle is None else len(held), step)
            continue
        cards = [slot.card for slot in held]
        failed: list[int | None] = []
        if isinstance(step, int):
            if step in cards:
                del held[cards.index(step)]
            else:
                failed = [step]
        elif isinstance(step, Counter):
            missing = [*(step - Counter(cards)).elements()]
            failed = [*missing]
            held[:0] = map(Slot, missing)  # So that a card that is missing counts once.
        elif not step(tuple(cards)):
            failed = [None]
        for card in failed:
            found.append(Conflict(card, [slot for slot in held if slot.shuffle], index))
    return found


def _swap_for(
    conflicts: list[Conflict], steps: list[Step], chance: random.Random
) -> tuple[Slot, Slot] | None:
    """Two slots of one shuffle, whose swap may settle one of a seat's conflicts."""
    card, slots, step = chance.choice(conflicts)
    if card is None:
        return (slot := chance.choice(slots), chance.choice(slot.shuffle or ())) if slots else None
    pairs = _pairs(slots, card)
    if not pairs or chance.random() < _STRAY:
        pairs = _pairs([each for each in steps[:step] if isinstance(each, Slot)], card)
    return chance.choice(pairs) if pairs else None


def _pairs(slots: list[Slot], card: int) -> list[tuple[Slot, Slot]]:
    return [(a, b) for a in slots for b in a.shuffle or () if b.card == card != a.card]


def _try_swap(
    pair: tuple[Slot, Slot],
    steps: list[list[Step]],
    conflicts: list[list[Conflict]],
    chance: random.Random,
) -> None:
    one, other = pair
    one.card, other.card = other.card, one.card
    changed = {slot.seat: _conflicts(steps[slot.seat]) for slot in pair if slot.seat is not None}
    worse = sum(len(found) - len(conflicts[seat]) for seat, found in changed.items())
    if worse > 0 and chance.random() > math.exp(-worse / _TEMPERATURE):
        one.card, other.card = other.card, one.card
        return
    for seat, found in changed.items():
        conflicts[seat] = found


class _Story:
    """A seat's history retold as each seat's ``steps``, and as the game's ``history``."""

    def __init__(self, rules: Rules, viewer: int, seen: Sequence[Seen]) -> None:
        self._rules, self._viewer = rules, viewer
        self.steps: list[list[Step]] = [[] for _ in range(rules.players)]
        self.history: list[Slot | int] = []
        self._shuffles: list[tuple[Counter[int], list[Slot]]] = []
        self._pile = Counter(dict(enumerate(rules.copies)))
        self._known: list[Counter[int]] = [Counter() for _ in range(rules.players)]
        self._stock = self._thrower = 0
        self._throw: list[int] = []
        self._played: set[int] = set()
        events = [(kind, rules.seat_at(viewer, player), card) for kind, player, card in seen]
        self._deal(events)
        for index, (kind, seat, card) in enumerate(events):
            self._note(kind, seat, card, events[index + 1 : index + 2])
            if kind == Kind.DREW_FOR_SEVEN and events[index - 1][0] != kind:
                self._draw_for_sevens(events[index:])
        self._check_throw(self._thrower, finished=False)

    def shuffle(self, chance: random.Random) -> None:
        """Lay the unseen cards of each shuffle at random, in its slots or in the stock."""
        for cards, slots in self._shuffles:
            slots += [Slot(NO_CARD, None, slots) for _ in range(cards.total() - len(slots))]
            unseen = [*cards.elements()]
            for slot, card in zip(slots, chance.sample(unseen, len(unseen)), strict=True):
                slot.card = card

    def _deal(self, events: list[Seen]) -> None:
        own = [card for kind, _, card in events if kind == Kind.DEALT]
        for seat in range(self._rules.players):
            for card in own if seat == self._viewer else [NO_CARD] * len(own):
                self._draw(seat, card)
        self._offer = [card for kind, _, card in events if kind == Kind.TURNED_UP]
        self._wild = [RANK_OF[card] for card in self._offer if self._rules.turn_up_wild]
        for card in self._offer:
            self._draw(None, card)

    def _draw(self, seat: int | None, card: int) -> Slot:
        if self._stock == 0:
            self._shuffles.append((self._pile, []))
            self._stock, self._pile = self._pile.total(), Counter()
        self._stock -= 1
        cards, unseen = self._shuffles[-1]
        slot = Slot(card, seat, unseen if card == NO_CARD else None)
        if card == NO_CARD:
            unseen.append(slot)
        else:
            cards[card] -= 1
        self.history.append(slot)
        if seat is not None:
            self._gain(seat, slot)
        return slot

    def _gain(self, seat: int, slot: Slot) -> None:
        self.steps[seat].append(slot)
        if slot.shuffle is None:
            self._known[seat][slot.card] += 1

    def _note(self, kind: Kind, seat: int, card: int, following: list[Seen]) -> None:
        if kind == Kind.THREW:
            self.history.append(card)
            self._throw.append(card)
            self._thrower = seat
            self._lose(seat, card)
        elif kind in (Kind.TOOK, Kind.DREW, Kind.PASSED):
            self.history.append({Kind.DREW: DRAW, Kind.PASSED: PASS}.get(kind, TAKE + card))
            if self._throw:
                slapped = [card for kind, _, card in following if kind == Kind.SLAPPED]
                self._end_throw(kind, seat, card, slapped)
        elif kind == Kind.CALLED:
            self.history.append(CALL)
            self.steps[seat].append(self._call_test(opening=seat not in self._played))
        elif kind == Kind.SPIED:
            self._known[seat][card] += 1
            if [event[:2] for event in following] != [(kind, seat)]:
                self.steps[seat].append(+self._known[seat])

    def _lose(self, seat: int, card: int) -> None:
        self.steps[seat].append(card)
        self._known[seat] -= Counter([card])

    def _end_throw(self, kind: Kind, seat: int, card: int, slapped: list[int]) -> None:
        self._check_throw(seat, finished=True)
        if kind == Kind.TOOK:
            self._offer.remove(card)
            self._gain(seat, Slot(card))
        elif slapped:
            self._draw(None, slapped[0])
        elif kind == Kind.DREW:
            slot = self._draw(seat, card)
            if self._rules.slap_down != "none" and card == NO_CARD:
                fits = slappable(rulebook(self._rules)[0], self._throw, len(self._throw))
                self.steps[seat].append(lambda hand: not has(fits, slot.card))
        self._pile.update(self._offer)
        self._offer, self._throw = self._throw + slapped, []
        self._played.add(seat)

    def _check_throw(self, seat: int, *, finished: bool) -> None:
        """A finished set or run needs only its cards. A single, or a beginning, may need more."""
        throw, last_resort = tuple(self._throw), self._rules.singles == "last_resort"
        if (len(throw) == 1 and last_resort) or (len(throw) > 1 and not finished):
            test = functools.lru_cache(None)(lambda c: _may_throw(self._rules, c, throw, finished))
            self.steps[seat].append(lambda hand: test(tuple(sorted(hand))))

    def _call_test(self, *, opening: bool) -> Callable[[Cards], bool]:
        rules = self._rules
        values = [0 if rank in self._wild else rules.rank_values[rank] for rank in RANK_OF]
        limit = math.inf if rules.highest_call is None else rules.highest_call
        if opening and rules.opening_call_limit is not None:
            limit = max(limit, rules.opening_call_limit)
        return lambda hand: not hand or sum(values[card] for card in hand) <= limit

    def _draw_for_sevens(self, events: list[Seen]) -> None:
        """They go round the table from the thrower. The viewer's own came in some order."""
        draws = [*itertools.takewhile(lambda event: event[0] == Kind.DREW_FOR_SEVEN, events)]
        counts = Counter(seat for _, seat, _ in draws)
        while counts:
            for seat in sorted(counts, key=lambda seat: self._rules.offset_of(self._thrower, seat)):
                self._draw(seat, NO_CARD)
            counts -= Counter(counts.keys())
        self._known[self._viewer].update(card for _, _, card in draws if card != NO_CARD)
        self.steps[self._viewer].append(+self._known[self._viewer])


def _may_throw(rules: Rules, kept: Cards, throw: Cards, finished: bool) -> bool:
    """Whether the last card of ``throw`` was legal for a player who then held ``kept``."""
    book, hand, size = rulebook(rules)[0], (*kept, throw[-1]), len(throw) - 1
    counts, held = np.bincount(hand, minlength=CARDS), sum(1 << card for card in set(hand))
    if size:
        return has(next_cards(book, counts, held, throw, size), throw[-1])
    starts = after_jokers(book, counts, held, 0)
    return not starts or (not finished and has(starts, throw[0]))
