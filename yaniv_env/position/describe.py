"""From the engine's state to a position."""

from typing import Any

import numpy as np

from yaniv_env.cards import counted_cards, format_cards, rank_name
from yaniv_env.engine.native.jit import Record
from yaniv_env.engine.state import EVERYONE, NO_RANK, NOBODY, NOT_PLAYED, RECENT
from yaniv_env.position.build import ENDINGS, PHASES
from yaniv_env.position.schema import FORMAT
from yaniv_env.rules import Rules

_PHASE_NAMES = {number: name for name, number in PHASES.items()}
_ENDING_NAMES = {number: name for name, number in ENDINGS.items()}


def describe_table(rules: Rules, table: Record) -> dict[str, Any]:
    """Every key of a position, as plain data that JSON can hold."""
    seats = range(rules.players)
    active = int(table.active)
    sightings = sorted(
        zip(
            table.seen_card[: table.sightings].tolist(),
            table.seen_holder.tolist(),
            table.seen_by.tolist(),
            strict=False,
        )
    )

    def seen(holder: int, viewer: int | None) -> str:
        """What everyone knows of a hand, or what one viewer knows beyond that."""
        return format_cards(
            card
            for card, at, by in sightings
            if at == holder
            and (by == EVERYONE if viewer is None else by != EVERYONE and by >> viewer & 1)
        )

    return {
        "version": FORMAT.version,
        "hands": [_counted(table.hand[seat]) if active >> seat & 1 else None for seat in seats],
        "offer": format_cards(table.offer[: table.offer_size].tolist()),
        "to_move": int(table.to_move),
        "dealer": int(table.dealer),
        "scores": table.score[: rules.players].tolist(),
        "turn": int(table.turn),
        "throw": format_cards(table.throw[: table.throw_size].tolist()),
        "pile": _counted(table.pile),
        "stock": format_cards(table.stock[: table.stock_size].tolist()[::-1]),
        "offer_by": None if table.offer_by == NOBODY else int(table.offer_by),
        "caller": None if table.caller == NOBODY else int(table.caller),
        "phase": _PHASE_NAMES[table.phase],
        "known": [seen(holder, None) for holder in seats],
        "wild_rank": None if table.wild_rank == NO_RANK else rank_name(table.wild_rank),
        "spied": [[seen(h, viewer) for h in seats] for viewer in seats] if rules.spy else None,
        "recent": [_recent(table, seat) for seat in seats],
        "hand_number": int(table.hand_number),
        "places": [place or None for place in table.place[: rules.players].tolist()],
    }


def _counted(counts: Any) -> str:
    return format_cards(counted_cards(counts.tolist()))


def _recent(table: Record, seat: int) -> list[dict[str, str]]:
    thrown = table.thrown[seat]
    return [
        {
            "throw": format_cards(np.flatnonzero(thrown == RECENT - age).tolist()),
            "draw": _ENDING_NAMES[ending],
        }
        for age, ending in enumerate(table.endings[seat].tolist())
        if ending != NOT_PLAYED
    ]
