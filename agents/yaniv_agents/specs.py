"""The module through which this package offers ``make_agent``."""

from yaniv_env.specs import make_agent

__all__ = ["make_agent"]
