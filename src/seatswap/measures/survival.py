"""Kaplan and Meier's estimate of how long things take, when some have not finished yet."""

import numpy as np

from seatswap.measures.arrays import Bools, Floats, Ints


def still_waiting(finished: Floats | Ints, at_risk: Ints) -> Floats:
    """The share left after each step, from how many finished there and how many got that far."""
    return np.cumprod(1 - finished / at_risk, dtype=np.float64)


def survival(waits: Floats, finished: Bools) -> tuple[Floats, Floats]:
    """Each distinct wait, and the share still waiting just after it."""
    times, at, leaving = np.unique(waits, return_inverse=True, return_counts=True)
    return times, still_waiting(np.bincount(at, finished), np.cumsum(leaving[::-1])[::-1])
