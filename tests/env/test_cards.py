"""Card notation, and the action ids built on it."""

import pytest

from yaniv_env import actions
from yaniv_env.cards import (
    MAX_TEXT,
    card_name,
    counted_cards,
    format_cards,
    parse_card,
    parse_cards,
    parse_rank,
    rank_name,
)
from yaniv_env.errors import CardError, IllegalActionError


def test_an_id_is_thirteen_times_the_suit_plus_the_rank():
    assert parse_cards("Ac 2c Kc Ad Qd Ah As Ks Jo") == [0, 1, 12, 13, 24, 26, 39, 51, 52]


def test_every_card_and_rank_reads_back_as_written():
    assert parse_cards(format_cards(range(53))) == list(range(53))
    assert [parse_rank(rank_name(rank)) for rank in range(14)] == list(range(14))


@pytest.mark.parametrize(
    "text",
    [
        "Th",
        "tH",
        "10H",
        "H10",
        "hT",
        "♥10",
        "10♥",
        "T♡",
        "10♥\ufe0f",
        " 10h\n",
        "\ufeffTh",
        "１０ｈ",
    ],
)
def test_a_card_reads_as_people_type_it(text):
    assert card_name(parse_card(text)) == "Th"


def test_every_card_reads_suit_first():
    assert parse_cards(" ".join(card_name(card)[::-1].upper() for card in range(52))) == [
        *range(52)
    ]


def test_suit_symbols_filled_or_hollow():
    assert format_cards(parse_cards("2♣ 3♦ 4♥ 5♠ 2♧ 3♢ 4♡ 5♤")) == "2c 3d 4h 5s 2c 3d 4h 5s"


@pytest.mark.parametrize("text", ["Jo", "JO", "joker", "Joker", "🃏"])
def test_a_joker_reads_as_people_type_it(text):
    assert parse_card(text) == 52


@pytest.mark.parametrize("text", ["9s Ah 9s", "9s,Ah,9s,", " 9s ;\tAh,\r\n9s", "9s\xa0Ah  9s"])
def test_lists_keep_their_order_and_twins_with_any_separator(text):
    assert parse_cards(text) == [47, 26, 47]


def test_a_blank_list_has_no_cards():
    assert parse_cards("") == parse_cards(" , ") == []


@pytest.mark.parametrize("text", ["", "J", "1h", "11h", "100h", "Ax", "hh", "oJ", "AhKh", 26, None])
def test_anything_else_is_refused_with_the_notation(text):
    with pytest.raises(CardError, match="is not a card: write the rank"):
        parse_card(text)


def test_the_bad_card_in_a_list_is_named():
    with pytest.raises(CardError, match="'1S' is not a card"):
        parse_cards("Ah 1S 2c")


def test_a_list_must_be_text_within_the_limit():
    assert parse_cards("Ah".ljust(MAX_TEXT)) == [26]
    with pytest.raises(CardError, match=f"at most {MAX_TEXT}"):
        parse_cards("Ah".ljust(MAX_TEXT + 1))
    with pytest.raises(CardError, match="written as text"):
        parse_cards(["Ah"])


def test_ranks_read_as_people_type_them():
    assert [parse_rank(text) for text in ("a", "10", "t", "j", "joker")] == [0, 9, 9, 10, 13]


@pytest.mark.parametrize("text", ["", "1", "23", "Ah"])
def test_what_is_no_rank_is_refused(text):
    with pytest.raises(CardError, match="is not a rank"):
        parse_rank(text)


@pytest.mark.parametrize("card", [-1, 53])
def test_an_id_out_of_range_has_no_name(card):
    with pytest.raises(CardError, match="from 0 to 52"):
        card_name(card)


def test_counts_become_a_list_of_cards():
    assert counted_cards([0, 2, 0, 1]) == [1, 1, 3]


def test_action_ids_are_the_published_ones():
    names = [actions.action_name(action) for action in (0, 52, 53, 105, 106, 107, 108)]
    assert names == ["throw Ac", "throw Jo", "take Ac", "take Jo", "draw", "call", "pass"]
    assert (actions.throw("Ah"), actions.take("Ah")) == (26, 79)


@pytest.mark.parametrize("action", [-1, 109])
def test_an_action_out_of_range_has_no_name(action):
    with pytest.raises(IllegalActionError, match="0 to 108"):
        actions.action_name(action)
