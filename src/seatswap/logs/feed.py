"""Lines appended to a log, read a batch at a time."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from seatswap.logs.drafts import FILE, ID
from seatswap.logs.log import Log
from seatswap.logs.plan import ReadPlan
from seatswap.logs.read import read
from seatswap.logs.reading import Reading
from seatswap.tables.cells import LINE
from seatswap.tables.files import File
from seatswap.tables.sources import Source


@dataclass(frozen=True)
class Batch:
    """Bad lines are counted in `log.skipped`, however many there are."""

    log: Log
    lines: pl.Series  # each event's line within the batch, from 1
    # Equal for two copies of a record, and null where the format has no record id. Copies within
    # the batch are gone already. The values hold for one release of Polars.
    ids: pl.Series


class Feed:
    """The format is recognised once, from `head`: the file's first whole lines."""

    def __init__(self, head: bytes, reading: Reading, name: str = "the log") -> None:
        self._first = Source(File(name, head, reading.encoding))
        self._plan = ReadPlan(reading)
        self._plan.add([self._first], found=set())

    def parse(self, data: bytes, *, known: Collection[str] = ()) -> Batch:
        """Read whole lines. `known` are the users who have a baseline; see `read_log`."""
        first = self._first
        source = first.like(replace(first.file, content=data))
        if first.kind == "csv" and source.head.split("\n", 1)[0] != first.head.split("\n", 1)[0]:
            source.dialect = replace(first.dialect, skip=0)
        log = read([source], self._plan.again(source), known=known, places=True).log
        events = log.events.select(
            pl.all(), *([] if ID in log.events else [pl.lit(None, pl.UInt64).alias(ID)])
        )
        return Batch(replace(log, events=events.drop(FILE, LINE, ID)), events[LINE], events[ID])
