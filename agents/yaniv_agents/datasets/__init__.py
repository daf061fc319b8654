"""Agents' play as a Parquet file with one row a turn, to read in pandas or to learn from."""

from yaniv_env.errors import require

require("dataset", "a dataset", "pyarrow")

from yaniv_agents.datasets.file import Dataset, Decisions  # noqa: E402
from yaniv_agents.datasets.writing import write_dataset  # noqa: E402

__all__ = ["Dataset", "Decisions", "write_dataset"]
