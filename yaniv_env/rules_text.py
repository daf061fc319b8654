"""The public path of ``describe``."""

from yaniv_env.rules.text import describe

__all__ = ["describe"]
