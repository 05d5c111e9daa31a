"""The checks that any detector should pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from seatswap.detectors.base import Detector, checked, own_and_peak, own_scores
from seatswap.detectors.model import Model
from seatswap.detectors.registry import makers, parse
from seatswap.detectors.storage import model_files, model_from
from seatswap.logs import read_log
from seatswap.measures.arrays import Floats
from seatswap.measures.curve import Curve
from seatswap.windows.schema import Schema
from seatswap.windows.windows import Windows

USERS, DAYS, EVENTS = 4, 24, 12


def check_detector(detector: Any, *, beats_chance: bool = True) -> None:
    """Raise AssertionError, naming every check that a detector fails.

    `detector` is a name, a `Detector`, or a scikit-learn or PyOD estimator.
    """
    case, failures = _Case(detector), []
    for fault, passes in CHECKS.items():
        try:
            if (beats_chance or passes is not _tells_users_apart) and not passes(case):
                failures.append(fault)
        except Exception as error:  # whatever a detector raises is a finding
            failures.append(f"{fault}: {error!r}")
    if failures:
        raise AssertionError("\n- ".join([f"{case.name} fails its checks:", *failures]))


def _activity(seed: int, days: int) -> pl.DataFrame:
    """Users who each keep to their own actions, sizes and hours."""
    rng = np.random.default_rng(seed)
    user, day, _ = np.indices((USERS, days, EVENTS)).reshape(3, -1)
    hours = 24 * (day + DAYS * seed) + 4 * user + 2 * rng.random(len(user))
    return pl.DataFrame(
        {
            "user": [f"user{number}" for number in user],
            "time": np.datetime64("2026-01-01", "us") + (hours * 3.6e9).astype("m8[us]"),
            "action": [f"act{number}" for number in 3 * user + rng.integers(4, size=len(user))],
            "size": rng.normal(10 * user, 2),
            "constant": "same",
        }
    )


class _Case:
    def __init__(self, detector: Any) -> None:
        ((self.name, self.make),) = makers([detector]).items()
        self.is_own = isinstance(detector, Detector)
        self.log, self.later = read_log(_activity(0, DAYS)), _activity(1, 5)
        self.schema = Schema.learn(self.log)

    @cached_property
    def model(self) -> Model:
        history = self.schema.windows(self.log)
        return Model.fit(self.name, self.make, self.log.reading, self.schema, history)

    def windows(self, *changes: pl.Expr) -> Windows:
        return self.schema.windows(read_log(self.later.with_columns(changes), self.log.reading))

    def scores(self, windows: Windows, model: Model | None = None, *others: str) -> Floats:
        users = [*self.model.users, *others]
        raw = (model or self.model).detector.score(windows, users)
        return checked(raw, len(users), len(windows))


def _same(a: Floats, b: Floats) -> bool:
    return np.allclose(a, b, rtol=1e-6, atol=1e-9)


def _ignores_the_batch(case: _Case) -> bool:
    windows = case.windows()
    first, burst = case.scores(windows)[:, :1], windows.take(np.zeros(len(windows) + 1, int))
    return _same(first, case.scores(windows.take(np.arange(1)))) and _same(
        first, case.scores(burst)
    )


def _ignores_the_author(case: _Case) -> bool:
    windows, model = case.windows(), case.model
    renamed = replace(windows, users=[f"other{number}" for number in range(USERS)])
    return _same(case.scores(windows), case.scores(renamed, model))


def _agrees_with_itself(case: _Case) -> bool:
    windows, detector = case.windows(), case.model.detector
    pairs = case.scores(windows)
    own, last = pairs[windows.owner, np.arange(len(windows))], windows.users[-1:]
    return (
        _same(own, own_scores(detector, windows))
        and _same(own, own_and_peak(detector, windows)[0])
        and _same(pairs[-1:], detector.scorer(windows, windows.users)(last))
    )


def _stays_finite(case: _Case) -> bool:
    missing = pl.lit(None, pl.String).alias("action"), pl.lit(None, pl.Float64).alias("size")
    unseen = pl.lit("new").alias("action"), pl.lit("new").alias("constant"), pl.col("size") * 1e9
    odd = [case.scores(case.windows(*changes), None, "newcomer") for changes in (missing, unseen)]
    return bool(np.isfinite(odd).all())


def _survives_saving(case: _Case) -> bool:
    if case.is_own:  # an estimator such as a pipeline can be measured, though never saved
        parse(case.name)
    loaded = model_from(model_files(case.model).__getitem__, case.name, case.make())
    return _same(case.scores(case.windows()), case.scores(case.windows(), loaded))


def _tells_users_apart(case: _Case) -> bool:
    windows = case.windows()
    swapped = np.arange(USERS)[:, None] != windows.owner
    return (Curve.from_scores(swapped.ravel(), case.scores(windows).ravel()).auc() or 0) > 0.75


CHECKS: dict[str, Callable[[_Case], bool]] = {
    "a score depends on the other windows in its batch": _ignores_the_batch,
    "a score depends on who really wrote the window": _ignores_the_author,
    "its ways of scoring one pair disagree": _agrees_with_itself,
    "it is not finite on constant, missing or unseen values, or a new user": _stays_finite,
    "its scores change when it is saved and loaded": _survives_saving,
    "it does not beat chance on an easy case; is higher more suspicious?": _tells_users_apart,
}
