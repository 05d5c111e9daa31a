"""Figures of a whole curve, from its cumulative counts of hits and false alarms.

Thresholds run along the last axis, so one call serves a curve or a batch of resampled ones.
A figure that needs a class with no cases is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seatswap.measures.arrays import Floats, divide

Counts = NDArray[Any]


def _dot(a: Counts, b: Counts) -> Any:
    # In floats, since products of counts outgrow 64 bits.
    return np.einsum("...i,...i", a, b, dtype=np.float64)


def auc(hits: Counts, false_alarms: Counts) -> Floats:
    first = 1.0 * hits[..., 0] * false_alarms[..., 0]
    twice = first + _dot(np.diff(false_alarms), hits[..., 1:] + hits[..., :-1])
    return divide(twice, 2.0 * hits[..., -1] * false_alarms[..., -1])


def partial_auc(hits: Counts, false_alarms: Counts, limit: float) -> Floats:
    """The area up to a false-alarm rate, rescaled after McClish: 0.5 is chance, 1 is perfect."""
    allowed = limit * false_alarms[..., -1:]
    needed = slice(int((false_alarms <= allowed).sum(axis=-1).max()) + 1)
    run, rise = np.diff(false_alarms[..., needed], prepend=0), np.diff(hits[..., needed], prepend=0)
    width = np.diff(np.minimum(false_alarms[..., needed], allowed), prepend=0)
    height = hits[..., needed] - rise * (1 - divide(width, run, 0) / 2)
    area = divide(_dot(width, height), 1.0 * hits[..., -1] * false_alarms[..., -1])
    chance = limit**2 / 2
    return 0.5 + 0.5 * (area - chance) / (limit - chance)


def average_precision(hits: Counts, false_alarms: Counts) -> Floats:
    alerts = hits + false_alarms
    precision = hits / np.maximum(alerts, 1, out=alerts)
    total = hits[..., 0] * precision[..., 0] + _dot(np.diff(hits), precision[..., 1:])
    return divide(total, hits[..., -1] * (false_alarms[..., -1] > 0))


def f_scores(hits: Counts, false_alarms: Counts, beta: float = 1) -> Floats:
    """The F-score in every row."""
    scores: Floats = hits + np.maximum(beta**2 * hits[..., -1:], 1e-300)
    scores += false_alarms
    np.divide(hits, scores, out=scores)
    scores *= 1 + beta**2
    return scores


def eer(hits: Counts, false_alarms: Counts) -> Floats:
    """Where the ROC, joined by straight lines, meets the line on which the two errors are equal."""
    positives, negatives = 1.0 * hits[..., -1:], 1.0 * false_alarms[..., -1:]

    def before(rows: slice) -> Any:
        reached = hits[..., rows] * negatives + false_alarms[..., rows] * positives
        return (reached < positives * negatives).sum(axis=-1)

    # Counts only rise, so every hundredth row shows which stretch holds the crossing.
    coarse = before(slice(None, None, 100))
    start = max(int(coarse.min()) - 1, 0) * 100
    after = start + before(slice(start, int(coarse.max()) * 100))

    def rates(row: Any) -> list[Floats]:
        at = np.expand_dims(row, -1)
        return [
            divide(np.take_along_axis(counts, at, -1) * (at >= 0), counts[..., -1:])[..., 0]
            for counts in (false_alarms, hits)
        ]

    (x0, y0), (x1, y1) = rates(after - 1), rates(after)
    return x0 + (x1 - x0) * divide(1 - x0 - y0, x1 + y1 - x0 - y0)
