"""Small logs for tests of baselines and trials."""

import numpy as np
import polars as pl

from seatswap import api
from seatswap.core.results import plain
from seatswap.detectors.model import Model
from seatswap.detectors.registry import makers
from seatswap.logs import Reading, read_log
from seatswap.windows.schema import Schema
from seatswap.windows.split import split

START = np.datetime64("2026-01-01", "us")
SPLIT = "2026-01-21"


def office(users=8, days=30, events=12, seed=0):
    """Users with overlapping habits of their own, active every day from 1 January 2026."""
    rng = np.random.default_rng(seed)
    sizes = 1 + rng.poisson(events - 1, users * days)
    user, day = (axis.repeat(sizes) for axis in np.indices((users, days)).reshape(2, -1))
    hour = 8 + user % 3 + 8 * rng.random(len(user))
    return pl.DataFrame(
        {
            "user": [f"user{number:02}" for number in user],
            "time": START + ((24 * day + hour) * 3.6e9).astype("m8[us]"),
            "action": [f"act{n}" for n in (user + rng.geometric(0.4, len(user))) % (users + 3)],
            "resource": [f"doc{n}" for n in 2 * user + rng.integers(8, size=len(user))],
            "country": rng.choice(["DE", "FR"], len(user), p=[0.9, 0.1]),
            "bytes": rng.lognormal(6 + user % 4 / 3).round(1),
        }
    ).with_columns(pl.col("time").dt.replace_time_zone("UTC"))


def before(frame, day=SPLIT):
    return frame.filter(pl.col("time").dt.date() < pl.lit(day).str.to_date())


def after(frame, day=SPLIT):
    return frame.filter(pl.col("time").dt.date() >= pl.lit(day).str.to_date())


def windows_of(frame, window=None, **reading):
    log = read_log(frame, Reading(**reading))
    return Schema.learn(log, window).windows(log)


def fitted(frame, detector="default", at=SPLIT, window=None, peers=None):
    """A model of the events before `at`, and the windows after."""
    periods = split(read_log(frame), at)
    schema = Schema.learn(periods.training, window, peers)
    ((name, make),) = makers([detector]).items()
    model = Model.fit(
        name, make, periods.training.reading, schema, schema.windows(periods.training)
    )
    return model, schema.windows(periods.validation)


def leaves(result):
    """Every value in a result, in order."""
    value = plain(result)
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


def scored(model, frame):
    return api.score(frame, model).table
