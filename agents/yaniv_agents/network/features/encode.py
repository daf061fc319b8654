"""From a batch of views to the arrays that the network takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yaniv_agents.network.features.choices import fill_card, fill_knowledge, fill_outlook
from yaniv_agents.network.features.fields import (
    CHOICE,
    RANKS,
    SEAT,
    TABLE,
    ChoiceFeatures,
    Scratch,
    SeatFeatures,
    TableFeatures,
)
from yaniv_agents.network.features.match import score_choice, score_seat, score_table
from yaniv_agents.network.features.table import as_bits, fill_seat, fill_table, note_unseen
from yaniv_env.actions import ACTIONS, DRAW, TAKE
from yaniv_env.engine.native.jit import inline, kernel
from yaniv_env.engine.native.records import BySeat, Rows
from yaniv_env.engine.rulebook import Rulebook, rulebook
from yaniv_env.engine.state import Records
from yaniv_env.layout import ViewSeat, ViewTable, rule_features
from yaniv_env.specs.protocol import Masks
from yaniv_env.view import View

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


class Inputs(NamedTuple):
    """A batch of decisions. Only legal actions are described, so ``choices`` is one long list."""

    rules: Floats
    """The rules in force, the same for every row."""
    table: Floats
    """``(rows, features)``."""
    seats: Floats
    """``(rows, players, features)``: the viewer, the others in playing order, then those out."""
    offsets: Indices
    """``(rows, players)``: which of the view's seats each of those is."""
    unseen: Floats
    """``(rows, 14)``: the cards of each rank that may be in the stock or a hidden hand."""
    choices: Floats
    """``(choices, features)``, row by row."""
    rows: Indices
    """The row of each choice."""
    slots: Indices
    """Where each choice stands in ``actions``, flattened."""
    actions: Indices
    """``(rows, most choices)``: each row's legal actions, padded with -1."""
    last_round: bool
    """Whether a call gives the others one more turn."""


def encode(view: View, mask: Masks) -> Inputs:
    """Describe each row's table, players and legal actions. It reads nothing but the view."""
    mask = np.ascontiguousarray(mask, np.bool_)
    if mask.shape != (len(view), ACTIONS):
        raise ValueError(f"the mask has shape {mask.shape}, not ({len(view)}, {ACTIONS})")
    rows, slots, actions = _list_choices(mask)
    shape = view.seat_records.shape
    table, seats = np.zeros(len(view), TABLE), np.zeros(shape, SEAT)
    offsets, unseen = np.empty(shape, np.int64), np.empty((len(view), RANKS), np.float32)
    choices, space = np.zeros(len(rows), CHOICE), np.zeros(1, Scratch.dtype)
    seen = rulebook(view.rules), view.table_records, view.seat_records
    _fill(*seen, actions, space, table, seats, offsets, unseen, choices)
    return Inputs(
        rules=rule_features(view.rules),
        table=as_floats(table),
        seats=as_floats(seats),
        offsets=offsets,
        unseen=unseen,
        choices=as_floats(choices),
        rows=rows,
        slots=slots,
        actions=actions,
        last_round=view.rules.last_round,
    )


def as_floats(records: Records) -> Floats:
    """Records of floats as a plain array with one more axis."""
    return records.view(np.float32).reshape(*records.shape, records.dtype.itemsize // 4)


@kernel
def _list_choices(mask: Masks) -> tuple[Indices, Indices, Indices]:
    total, most = 0, 1
    for row in range(len(mask)):
        count = 0
        for action in range(ACTIONS):
            count += int(mask[row, action])
        total, most = total + count, max(most, count)
    rows, slots = np.empty(total, np.int64), np.empty(total, np.int64)
    actions = np.empty((len(mask), most), np.int64)
    index = 0
    for row in range(len(mask)):
        count = 0
        for action in range(ACTIONS):
            if mask[row, action]:
                rows[index], slots[index], actions[row, count] = row, row * most + count, action
                index, count = index + 1, count + 1
        for slot in range(count, most):
            actions[row, slot] = -1
    return rows, slots, actions


@inline
def has_scores(players: Rows[ViewSeat]) -> bool:
    """Whether anybody has a score."""
    scores = 0
    for offset in range(len(players)):
        scores |= int(players[offset].scores)
    return scores != 0


@inline
def _fill_seats(
    rules: Rulebook,
    view: ViewTable,
    players: Rows[ViewSeat],
    offsets: Indices,
    out: Rows[SeatFeatures],
) -> None:
    """Those who are in the hand come first."""
    active, last = 0, len(players) - 1
    for offset in range(len(players)):
        if players[offset].active or offset == 0:
            offsets[active] = offset
            active += 1
        else:
            offsets[last] = offset
            last -= 1
    scored = has_scores(players)
    for turn in range(active):
        player = players[offsets[turn]]
        known, hidden = fill_seat(view, player, out[turn])
        out[turn].distance = turn / (active - 1)
        if scored:
            score_seat(rules, players[0], player, known, hidden, out[turn])


@kernel
def _fill(
    book: Rows[Rulebook],
    views: Rows[ViewTable],
    seen: BySeat[ViewSeat],
    actions: Indices,
    space: Rows[Scratch],
    table: Rows[TableFeatures],
    seats: BySeat[SeatFeatures],
    offsets: Indices,
    unseen: Floats,
    choices: Rows[ChoiceFeatures],
) -> None:
    rules, scratch = book[0], space[0]
    index = 0
    for row in range(len(views)):
        view, players = views[row], seen[row]
        viewer, scored = players[0], has_scores(players)
        note_unseen(rules, view, players, scratch)
        for rank in range(RANKS):
            unseen[row, rank] = scratch.unseen_ranks[rank]
        fill_table(rules, view, players, scratch, table[row])
        if scored:
            score_table(rules, viewer, int(view.total), table[row])
        _fill_seats(rules, view, players, offsets[row], seats[row])
        following = offsets[row, 1]
        known_bits = as_bits(players[following].known)
        for slot in range(actions.shape[1]):
            action = int(actions[row, slot])
            if action < 0:
                break
            out = choices[index]
            index += 1
            total = fill_outlook(rules, view, int(viewer.cards), scratch, action, out)
            if scored:
                score_choice(rules, view, viewer, scratch, total, out)
            if action < DRAW:
                fill_card(rules, view, scratch, action, out)
                fill_knowledge(rules, players, following, known_bits, action % TAKE, out)
