"""The card for a terminal of 80 columns."""

import textwrap
from collections.abc import Iterator

from rich.text import Text

from yaniv_agents.calling import card
from yaniv_agents.calling.chart_result import CallChart
from yaniv_agents.chart.situations import FEWEST
from yaniv_agents.evaluation.text import WIDTH

_SQUARE, _LABEL, _GAP = 5, 12, "  "


def card_text(study: CallChart) -> Text:
    """The card with its colours. The letters alone say as much."""
    lines = [*_prose(card.title(study), "bold"), *_prose(card.setting(study))]
    for block in card.blocks(study):
        lines += [Text(), *_prose(block.title, "bold"), *_block(block)]
    lines.append(Text())
    for squares, meaning in card.legend(study):
        marks = Text().join(_square(square) for square in squares)
        lines.append(marks + " " * (_LABEL - len(marks)) + meaning)
    lines += [*_prose(card.THEM), Text(), *_prose(" ".join(card.findings(study)))]
    return Text("\n").join(lines)


def _prose(text: str, style: str = "") -> list[Text]:
    return [Text(line, style) for line in textwrap.wrap(text, WIDTH)]


def _block(block: card.Block) -> Iterator[Text]:
    stages = (stage.center(_SQUARE * len(FEWEST)) for stage in block.stages)
    yield Text(_GAP.join([" " * _LABEL, *stages]).rstrip())
    counts = "".join(count.center(_SQUARE) for count in FEWEST)
    yield Text(_GAP.join(["their cards".rjust(_LABEL), *[counts] * len(block.stages)]).rstrip())
    for total, groups in block.rows.items():
        squares = (Text().join(_square(square) for square in group) for group in groups)
        yield Text(_GAP).join([Text(f"total {total}".rjust(_LABEL)), *squares])


def _square(square: card.Square) -> Text:
    return Text(square.mark.center(_SQUARE), "dim" if square.thin else f"#000000 on {square.fill}")
