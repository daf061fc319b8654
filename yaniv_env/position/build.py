"""From a position to the engine's state."""

from collections import Counter

import numpy as np

from yaniv_env.cards import CARDS, format_cards
from yaniv_env.engine import kernels
from yaniv_env.engine.explain import reason
from yaniv_env.engine.native.bits import RANK_OF, mix
from yaniv_env.engine.native.jit import Record
from yaniv_env.engine.rulebook import rulebook
from yaniv_env.engine.state import (
    DREW,
    END_CALL,
    EVERYONE,
    LEGAL,
    NO_RANK,
    NOBODY,
    OUTCOME,
    OVER,
    PASSED,
    RECENT,
    TABLE,
    TOOK,
    TURN,
    Records,
)
from yaniv_env.position.check import complete, refuse
from yaniv_env.position.schema import Position, PositionLike, read_position
from yaniv_env.rules import MAX_THROW, Rules

PHASES = {"turn": TURN, "end_call": END_CALL, "over": OVER}
ENDINGS = {"stock": DREW, "offer": TOOK, "pass": PASSED}


def build_table(
    rules: Rules, source: PositionLike, seed: int, episode: int
) -> tuple[Records, Records]:
    """New arrays of one table and of its legal actions."""
    position = read_position(source)
    unnamed = complete(rules, position)
    tables, legal = np.zeros(1, TABLE), np.zeros(1, LEGAL)
    table = tables[0]
    table.seed, table.episode = seed, episode
    _set_progress(table, position)
    _set_hands(rules, table, position)
    order = mix(seed, episode)
    shuffled = sorted(enumerate(unnamed), key=lambda entry: mix(order, entry[0]))
    _set_middle(table, position, [card for _, card in shuffled])
    if not kernels.take_up(rulebook(rules), tables):
        refuse("offer", f"{format_cards(position.offer or [])} is no single, set or rising run")
    kernels.fill_legal(rulebook(rules), tables, legal)
    _replay_throw(rules, tables, legal, position.throw or [])
    _set_memory(table, position)
    return tables, legal


def _set_progress(table: Record, position: Position) -> None:
    table.phase = PHASES[position.phase]
    table.to_move, table.dealer = position.to_move, position.dealer
    table.turn, table.hand_number = position.turn, position.hand_number
    table.caller = NOBODY if position.caller is None else position.caller
    table.wild_rank = NO_RANK if position.wild_rank is None else position.wild_rank
    table.score[: len(position.hands)] = position.scores
    table.place[: len(position.hands)] = [place or 0 for place in position.places or []]


def _set_hands(rules: Rules, table: Record, position: Position) -> None:
    """The throw starts back in the hand, so that the engine itself can check it."""
    values = np.where(table.wild_rank == RANK_OF, 0, rulebook(rules)[0].value)
    for seat, hand in enumerate(position.hands):
        if hand is None:
            continue
        cards = hand + (position.throw or []) if seat == position.to_move else hand
        table.active |= 1 << seat
        table.active_count += 1
        table.hand[seat] = _counts(cards)
        table.held[seat] = sum(1 << card for card in set(cards))
        table.cards[seat] = len(cards)
        table.total[seat] = values[cards].sum()


def _set_middle(table: Record, position: Position, unnamed: list[int]) -> None:
    offer, stock = position.offer or [], (position.stock or []) + unnamed
    if len(offer) > MAX_THROW:
        refuse("offer", f"no throw has {len(offer)} cards")
    table.offer[: len(offer)], table.offer_size = offer, len(offer)
    table.offer_by = NOBODY if position.offer_by is None else position.offer_by
    table.stock[: len(stock)], table.stock_size = stock[::-1], len(stock)
    table.pile[:] = _counts(position.pile or [])


def _counts(cards: list[int]) -> Records:
    return np.bincount(np.array(cards, np.int64), minlength=CARDS)


def _replay_throw(rules: Rules, tables: Records, legal: Records, throw: list[int]) -> None:
    rows, outcomes = np.zeros(1, np.int64), np.zeros(1, OUTCOME)
    for card in throw:
        index = kernels.step(rulebook(rules), tables, legal, rows, rows + card, outcomes, False)
        if index != kernels.ALL_LEGAL:
            refuse("throw", reason(rules, tables[0], [], card))


def _set_memory(table: Record, position: Position) -> None:
    for holder in range(len(position.hands)):
        public = (position.known[holder] if position.known else None) or []
        sightings = [(card, EVERYONE) for card in public]
        spied = [Counter(seen[holder] or []) for seen in position.spied or []]
        for card in sorted(set().union(*spied)):
            for copy in range(max(seen[card] for seen in spied)):
                viewers = sum(1 << seat for seat, seen in enumerate(spied) if seen[card] > copy)
                sightings.append((card, viewers))
        for card, viewers in sightings:
            index = table.sightings
            table.seen_card[index], table.seen_holder[index] = card, holder
            table.seen_by[index] = viewers
            table.sightings += 1
    for seat, turns in enumerate(position.recent or []):
        for age, turn in reversed(list(enumerate(turns))):
            table.thrown[seat, turn.throw] = RECENT - age
            table.endings[seat, age] = ENDINGS[turn.draw]
