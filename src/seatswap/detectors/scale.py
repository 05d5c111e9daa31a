"""The 0-100 scale: 25 is 1 in 10 of owners' own windows, 50 is 1 in 100, 75 is 1 in 1,000."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from seatswap.core.errors import InputError
from seatswap.measures.arrays import Floats, Ints

STEP = 0.01  # scores are rounded to this
KNOTS = 200
FALSE_ALARMS = 0.01
SATURATED = "The threshold is at the top of the scale, so alerts may exceed the budget."


@dataclass(frozen=True)
class Scale:
    """A monotone map from raw scores, straight between its knots."""

    raws: list[float]
    scores: list[float]
    windows: int  # that it was learned from
    measured_to: float  # scores above this rest on an extrapolated tail

    @classmethod
    def learn(cls, owners: Floats) -> Self:
        """From the raw scores of owners' windows that the baselines had not seen."""
        ranked, n = np.sort(owners), len(owners)
        tail = min(max(20, n // 500), n // 4)  # too few to count on; an exponential stands in
        from_top = np.geomspace(tail + 1, n, KNOTS).round().astype(int)
        raws = np.unique(ranked[n - from_top])
        shares = 1 - np.searchsorted(ranked, raws) / n
        excess = ranked[ranked > raws[-1]] - raws[-1]
        spread = float(excess.mean()) if len(excess) else float(ranked.std()) or 1.0
        start = (len(excess) or n / (n + 1)) / n
        # Out to 1 in a million, safely past 100.
        raws = np.append(raws, raws[-1] + spread * np.array([1e-6, np.log(max(start * 1e6, 2))]))
        scores = -25 * np.log10(np.append(shares, [start, min(1e-6, start / 2)]))
        return cls(raws.tolist(), scores.tolist(), n, round(float(min(scores[-2], 100)), 2))

    def __call__(self, raw: ArrayLike) -> Floats:
        score = np.interp(np.asarray(raw, np.float64), self.raws, self.scores)
        return np.asarray(np.round(score.clip(0, 100), 2) + 0.0)

    def raised(self, raw: Floats, points: Floats) -> Floats:
        """Raw scores that stand this many points higher on the scale, were it not cut at 100."""
        level = np.interp(raw, self.raws, self.scores)
        slope = (self.raws[-1] - self.raws[-2]) / (self.scores[-1] - self.scores[-2])
        beyond = (level + points - self.scores[-1]).clip(0) * slope
        gain = np.interp(level + points, self.scores, self.raws) - raw.clip(max=self.raws[-1])
        return np.where(points > 0, raw + (gain + beyond).clip(0), raw)

    def raw_at(self, scores: ArrayLike) -> Floats:
        """The least raw score that reaches each of these, to the last bit."""
        wanted = np.asarray(scores, np.float64)
        low, high = (np.full(wanted.shape, self.raws[end]) for end in (0, -1))
        for _ in range(100):
            middle = (low + high) / 2
            reached = self(middle) >= wanted
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.where(wanted > 0, high, -np.finfo(np.float64).max)


def choose_threshold(
    scores: Floats, days: Ints, timed: bool, alerts_per_day: float | None
) -> tuple[float, float]:
    """The lowest threshold at which owners' scores keep to the budget, and the share that alert."""
    threshold = min(round(highest_quiet(scores, days, timed, alerts_per_day) + STEP, 2), 100.0)
    # Among few windows none may alert, which does not show that none ever will.
    return threshold, max(float(np.mean(scores >= threshold)), 1 / (len(scores) + 1))


def highest_quiet(scores: Floats, days: Ints, timed: bool, alerts_per_day: float | None) -> float:
    """The highest of owners' scores that the budget, or else 1% false alarms, has no room for."""
    if alerts_per_day is None:
        budget = FALSE_ALARMS * len(scores)
    elif not timed:
        raise InputError("--alerts-per-day needs a time column. Name it with --time.")
    elif not 0 < alerts_per_day < np.inf:
        raise InputError(f"--alerts-per-day must be a number above 0, not {alerts_per_day}.")
    else:
        budget = alerts_per_day * len(np.unique(days))
    return float(np.sort(scores)[-min(int(budget + 1e-9), len(scores) - 1) - 1])
