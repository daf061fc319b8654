"""A typed-in table: its form, and the way to and from the engine's state."""

from yaniv_env.position.convert import build_table, describe_table
from yaniv_env.position.schema import PositionLike

__all__ = ["PositionLike", "build_table", "describe_table"]
