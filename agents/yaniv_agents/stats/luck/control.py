"""Taking the luck of the draws out of a margin, without bias.

The weights for even deals are fitted on odd deals and the other way round. No deal's weights
depend on its own luck, so the correction keeps that luck's mean of 0.
"""

import numpy as np

from yaniv_agents.stats.intervals import Floats, Tally

FEWEST_DEALS = 500
"""With fewer, the noise in the weights would cost much of the gain."""


def luck_products(margins: Floats, luck: Floats, first_deal: int) -> Floats:
    """For even and for odd deals, the summed products of 1, the margin and each measure of luck."""
    columns = np.column_stack([np.ones(len(margins)), margins, luck])
    halves = (columns[(half - first_deal) % 2 :: 2] for half in range(2))
    # Unlike a matrix product, einsum adds in one order on any number of threads.
    return np.stack([np.einsum("di,dj->ij", half, half) for half in halves])


def luck_weights(products: Floats) -> Floats:
    """For even and for odd deals, the points of margin that a unit of each measure is worth."""
    if products[:, 0, 0].sum() < FEWEST_DEALS:
        return np.zeros_like(products[:, 0, 2:])
    fitted = []
    for half in products[::-1]:
        centred = half[1:, 1:] - np.outer(half[0, 1:], half[0, 1:]) / half[0, 0]
        # A ridge that expects weights of about 1 keeps a rarely seen measure from running wild.
        ridge = max(centred[0, 0] / half[0, 0], 1.0) * np.eye(len(centred) - 1)
        fitted.append(np.linalg.solve(centred[1:, 1:] + ridge, centred[1:, 0]))
    return np.stack(fitted)


def corrected_margin(products: Floats, hands_a_deal: int, sign: int = 1) -> Tally:
    """The tally that the deals would give with their luck taken out."""
    total = squares = 0.0
    for half, weights in zip(products, luck_weights(products), strict=True):
        mix = sign * np.concatenate([[0.0, 1.0], -weights])
        total += half[0] @ mix
        squares += mix @ half @ mix
    deals, per = products[:, 0, 0].sum(), hands_a_deal
    return Tally(np.array([deals, total, deals * per, squares, total * per, deals * per**2]))
