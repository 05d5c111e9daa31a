import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from seatswap.measures.pairs import OwnPairs, Ranker

SCORES = st.floats(-1e300, 1e300) | st.integers(-3, 3).map(float)


def figures(raw, owner):
    users, windows = np.arange(len(raw)), np.arange(len(owner))
    own = OwnPairs(raw[owner, windows], owner, np.bincount(owner), 0 * users)
    swapped, sums = np.where(users[:, None] == owner, -np.inf, raw), own.empty()
    own.add(sums, users, swapped, users, own.spans)
    return own.figures(sums)


@given(st.lists(SCORES, min_size=1), st.lists(SCORES, min_size=1))
def test_ranks_equal_two_searches(marks, scores):
    scores, marks = np.array(scores + marks), np.sort(marks)
    expected = np.searchsorted(marks, scores) + np.searchsorted(marks, scores, "right")
    assert Ranker(marks)(scores).tolist() == expected.tolist()


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 10**6]), st.sampled_from([2, 6, 40]))
def test_aucs_equal_scikit_learns(seed, levels, users):
    rng = np.random.default_rng(seed)
    owner = np.arange(users).repeat(rng.integers(1, 9, users))
    raw = rng.integers(levels, size=(users, len(owner))).astype(float)
    truth, found = np.arange(users)[:, None] != owner, figures(raw, owner)
    assert found.auc.value == pytest.approx(roc_auc_score(truth.ravel(), raw.ravel()), abs=1e-12)
    assert found.user_auc[-1] == pytest.approx(roc_auc_score(truth[-1], raw[-1]), abs=1e-12)


def test_influence_is_what_leaving_a_user_out_does():
    rng, users = np.random.default_rng(0), 60
    owner = np.arange(users).repeat(rng.integers(3, 9, users))
    raw = rng.normal(size=(users, len(owner))) + rng.normal(size=users)[owner] * 0.5
    raw += (np.arange(users)[:, None] != owner) * rng.uniform(0, 2, (users, 1))
    whole, rest = figures(raw, owner), []
    for user in range(users):
        kept = owner != user
        rest.append(figures(np.delete(raw, user, 0)[:, kept], owner[kept] - (owner[kept] > user)))
    for name in ("auc", "mean_user_auc"):
        estimate, left = getattr(whole, name), np.array([getattr(r, name).value for r in rest])
        assert np.corrcoef(estimate.influence, estimate.value - left)[0, 1] > 0.99
        assert estimate.variance == pytest.approx(left.var() * (users - 1), rel=0.1)


def test_intervals_cover_the_mean_auc_of_uneven_organisations():
    rng, users, found = np.random.default_rng(0), 40, []
    for _ in range(1000):
        owner = np.arange(users).repeat(np.ceil(rng.lognormal(1.5, 0.9, users)).astype(int))
        habit = rng.normal(size=(users, 3))
        apart = np.linalg.norm(habit[:, None] - habit, axis=2)
        noise = norm.rvs(size=(users, len(owner)), random_state=rng)
        raw = 0.6 * apart[:, owner] + noise + rng.normal(0, 0.5, (users, 1))
        found.append(figures(raw, owner))
    for name in ("auc", "mean_user_auc"):
        estimates = [getattr(organisation, name) for organisation in found]
        mean = np.mean([estimate.value for estimate in estimates])
        low, high = np.array([estimate.interval() for estimate in estimates]).T
        assert 0.92 <= np.mean((low <= mean) & (mean <= high)) <= 0.98
