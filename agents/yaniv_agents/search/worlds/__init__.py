"""Worlds: whole tables that agree with all that one seat knows, made from its view alone."""

from yaniv_agents.search.worlds.draw import Beliefs, draw_worlds, shuffled_copies, skip_draws

__all__ = ["Beliefs", "draw_worlds", "shuffled_copies", "skip_draws"]
