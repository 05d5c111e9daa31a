"""How long cases wait, open ones included."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seatswap.measures.arrays import Bools, Floats
from seatswap.measures.survival import survival


@dataclass(frozen=True)
class Waiting:
    """Kaplan-Meier figures in hours. Leaving out the unfinished would flatter a slow team."""

    finished: int
    unfinished: int
    mean: float | None
    mean_is_lower_bound: bool  # the longest wait is still running, so the mean stops there
    median: float | None
    p90: float | None
    reason: str | None  # why a figure is missing

    @classmethod
    def of(cls, hours: Floats, finished: Bools) -> Self:
        done = int(finished.sum())
        if not done:
            return cls(0, len(hours), None, False, None, None, "no case has got that far")
        times, left = survival(hours, finished)
        mean = float(np.diff(times, prepend=0) @ np.append(1, left[:-1]))

        def quantile(share: float) -> float | None:
            reached = left <= 1 - share + 1e-9
            return float(times[reached.argmax()]) if reached.any() else None

        p90 = quantile(0.9)
        short = f"an estimated {left[-1]:.0%} take longer than the oldest case has waited"
        reason = short if p90 is None else None
        return cls(done, len(hours) - done, mean, bool(left[-1] > 0), quantile(0.5), p90, reason)
