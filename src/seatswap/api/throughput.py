"""How fast a team works through its cases."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime

import polars as pl

from seatswap.core.errors import InputError
from seatswap.core.files import AnyPath
from seatswap.operations import workload
from seatswap.operations.exports import read_cases
from seatswap.operations.workload import Operations
from seatswap.tables import TableLike, read_table, times


def operations(
    export: "TableLike | None" = None,
    *,
    store: AnyPath | None = None,
    opened: str | None = None,
    first_look: str | None = None,
    closed: str | None = None,
    verdict: str | None = None,
    confirmed: Sequence[str] = (),
    as_of: datetime | str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Operations:
    """Measure the cases in another tool's export or, without one, those in the store.

    Open cases count as having waited until `as_of`: now for a store, and for an export the latest
    time in it. Times without an offset are in `timezone`, where weeks are cut too.
    """
    zone = times.check_zone(timezone or "UTC")
    if isinstance(export, str | os.PathLike) and os.fspath(export).endswith((".db", ".sqlite")):
        export, store = None, export
    if export is None:
        from seatswap.store.database import Store
        from seatswap.store.frames import case_times

        with Store(store, create=False) as source, source.reading() as db:
            cases, latest = case_times(db), datetime.now(UTC)
    else:
        columns = {"opened": opened, "first_look": first_look, "closed": closed, "verdict": verdict}
        table = read_table(export, encoding=encoding)
        cases = read_cases(table, columns, confirmed, timezone, date_order)
        latest = cases.select(pl.max_horizontal(pl.col(pl.Datetime)).max()).item()
    if as_of:
        latest = times.to_utc(times.clocks(pl.Series([str(as_of)]), date_order), zone).item()
        if latest is None:
            raise InputError(f"--as-of {as_of} is not a time. Write it like 2024-01-31T09:30:00Z.")
    return workload.measure(cases, latest.astimezone(UTC), zone)
