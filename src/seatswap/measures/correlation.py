"""How closely scores follow ratings or ranks. A constant side gives NaN."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from seatswap.measures.arrays import Floats, Ints, divide, midranks, running
from seatswap.measures.intervals import Interval, critical


def _standard(values: Floats) -> Floats:
    """Centred and within [-2, 2], so that squares neither overflow nor cancel."""
    scaled = values / (np.abs(values).max() or 1)
    centred: Floats = scaled - scaled.mean()
    return centred


def _terms(x: Floats, y: Floats) -> Floats:
    return np.array([x, y, x * x, y * y, x * y])


def _correlation(terms: Floats, weights: Floats | Ints) -> Floats:
    sums = np.einsum("k...i,...i->k...", terms, weights.astype(np.float64, copy=False))
    x, y, xx, yy, xy = divide(sums, weights.sum(axis=-1))
    spreads = [np.where(sq - m * m > 1e-12 * sq, sq - m * m, 0) for m, sq in ((x, xx), (y, yy))]
    return np.clip(divide(xy - x * y, np.sqrt(spreads[0] * spreads[1])), -1, 1)


def weighted_pearson(x: Floats, y: Floats) -> Callable[[Floats | Ints], Floats]:
    """A function from rows of weights to Pearson's r under each. Infinite values have none."""
    if not (len(x) and np.isfinite(x).all() and np.isfinite(y).all()):
        return lambda weights: np.full(weights.shape[:-1], np.nan)
    return partial(_correlation, _terms(_standard(x), _standard(y)))


def pearson(x: Floats, y: Floats) -> Floats:
    return weighted_pearson(x, y)(np.ones(len(x)))


def spearman(x: Floats, y: Floats) -> Floats:
    return pearson(midranks(x), midranks(y))


class Ranks:
    """Values sorted once, to be ranked again under any weights."""

    def __init__(self, values: Floats) -> None:
        self.order = np.argsort(values)
        _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
        self.end = np.cumsum(counts)[place]
        self.start = self.end - counts[place]

    def under(self, weights: Ints) -> Floats:
        """Twice the midranks, centred."""
        totals = running(weights.take(self.order, axis=1))
        twice = totals.take(self.start, axis=1) + totals.take(self.end, axis=1)
        return (twice - totals[:, -1:]).astype(np.float64)

    def spearman(self, other: Floats, weights: Ints) -> Floats:
        """Spearman's rho under each row of weights, given the other side's ranks under them."""
        return _correlation(_terms(self.under(weights), other), weights)


def _inversions(order: Ints) -> int:
    """A permutation's pairs out of order, each counted at the highest bit in which they differ."""
    bits, total = (len(order) - 1).bit_length(), 0
    size = 1 << bits
    values = np.append(order, np.arange(len(order), size)).astype(np.min_scalar_type(size))
    for half in (1 << bit for bit in reversed(range(bits))):
        # Values that share their higher bits stand together, in their first order: `half` with
        # this bit and `half` without. Sorted, each one would stand `half` places after a zero,
        # and every pair out of order takes two from the sum of those distances.
        is_one = values & half != 0
        zeros, ones = np.flatnonzero(~is_one), np.flatnonzero(is_one)
        total += (half * len(ones) - int(ones.sum() - zeros.sum())) // 2
        values = np.concatenate([values.take(zeros), values.take(ones)])
    return total


def _codes(ascending: Floats | Ints) -> Ints:
    """The values numbered from 0, equal ones alike."""
    return np.cumsum(np.append(0, ascending[1:] != ascending[:-1]))


def _tied(codes: Ints) -> int:
    counts = np.bincount(codes)
    return int(counts @ (counts - 1)) // 2


def _discordant(a: Ints, b: Ints, by_a: Ints) -> tuple[int, int]:
    """Pairs ordered oppositely, and pairs tied on both sides.

    Both sides' codes ascend, and `by_a` is the place in `b` of each case in `a`.
    """
    rows, columns = a[-1] + 1, b[-1] + 1
    if rows * columns <= len(a):  # few distinct values, as ratings have
        cells = a * columns + b[by_a]
        table = np.bincount(cells, minlength=rows * columns).reshape(rows, columns)
        above_right = table.cumsum(axis=0)[:-1, :0:-1].cumsum(axis=1)[:, ::-1]
        return int((table[1:, :-1] * above_right).sum()), _tied(cells)
    # Two numbers packed into one sort far faster than two keys do.
    bits = len(a).bit_length()
    low = (1 << bits) - 1
    places = by_a if rows == len(a) else np.sort(a << bits | by_a) & low
    if columns == len(b):
        return _inversions(places), 0
    b = b[places]
    stable = np.sort(b << bits | np.arange(len(b))) & low  # so that no tie is out of order
    return _inversions(stable), _tied(_codes(a << bits | b))


def kendall(x: Floats, y: Floats) -> float:
    """Kendall's tau-b, in O(n log n)."""
    by_y = np.argsort(y)
    x = x[by_y]
    by_x = np.argsort(x)
    a, b = _codes(x[by_x]), _codes(y[by_y])
    pairs, tied_x, tied_y = math.comb(len(x), 2), _tied(a), _tied(b)
    discordant, tied_both = _discordant(a, b, by_x)
    balance = pairs - tied_x - tied_y + tied_both - 2 * discordant
    return float(divide(balance, math.sqrt((pairs - tied_x) * (pairs - tied_y))))


def signed_square(r: float) -> float:
    """r squared with r's sign, so that a model that runs backwards earns nothing by it."""
    return r * abs(r)


def fisher(r: Floats | float, cases: int) -> Floats:
    """Fisher's z, held short of infinity by about what one swapped pair of ranks would cost."""
    most = 1 - 6 / max(cases, 2) ** 3
    return np.asarray(np.arctanh(np.clip(r, -most, most)))


def fisher_interval(r: float, error: float, cases: int, df: float) -> Interval:
    """The 95% interval of a correlation whose Fisher's z has this standard error."""
    if df < 1 or not math.isfinite(error):
        return -1.0, 1.0
    centre, half = float(fisher(r, cases)), critical(df) * error
    return min(math.tanh(centre - half), r), max(math.tanh(centre + half), r)
