"""The agent option ``chart=FILE``: any agent's play, calling by a saved chart."""

from yaniv_agents.chart.file import load_chart
from yaniv_agents.chart.policy import Caller
from yaniv_env.errors import AgentError
from yaniv_env.io.files import PathLike
from yaniv_env.rules import Rules, RulesLike, resolve_rules
from yaniv_env.specs.protocol import Agent

__all__ = ["with_chart"]

# A chart looks at one hand, which these do not touch.
_MATCH_RULES = (
    "min_players",
    "next_dealer",
    "exact_totals",
    "score_limit",
    "out_at_limit",
    "first_out_ends_match",
    "max_hands",
)
_MOST_NAMED = 3


def with_chart(agent: Agent, rules: RulesLike, value: PathLike) -> Agent:
    """``agent``, calling by the chart in the file ``value``, which must be one for ``rules``."""
    chart = load_chart(value)
    if chart.rules is not None and (clash := _clash(chart.rules, resolve_rules(rules))):
        raise AgentError(
            f"the chart {value} was made for {clash}: make one for this game with "
            '`yaniv thresholds --chart`, or write "rules": null in it to use it anywhere'
        )
    return Caller(agent, chart.calls)


def _clash(made_for: Rules, played: Rules) -> str:
    """How a hand under the chart's rules differs, in words; nothing if it does not."""
    fields = [field for field in made_for.differences(played) if field not in _MATCH_RULES]
    if len(fields) > _MOST_NAMED and made_for.name != played.name:
        fields = ["name", "players"]

    def listed(rules: Rules) -> str:
        named = (f"{field}={getattr(rules, field)}" for field in fields[:_MOST_NAMED])
        return ", ".join(named).replace("name=", "") + " and more" * (len(fields) > _MOST_NAMED)

    return f"{listed(made_for)}, not {listed(played)}" if fields else ""
