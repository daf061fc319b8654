"""The learning curve of a run."""

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from yaniv_agents.reports.page import plot_style
from yaniv_env.errors import printable
from yaniv_train.run.config import RunConfig

_DEEPEST = -8
"""An untrained agent loses by so much that the rest of the curve would look flat."""


def learning_curve(rows: Sequence[Mapping[str, float]], config: RunConfig) -> bytes:
    """The margin against the baseline, with its interval, as a PNG file."""
    steps, mean, low, high = (
        [row[name] for row in rows] for name in ("steps", "margin", "margin_low", "margin_high")
    )
    game = config.rules[0]
    with plot_style():
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        axes.axhline(0, color="#777777", linewidth=0.8)
        axes.fill_between(steps, low, high, alpha=0.2, linewidth=0, label="95% interval")
        axes.plot(steps, mean, marker="o", markersize=3, label="margin")
        if min(low) < _DEEPEST < mean[-1]:
            axes.set_ylim(_DEEPEST, max(*high, 0) + 1)
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlabel("steps (decisions learnt from)")
        axes.set_ylabel("points a hand")
        title = f"{game.name}, {game.players} players, against {config.baseline[-40:]}"
        axes.set_title(printable(title))
        axes.grid(axis="y")
        axes.legend(loc="lower right")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=120)
    return image.getvalue()
