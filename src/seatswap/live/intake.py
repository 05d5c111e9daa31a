"""New lines to events, from all sources in order of time, and how far that time has got."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from seatswap.core.errors import InputError
from seatswap.core.files import AnyPath
from seatswap.detectors.model import Model
from seatswap.live import cursors
from seatswap.live.cursors import Cursor, Cursors
from seatswap.live.following import Chunk, Files
from seatswap.live.parsing import Parser, median
from seatswap.live.pipe import Pipe
from seatswap.live.stream import END, NEVER, Clock
from seatswap.logs import Reading
from seatswap.store import events as stored
from seatswap.tables.files import expand
from seatswap.windows.rules import DAY

BATCH_BYTES = 32 << 20
FILE_BYTES = 4096  # the least that a file counts for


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
        known = Cursors(Cursor(**cursor) for cursor in state.get("cursors", []))
        self.files = Files(paths, known, state.get("since", time.time()), ignored)
        self.pipe = Pipe(0) if len(paths) < len(sources) or not paths else None
        self.lateness, self.size = lateness, size
        self._parser, self._is_first = Parser(reading, state.get("recent", [])), True

    @property
    def state(self) -> dict[str, Any]:
        known = [vars(cursor).copy() for cursor in self.files.cursors.every]
        return {"cursors": known, "since": self.files.since, "recent": self._parser.recent}

    @property
    def unfinished(self) -> int:
        return sum(bool(source.unfinished) for source in self.files.followed.values())

    def take(self, model: Model, once: bool) -> Arrivals | None:
        """What is new, up to a batch's size. The log that is furthest behind is read first."""
        self.files.scan(once)
        was_behind = bool(self.files.pending or (self.pipe and self.pipe.source.pending))
        frames: list[pl.DataFrame] = []
        counts, room = Counter[str](), self.size
        chunks = [chunk] if self.pipe and (chunk := self.pipe.read(self.size)) else []
        while chunks or (room > 0 and self.files.pending):
            chunks = chunks or [*self._chunks(room, model.schema.timed, once)]
            frames += self._parser.events(chunks, model, counts)
            room, chunks = room - sum(map(_cost, chunks)), []
        if not (room < self.size or was_behind or self._is_first):
            return None
        self._is_first = False  # the last run may have died with events still to score
        events = pl.concat(
            [pl.DataFrame(schema=stored.layout(model)), *frames], rechunk=len(frames) > 50
        )
        return Arrivals(events, counts, self.clock(), self.state)

    def _chunks(self, room: int, timed: bool, once: bool) -> Iterator[Chunk]:
        """One of each file in turn. Of files whose time is unknown, just enough to learn it."""
        sources, size = self.files.pending, self.size
        if timed and len(sources) > 1:
            if unknown := [source for source in sources if source.clock is None]:
                sources, size = unknown, min(cursors.SAMPLE_BYTES, size)
            sources.sort(key=lambda source: source.clock or 0)
        for source in sources:
            if room > 0 and (chunk := self.files.read(source, size, once)):
                room -= _cost(chunk)
                yield chunk

    def clock(self) -> Clock:
        sources = [*self.files.followed.values(), *([self.pipe.source] if self.pipe else [])]
        if behind := [NEVER if s.clock is None else s.clock for s in sources if s.pending]:
            horizon = max(min(behind) - self.lateness, NEVER)
            return Clock(horizon, visible=horizon)
        if not self._parser.recent:
            return Clock(NEVER)
        reached, now = median(self._parser.recent), time.time_ns() // 1000
        return Clock(
            min(reached, now) - self.lateness, END, max(reached + DAY, now + self.lateness)
        )


def _cost(chunk: Chunk) -> int:
    return max(len(chunk.added.data), FILE_BYTES)
