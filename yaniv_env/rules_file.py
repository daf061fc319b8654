"""The public path of ``save_rules``."""

from yaniv_env.rules.text import save_rules

__all__ = ["save_rules"]
