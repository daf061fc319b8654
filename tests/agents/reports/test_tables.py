from yaniv_agents.reports.tables import Entry, TextTable, plain_text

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
