"""New lines to events, from all sources in order of time, and how far that time has got."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from seatswap.core.errors import InputError
from seatswap.core.files import AnyPath
from seatswap.detectors.model import Model
from seatswap.live import cursors
from seatswap.live.cursors import Cursor
from seatswap.live.following import Chunk, Files, Followed
from seatswap.live.pipe import Pipe
from seatswap.live.stream import END, NEVER, Clock
from seatswap.logs import Reading
from seatswap.logs.drafts import ID, MALFORMED, NO_TIME
from seatswap.logs.feed import Batch, Feed
from seatswap.logs.plan import ReadPlan
from seatswap.logs.read import read
from seatswap.store import events as stored
from seatswap.tables.cells import LINE
from seatswap.tables.files import File, expand
from seatswap.tables.sources import Source
from seatswap.windows.rules import DAY

BATCH_BYTES = 32 << 20
RECENT = 9  # events whose median time is the log's clock, so that one wrong time cannot move it
YEAR = 365.25 * DAY

log = logging.getLogger("seatswap")


@dataclass(frozen=True)
class Arrivals:
    events: pl.DataFrame
    counts: Counter[str]
    clock: Clock
    state: dict[str, Any]  # where the sources stand after these events


class Intake:
    def __init__(
        self,
        sources: Sequence[AnyPath],
        reading: Reading,
        state: dict[str, Any],
        lateness: int,
        ignored: Callable[[Path], bool],
        size: int = BATCH_BYTES,
    ) -> None:
        paths = [source for source in sources if source != "-"]
        for path in paths:
            if not Path(path).expanduser().is_dir() and not all(f.is_file() for f in expand(path)):
                raise InputError(f"{path} is not a regular file. Pipe it to `seatswap watch -`.")
        known = [Cursor(**cursor) for cursor in state.get("cursors", [])]
        self.files = Files(paths, known, state.get("since", time.time()), ignored)
        self.pipe = Pipe(0) if len(paths) < len(sources) or not paths else None
        self.reading, self.lateness, self.size = reading, lateness, size
        self._recent: list[int] = state.get("recent", [])
        self._is_first = True
        self._complaints: set[str] = set()

    @property
    def state(self) -> dict[str, Any]:
        known = [asdict(cursor) for cursor in self.files.cursors]
        return {"cursors": known, "since": self.files.since, "recent": self._recent}

    @property
    def unfinished(self) -> int:
        return sum(bool(source.unfinished) for source in self.files.followed.values())

    def take(self, model: Model, once: bool) -> Arrivals | None:
        """What is new, up to a batch's size. The log that is furthest behind is read first."""
        self.files.scan(once)
        was_behind = bool(self.files.pending or (self.pipe and self.pipe.source.pending))
        chunks = [self.pipe.read(self.size)] if self.pipe else []
        frames, counts, room = [], Counter[str](), self.size
        while chunks or (room > 0 and self.files.pending):
            if not chunks:
                source, size = self._next(model.schema.timed)
                chunks = [self.files.read(source, size, once)]
            if chunk := chunks.pop():
                frames.append(self._events(chunk, model, counts))
                room -= max(len(chunk.data), cursors.SAMPLE_BYTES)
        if not (frames or was_behind or self._is_first):
            return None
        self._is_first = False  # the last run may have died with events still to score
        events = pl.concat([pl.DataFrame(schema=stored.layout(model)), *frames])
        return Arrivals(events, counts, self.clock(), self.state)

    def _next(self, timed: bool) -> tuple[Followed, int]:
        """The file to read from, and how much. Of an unknown one, enough to learn its time."""
        pending = self.files.pending
        if not timed or len(pending) == 1:
            return pending[0], self.size
        source = min(pending, key=lambda s: NEVER if s.clock is None else s.clock)
        return source, min(cursors.SAMPLE_BYTES, self.size) if source.clock is None else self.size

    def clock(self) -> Clock:
        sources = [*self.files.followed.values(), *([self.pipe.source] if self.pipe else [])]
        if behind := [NEVER if s.clock is None else s.clock for s in sources if s.pending]:
            horizon = max(min(behind) - self.lateness, NEVER)
            return Clock(horizon, visible=horizon)
        if not self._recent:
            return Clock(NEVER)
        reached, now = _median(self._recent), time.time_ns() // 1000
        return Clock(
            min(reached, now) - self.lateness, END, max(reached + DAY, now + self.lateness)
        )

    def _events(self, chunk: Chunk, model: Model, counts: Counter[str]) -> pl.DataFrame:
        try:
            batch = self._parse(chunk, model)
            if chunk.cursor.clock is None and batch.log.events.height:  # has it the model's fields?
                model.schema.windows(replace(batch.log, events=batch.log.events.head(1)))
        except InputError as error:
            # A file that is wrong from its start is an error. Later, lines are only malformed.
            if chunk.source.role == "named" and chunk.cursor.clock is None:
                raise
            counts["malformed"] += max(chunk.data.count(b"\n"), 1)
            self._complain(str(chunk.source.path), str(error))
            return pl.DataFrame(schema=stored.layout(model))
        found = batch.log
        faults = sum(found.skipped.get(reason, 0) for reason in (MALFORMED, NO_TIME))
        if faults:
            self._complain(str(chunk.source.path), f"{chunk.source.path} has malformed lines.")
        counts.update(malformed=faults, duplicates=found.duplicates)
        counts.update(skipped=sum(found.skipped.values()) - faults)
        events = stored.from_log(found, model, batch.ids)
        if chunk.start is None:
            events, chunk.cursor.events = events.slice(chunk.cursor.events), len(events)
        if not model.schema.timed:
            chunk.cursor.clock = END - 1  # in file order, nothing is ever early
        elif times := events["time"].tail(RECENT).to_physical().to_list():
            chunk.cursor.clock, self._recent = _median(times), [*self._recent, *times][-RECENT:]
        return events

    def _parse(self, chunk: Chunk, model: Model) -> Batch:
        source, cursor = chunk.source, chunk.cursor
        reading = replace(self.reading, year=cursor.year or self.reading.year)
        if chunk.start is None:
            file = Source(File(str(source.path), chunk.data, reading.encoding))
            plan = ReadPlan(reading)
            plan.add([file], found=set())
            whole = read([file], plan, known=model.users, places=True).log
            return Batch(whole, whole.events[LINE], whole.events.get_column(ID, default=None))
        if source.feed is None or len(chunk.start) < cursors.SAMPLE_BYTES:
            source.feed = Feed(chunk.start, reading, str(source.path))
        batch = source.feed.parse(chunk.data, known=model.users)
        reached = self._recent and (cursor.clock or _median(self._recent))
        if reading.year and reached and (years := _years_behind(batch, reached)):
            cursor.year, source.feed = reading.year + years, None
            again = Feed(chunk.start, replace(reading, year=cursor.year), str(source.path))
            return again.parse(chunk.data, known=model.users)
        return batch

    def _complain(self, about: str, message: str) -> None:
        if about not in self._complaints:
            self._complaints.add(about)
            log.warning("%s Such lines are counted and passed over.", message)


def _years_behind(batch: Batch, reached: int) -> int:
    """Syslog has no year. It has turned if lines seem to be from this season of an earlier one."""
    if batch.log.events.is_empty():
        return 0
    behind = reached - int(batch.log.events["time"].to_physical()[0])
    years = round(behind / YEAR)
    return years if years > 0 and abs(behind - years * YEAR) < 31 * DAY else 0


def _median(times: list[int]) -> int:
    return sorted(times)[(len(times) - 1) // 2]
