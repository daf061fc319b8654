"""Table seeds. They are hashed, so that other runs and other purposes share no deals."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from yaniv_env.engine.kernels import hash_indices
from yaniv_env.errors import whole_number


def derive_seed(seed: int, purpose: str) -> int:
    """A 63-bit seed for one purpose, from any whole number that is not negative."""
    text = f"{whole_number('seed', seed, 0)}/{purpose}"
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def table_seeds(seed: int, purpose: str, count: int, start: int = 0) -> NDArray[np.int64]:
    """The seeds of tables ``start`` to ``start + count``; each depends on its own index alone."""
    seeds = np.arange(start, start + count, dtype=np.int64)
    hash_indices(derive_seed(seed, purpose), seeds)
    return seeds
