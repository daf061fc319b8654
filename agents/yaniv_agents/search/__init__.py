"""``search``: the champion, improved at each decision by rollouts over the hands it cannot see."""

from yaniv_agents.saved import champion
from yaniv_env.errors import AgentError, reported_as, whole_number
from yaniv_env.rules import Rules
from yaniv_env.specs.protocol import Agent

__all__ = ["search"]


def search(rules: Rules, seed: int = 0, budget: int = 128, depth: int = 2) -> Agent:
    """The searching agent.

    Args:
        budget: The most worlds in which a decision's candidates are tried. Its cost is a count,
            so a seed gives the same games on any machine.
        depth: Rounds of the table that a rollout lasts before the critic has the last word.
    """
    with reported_as(AgentError):
        budget = whole_number("budget", budget, 0, 10**6)
        depth = whole_number("depth", depth, 1, 100)
    network = champion(rules).network  # It says what to install if torch is missing.
    from yaniv_agents.search.agent import SearchAgent

    return SearchAgent(network, seed, budget, depth)
