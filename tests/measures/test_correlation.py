import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from seatswap.measures.arrays import midranks, order_by
from seatswap.measures.correlation import Ranks, kendall, pearson, spearman, weighted_pearson

PAIRS = st.lists(st.tuples(st.integers(0, 6), st.integers(-40, 40)), min_size=3, max_size=60)


@given(PAIRS)
def test_correlations_equal_scipy(pairs):
    x, y = np.array(pairs, dtype=float).T
    assume(np.ptp(x) and np.ptp(y))
    assert midranks(x) == pytest.approx(stats.rankdata(x))
    assert pearson(x, y) == pytest.approx(stats.pearsonr(x, y).statistic, abs=1e-12)
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic, abs=1e-12)
    assert kendall(x, y) == pytest.approx(stats.kendalltau(x, y).statistic, abs=1e-12)


def test_kendall_equals_scipy_where_pairs_outgrow_32_bits():
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    assert kendall(x, x + noise) == pytest.approx(stats.kendalltau(x, x + noise).statistic)


def test_weights_equal_repeating_the_cases():
    random = np.random.default_rng(0)
    x, y = random.integers(8, size=(2, 30)).astype(float)
    weights = random.integers(3, size=(5, 30))
    repeated = [(x.repeat(row), y.repeat(row)) for row in weights]
    assert weighted_pearson(x, y)(weights) == pytest.approx(
        [stats.pearsonr(*p)[0] for p in repeated]
    )
    rho = Ranks(x).spearman(Ranks(y).under(weights), weights)
    assert rho == pytest.approx([stats.spearmanr(*pair)[0] for pair in repeated])


@pytest.mark.parametrize(("scale", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e9)])
def test_r_survives_extreme_units(scale, offset):
    x, y = np.array([1.0, 2, 4, 3]), np.array([1.0, 3, 4, 4])
    assert pearson(x * scale + offset, y) == pytest.approx(np.corrcoef(x, y)[0, 1])


def test_a_constant_side_has_no_correlation():
    x, y = np.full(7, 0.1), np.arange(7.0)
    assert np.isnan([pearson(x, y), spearman(x, y), kendall(x, y)]).all()


@pytest.mark.parametrize("n", [2, 3, 255, 256, 257, 5000])
@pytest.mark.parametrize("digits", [(9, 9), (9, 0), (0, 9), (2, 2), (0, 0)])
def test_kendall_equals_scipy_with_ties_on_either_side(n, digits):
    x, noise = np.random.default_rng(n).normal(size=(2, n))
    x, y = x.round(digits[0]), (x + noise).round(digits[1])
    assert kendall(x, y) == pytest.approx(stats.kendalltau(x, y).statistic, abs=1e-12, nan_ok=True)


@given(
    st.lists(st.tuples(*[st.sampled_from([-np.inf, -0.0, 0.0, 1.5, 2, np.inf])] * 3), min_size=1)
)
def test_rows_are_ordered_by_each_key_in_turn(rows):
    assert [rows[row] for row in order_by(list(np.array(rows).T))] == sorted(rows)
