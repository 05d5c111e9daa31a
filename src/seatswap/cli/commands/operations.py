from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seatswap import api
from seatswap.cli.app import app
from seatswap.cli.options import Json
from seatswap.cli.output import columns, show
from seatswap.cli.storing import StoreOption

if TYPE_CHECKING:
    from seatswap.operations.workload import Operations

Column = Annotated[str | None, typer.Option(metavar="COL", help="Its column in the export.")]


@app.command()
def operations(
    export: Annotated[
        Path | None, typer.Argument(help="Another tool's cases, one a row. [default: the store]")
    ] = None,
    store: StoreOption = None,
    opened: Column = None,
    first_look: Column = None,
    closed: Column = None,
    verdict: Column = None,
    confirmed: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A verdict that confirms a case.")
    ] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="[default: now, or the export's last time]")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of weeks, and of times without an offset.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy", help="How to read 01/02/2026.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="The export's text encoding.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a team's throughput, waits and backlog.

    Example: seatswap operations incidents.csv --confirmed TruePositive
    """
    result = api.operations(
        export,
        store=store,
        opened=opened,
        first_look=first_look,
        closed=closed,
        verdict=verdict,
        confirmed=confirmed or (),
        as_of=as_of,
        timezone=timezone,
        date_order=date_order,
        encoding=encoding,
    )
    show(result, as_json, summary)


def summary(result: "Operations") -> Iterator[str]:
    from seatswap.report.wording import counted, figure, percent

    yield f"{counted(result.cases, 'case')} as of {result.as_of:%Y-%m-%d %H:%M} UTC."
    if result.opened_per_week is not None:
        yield f"A week: {result.opened_per_week:,.1f} opened, {result.closed_per_week:,.1f} closed."
    backlog = result.backlog
    median, oldest = figure(backlog.median_hours, 1), figure(backlog.oldest_hours, 1)
    ages = f"; median age {median} h, oldest {oldest} h"
    yield f"Backlog: {counted(backlog.cases, 'case')}{ages if backlog.cases else ''}."
    if result.share_confirmed_interval:
        share, span = percent(result.share_confirmed), map(percent, result.share_confirmed_interval)
        yield f"Confirmed: {share} of {result.judged:,} (95% interval {' to '.join(span)})."
    waits = {"to first look": result.hours_to_first_look, "to resolve": result.hours_to_resolve}
    rows, notes = [], list(result.notes)
    for name, wait in waits.items():
        if wait:
            mean = ">= " * wait.mean_is_lower_bound + figure(wait.mean, 1)
            rows.append([name, mean, figure(wait.median, 1), figure(wait.p90, 1), wait.unfinished])
            notes += [f"Hours {name}: {wait.reason}."] if wait.reason else []
    yield ""
    yield from columns(["Hours", "mean", "median", "90th percentile", "still waiting"], rows)
    yield from notes
