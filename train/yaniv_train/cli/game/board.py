"""The table as the person sees it on their move."""

from yaniv_env.cards import RANKS, format_cards
from yaniv_env.readable import SeatView
from yaniv_env.render.scene import Player, scene_of
from yaniv_env.view import View
from yaniv_train.cli.game.terminal import Terminal
from yaniv_train.cli.game.wording import Names, faces, in_order, listed


def show_board(terminal: Terminal, view: View, seat: SeatView, names: Names) -> None:
    """The scoreboard with the card counts, in playing order, then the offer and the hand."""
    players = scene_of(view, None).players
    order = [seat.seat, *(other.seat for other in seat.opponents)]
    order += [player.seat for player in players if not player.active]
    rows = [_row(players[number], names) for number in order]
    header = ("", "score", "cards", "seen" if any(row[-1] for row in rows) else "")
    terminal.say()
    terminal.columns([header, *rows], "<>>*", header=True)
    terminal.say()
    facts = [("Stock", f"{seat.stock_size} cards" if seat.stock_size else "empty")]
    wild = [RANKS[rank] for rank in range(len(RANKS)) if _wild(view, rank)]
    facts += [("Wild", f"every {rank.replace('T', '10')} counts 0") for rank in wild]
    facts.append(("You threw" if seat.end_call else "On offer", _offer(seat)))
    if seat.begun:
        facts.append(("Put down", faces(seat.begun)))
    facts.append(("Your hand", f"{in_order(seat.hand)}   total {seat.total}{_calling(seat)}"))
    terminal.columns(facts, "<*")
    terminal.say()


def _row(player: Player, names: Names) -> tuple[str, ...]:
    count = str(len(player.shown) + player.hidden) if player.active else "out"
    seen = "" if player.seat == names.me else faces(format_cards(player.shown))
    called = "(has called)" if "called" in player.notes else ""
    return names[player.seat], str(player.score), count, f"{seen} {called}".strip()


def _wild(view: View, rank: int) -> bool:
    return bool(view.rank_values[0, rank] != view.rules.rank_values[rank])


def _offer(seat: SeatView) -> str:
    cards = faces(seat.offer) or "nothing"
    if seat.end_call or set(seat.takeable) == set(seat.offer):
        return cards
    takeable = [faces(card) for card in dict.fromkeys(seat.offer) if card in seat.takeable]
    return f"{cards}   (you may take {listed(takeable or ['none'], 'or')})"


def _calling(seat: SeatView) -> str:
    if seat.last_round:
        return "   (your last turn)"
    if seat.can_call:
        return "   (you may call)"
    limit = seat.rules.highest_call
    return f"   (call at {limit} or less)" if limit is not None and seat.total > limit else ""
