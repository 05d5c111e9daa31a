"""Each event's place in time: on the user's wall clock, or in file order if there is no time."""

import numpy as np
import polars as pl

from seatswap.logs import Log
from seatswap.measures.arrays import Ints
from seatswap.tables import times as clocks
from seatswap.windows.parts import changed


def is_timed(log: Log) -> bool:
    return log.events.schema.get("time") == pl.Datetime


def clocked(log: Log) -> Log:
    """The log with a `time`: where it has none, each event's number among its user's, from 1."""
    if "time" in log.events.columns:
        return log
    place = pl.int_range(1, pl.len() + 1).over("user")
    return changed(log, lambda events: events.with_columns(time=place))


def wall_clock(times: Ints, zone: str) -> Ints:
    """UTC microseconds as the clocks of a zone show them."""
    if zone == "UTC":
        return times
    wall = clocks.wall_clock(pl.Series(times).cast(clocks.UTC), zone)
    return np.asarray(wall.to_physical().to_numpy())


def local_times(log: Log, times: Ints, users: list[str], owner: Ints) -> Ints:
    """The times on each owner's wall clock: in their zone if the log knows it, else the log's."""
    home = log.reading.timezone or "UTC"
    own = dict(log.people.select("user", "zone").drop_nulls().iter_rows())
    zones, zone_of = np.unique([own.get(user, home) for user in users], return_inverse=True)
    if len(zones) == 1:
        return wall_clock(times, str(zones[0]))
    local = np.empty_like(times)
    for number, zone in enumerate(zones):
        there = (zone_of == number)[owner]
        local[there] = wall_clock(times[there], str(zone))
    return local
