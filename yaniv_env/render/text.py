"""A table as plain text."""

import textwrap
from typing import Any

from numpy.typing import NDArray

from yaniv_env.cards import format_cards
from yaniv_env.render.scene import Player, scene_of
from yaniv_env.view import View

_WIDTH = 80


def table_text(view: View, hands: NDArray[Any] | None = None) -> str:
    """One table as its viewer knows it, or open-handed given ``hands`` from ``Engine.hands``.

    ``>`` marks the seat to move, and ``??`` is a card that the viewer does not know.
    """
    scene = scene_of(view, hands)
    offer = format_cards(scene.offer) or "none"
    if scene.takeable:
        offer += f" (may take {format_cards(scene.takeable)})"
    lines = [scene.title, *map(_player_line, scene.players), f"offer: {offer}"]
    if scene.throw:
        lines.append(f"throwing: {format_cards(scene.throw)}")
    return "\n".join([*lines, f"stock: {scene.stock_size}, pile: {scene.pile_size}"])


def _player_line(player: Player) -> str:
    label = f"{'>' if player.to_move else ' '} player_{player.seat}  score {player.score:<3}  "
    if not player.active:
        return f"{label}out"
    cards = (format_cards(player.shown) + " ??" * player.hidden).strip() or "no cards"
    notes = player.notes if player.total is None else [f"total {player.total}", *player.notes]
    lines = textwrap.wrap(cards, _WIDTH, initial_indent=label, subsequent_indent=" " * len(label))
    return "\n".join(lines) + (f"  ({', '.join(notes)})" if notes else "")
