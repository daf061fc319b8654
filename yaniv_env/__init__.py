"""Yaniv and its sibling games: rules, a batched engine, and environments over it."""

import lazy_loader

from yaniv_env.envs.registration import register_environments

# The names in __init__.pyi load on first use, so that reading rules does not load numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_environments()
