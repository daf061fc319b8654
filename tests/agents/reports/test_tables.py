import numpy as np
import pytest

from yaniv_agents.reports.measures import Measure
from yaniv_agents.reports.tables import Entry, TextTable, plain_text
from yaniv_agents.stats.intervals import Tally

ROWS = [["me", Entry("+1.20", "±0.05"), "3"], ["you", "", "40"]]


def test_a_wide_table_is_split_and_notes_go_under_their_figures():
    table = TextTable(["agent", "a", "b"], ROWS, stacked=True)
    assert plain_text(*table.split(1)).splitlines() == [
        *("agent      a", "me     +1.20", "       ±0.05", "you"),
        *("agent   b", "me      3", "you    40"),
    ]


def test_markdown():
    assert TextTable(["agent", "a", "b"], ROWS[:1]).markdown().splitlines() == [
        "| agent | a | b |",
        "|---|---|---|",
        "| me | +1.20 ±0.05 | 3 |",
    ]


def test_text_stays_text_wherever_it_stands():
    text = '<b>"[red]\x1b'
    table = TextTable([text, text], [[text, Entry(text, text, style=text)]])
    assert table.html().count("&lt;b&gt;&#34;") == 6
    assert plain_text(text, table).count('<b>"[red]\\x1b') == 6


def test_a_terminal_stacks_and_splits_a_table_rather_than_cut_its_figures():
    entry = Entry("100.0", "84.0 to 100.0")
    for columns, lines in ((2, 2), (4, 3), (7, 6)):
        text = plain_text(TextTable(["agent", *"abcdefg"[:columns]], [["me", *[entry] * columns]]))
        assert (text.count(entry.note), len(text.splitlines())) == (columns, lines)


@pytest.mark.parametrize(
    ("events", "trials", "shown"),
    [
        (0, 25, "0.0 (0.0 to 14.6)"),
        (0, 10**6, "0.0 (0.0 to 0.1)"),
        (25, 25, "100.0 (85.4 to 100.0)"),
        (500, 1000, "50.0 ±3.1"),
    ],
)
def test_a_lopsided_interval_is_a_range(events, trials, shown):
    rate = Tally.of(np.arange(trials) < events).rate()
    assert Measure("asaf", "Asaf").show(rate) == shown
    assert ("±" in str(rate)) == ("±" in shown)
