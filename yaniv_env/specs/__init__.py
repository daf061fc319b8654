"""Agents as the game sees them: the protocol, specs that name one, and users' own."""

from yaniv_env.specs.resolve import AgentSpec, make_agent

__all__ = ["AgentSpec", "make_agent"]
