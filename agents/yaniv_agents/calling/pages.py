"""The HTML reports of a sweep and of a chart."""

from yaniv_agents.calling import card, pictures, sweep_text
from yaniv_agents.calling.chart_result import CallChart
from yaniv_agents.calling.measures import MEASURES
from yaniv_agents.calling.sweep_result import ThresholdSweep
from yaniv_agents.chart.situations import FEWEST
from yaniv_agents.reports import wording
from yaniv_agents.reports.page import inline_svg, plot_style, render_page


def sweep_page(sweep: ThresholdSweep) -> str:
    """One page that needs no other file."""
    with plot_style():
        plots = [
            inline_svg(pictures.sweep_picture(sweep, [measure]), f"{measure.label} by threshold")
            for measure in pictures.objectives(sweep)
        ]
    context = {"words": sweep_text, "wording": wording, "measures": MEASURES, "plots": plots}
    return render_page(__package__, "sweep.html", study=sweep, **context)


def chart_page(study: CallChart) -> str:
    """One page that needs no other file."""
    with plot_style():
        plot = inline_svg(pictures.fixed_picture(study), "The chart against each fixed threshold")
    context = {"card": card, "fewest": FEWEST, "measures": MEASURES, "plot": plot}
    return render_page(__package__, "chart.html", study=study, **context)
