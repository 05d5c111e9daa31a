import numpy as np
import pytest
from organisations import fitted, office
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from seatswap.core.errors import InputError
from seatswap.detectors import check_detector
from seatswap.detectors.estimators import Manhattan
from seatswap.detectors.registry import BUILT_IN, expand, make, makers


@pytest.mark.parametrize("name", BUILT_IN)
def test_ours_pass(name):
    spec = "iforest(n_estimators=20)" if name == "iforest" else name
    check_detector(spec, beats_chance=name != "random")


@pytest.mark.parametrize(
    "estimator",
    [
        KNN(),
        GaussianMixture(covariance_type="diag"),
        make_pipeline(StandardScaler(), LocalOutlierFactor()),
    ],
)
def test_outside_estimators_point_the_right_way(estimator):
    check_detector(estimator)


def test_a_burst_cannot_hide_itself_from_ecod():
    model, later = fitted(office(users=3), ECOD())
    alone = model.detector.score(later.take(np.arange(1)), ["user02"])
    burst = model.detector.score(later.take(np.zeros(20, int)), ["user02"])
    assert (burst == alone).all()


def altered(change):
    class Altered(Manhattan):
        def scorer(self, windows, among):
            honest = super().scorer(windows, among)
            return lambda baselines: change(honest(baselines), windows, baselines)

    return Altered()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda raw, *_: raw - raw.mean(axis=1, keepdims=True), "batch"),
        (lambda raw, w, users: raw + np.isin(users, w.users)[:, None], "really wrote"),
        (lambda raw, *_: np.where(raw > 1e6, np.nan, raw), "not finite"),
        (lambda raw, *_: -raw, "chance"),
        (lambda raw, *_: raw + np.random.default_rng().random(), "saved"),
    ],
)
def test_each_fault_is_found(change, fault):
    with pytest.raises(AssertionError, match=fault):
        check_detector(altered(change))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("defualt", "'default'"),
        ("knn(k=3)", "n_neighbors"),
        ("knn(n_neighbors=len('a'))", "Cannot read"),
        ("default,knn", "Repeat --detector"),
        ("pathlib:Path", "neither"),
        ("no_such_package:Thing", "Cannot import"),
    ],
)
def test_bad_specs(spec, message):
    with pytest.raises(InputError, match=message):
        make(spec)


def test_a_setting_that_a_model_could_not_hold_is_found():
    class Forgetful(Manhattan):
        def __init__(self, power=1):
            self.exponent = power

    with pytest.raises(AssertionError, match="attribute of the same name"):
        check_detector(Forgetful(2))


def test_one_name_needs_no_list():
    assert [*makers("knn")] == ["knn"]


def test_a_grid_expands_to_every_combination():
    assert expand(["novelty"], ["knn.n_neighbors=1,3", "knn.metric=cosine"]) == [
        "novelty",
        "knn(n_neighbors=1, metric='cosine')",
        "knn(n_neighbors=3, metric='cosine')",
    ]
