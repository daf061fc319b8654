"""What the viewer's page is given. tests/browser.py tests what it draws."""

import html
import re
from collections import Counter

import pytest

from support import DATA
from support.games import EVERY_GAME, label
from support.recorded import CARD, careless_game, data_of, scripted
from yaniv_env import Rules, YanivError
from yaniv_env.cards import card_name
from yaniv_env.record import GameRecord
from yaniv_env.record.replay import Replay

SAMPLE = DATA / "record_v1.jsonl"


def in_sight(view):
    counts = view.hand + view.throw + view.offer + view.pile + view.known.sum(axis=1)
    return {card_name(card) for card in counts[0].nonzero()[0]}


@pytest.mark.parametrize("rules", EVERY_GAME, ids=label)
def test_a_seats_page_names_a_card_only_once_the_seat_has_seen_it(rules):
    record = careless_game(rules, steps=90)
    replay, seen = Replay(record.header), set()
    for line, event in zip(record.lines, data_of(record.to_html(1))["events"], strict=False):
        replay.add(line)
        seen = set() if event["event"] == "deal" else seen
        seen |= in_sight(replay.table.view(seat=1))
        if event["event"] != "result":  # There, all hands are laid down.
            assert set(CARD.findall(str(event))) <= seen


def test_the_source_of_a_seats_page_does_not_depend_on_hidden_cards():
    def page(theirs, stock, seat):
        position = {"hands": ["Kh 4c 2s", f"Qd {theirs}"], "offer": "5h", "stock": f"3d {stock}"}
        return scripted(position, "Kh draw", "Qd draw").to_html(seat)

    assert page("7s 8s", "9c Tc", 0) == page("Ah Jo", "6d Js", 0)
    assert page("7s 8s", "9c Tc", None) != page("Ah Jo", "6d Js", None)
    assert set(CARD.findall(page("7s 8s", "9c", 0))) == {"Kh", "4c", "2s", "5h", "3d", "Qd"}


def test_each_table_holds_the_cards_of_its_turn():
    record = GameRecord.load(SAMPLE)
    events = data_of(record.to_html())["events"]
    assert [{key: it[key] for key in it.keys() - {"table"}} for it in events] == record.events()
    first = events[1]["table"]
    assert (first["offer"], first["stock"], first["cards"]) == ("7c 7s", 39, [5, 5, 2])
    assert Counter(first["hands"][0].split()) == Counter("Ac 7h Js 6d Kh".split())  # noqa: SIM905
    assert first["totals"][2] == 11
    assert events[2]["table"]["known"] == ["7c", "", ""]


@pytest.mark.parametrize("name", ["</script><b>", "<!--<script>", "{{ 7 * 7 }}", "</title>&amp;"])
def test_a_name_stays_text(name):
    page = careless_game(Rules(), players=[name, "Ben"], steps=4).to_html()
    plain = careless_game(Rules(), players=["Ana", "Ben"], steps=4).to_html()
    assert page.count("<") == plain.count("<")
    assert data_of(page)["names"] == [name, "Ben"]


def test_the_page_needs_no_other_file():
    page = GameRecord.load(SAMPLE).to_html()
    assert "default-src 'none'" in page
    assert not re.search(r'://|\bsrc=|url\(|@import|href="[^#]', page)


def test_a_notebook_is_given_the_same_page_in_a_frame():
    record = GameRecord.load(SAMPLE)
    assert html.unescape(re.search('srcdoc="([^"]*)"', record._repr_html_())[1]) == record.to_html()


def test_a_seat_that_the_game_lacks_is_refused():
    with pytest.raises(YanivError, match="seat must be a whole number, from 0 to 2"):
        GameRecord.load(SAMPLE).to_html(3)
