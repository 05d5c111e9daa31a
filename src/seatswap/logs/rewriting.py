"""Events written back in their source's own format, under another account or at another time."""

import gzip
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from seatswap.core.errors import InputError
from seatswap.core.files import AnyPath, atomic_file
from seatswap.logs import paths, plain, records
from seatswap.logs.drafts import FILE, ID, NAME
from seatswap.logs.read import Logs, open_all, read
from seatswap.logs.reading import Reading
from seatswap.logs.records import Record
from seatswap.logs.respelling import all_moved, moved
from seatswap.logs.vendor import VendorReader
from seatswap.tables.cells import LINE
from seatswap.tables.sources import Source


@dataclass(frozen=True)
class Anatomy:
    """Where a file's records name their account and their time."""

    identity: list[str]  # copied whole from a record of the new account
    words: list[str]  # columns of events whose values are replaced wherever they occur
    time: list[str]
    is_utc: bool = False
    order: str | None = None

    @property
    def is_plain(self) -> bool:
        return not self.words


class Original:
    """A log that remembers each event's record."""

    def __init__(self, logs: Logs, reading: Reading | None = None) -> None:
        self._files, self._plan = open_all(logs, reading or Reading())
        self._anatomies = {
            at: self._anatomy(name, at) for name, run in self._plan.files.items() for at, _ in run
        }
        reads = read(self._files, self._plan, places=True)
        reads.tally.check(reads.log.events.height, reads.files)
        self._events = reads.log.events.cast({pl.Categorical: pl.String})
        self.log = replace(
            reads.log, events=reads.log.events.drop(FILE, LINE, ID, NAME, strict=False)
        )

    def _anatomy(self, name: str, at: int) -> Anatomy:
        reader = self._plan.readers[name]
        if isinstance(reader, plain.PlainReader):
            layout = reader.layouts[at]
            return Anatomy([layout.user], [], layout.time)
        assert isinstance(reader, VendorReader)
        shape, source = reader.shapes[at], self._files[at]
        fmt = shape.format
        if not shape.has_keys:
            raise InputError(
                f"{source.name} cannot be written back in its own format. Export it as JSON or CSV."
            )
        tops = ["", "result", "_raw", "result._raw"] if shape.label else [""]
        roots = [
            f"{top}.{shape.wrapper}.{root}" for top in tops for root in [*fmt.get("roots"), ""]
        ]
        time = [*fmt.paths([fmt.rules["time"]]), "_time"]
        return Anatomy(
            [f"{root}.{path}" for root in roots for path in fmt.get("identity")],
            [NAME, *fmt.get("account")],
            [f"{root}.{path}" for root in roots for path in time],
            fmt.get("utc"),
            fmt.spec.get("date_order"),
        )

    def write(
        self, events: pl.DataFrame, folder: AnyPath, attributes: Sequence[str] = ()
    ) -> list[Path]:
        """Write a file for each one read, holding the records of `events`, in that order.

        `events` has `row` (of `log.events`) and the `user` and `time` that the record should have;
        any other column replaces a plain table's field. The new account's attributes come from
        its record nearest in time. A plain table's attributes are the fields named here. Events
        that share a record stay together.
        """
        work = self._with_donors(events)
        # Where each file is one user's, the file's name would give a moved record away.
        owners = self._events.group_by(FILE).agg(pl.col("user").n_unique())["user"]
        parts = work.partition_by(f"{FILE}'" if owners.max() == 1 else FILE, as_dict=True)
        targets, written = self._targets(Path(folder)), []
        for (at,), part in sorted(parts.items()):
            source = self._files[at]
            if source.kind == "csv" and self._anatomies[at].is_plain:
                written.append(_save_csv(source, self._table(at, part, attributes), targets[at]))
            else:
                written.append(records.save(source, self._records(part, attributes), targets[at]))
        return written

    def _table(self, at: int, work: pl.DataFrame, attributes: Sequence[str]) -> pl.DataFrame:
        """A plain CSV file's new rows. Nearly all keep their account, and go a column at a time."""
        source, time = self._files[at], self._anatomies[at].time
        names, stays = source.dialect.names, work.filter(pl.col("user") == pl.col("was"))
        table = pl.concat(source.batches_or_empty())
        rows = table.select(names)[table[LINE].search_sorted(stays[LINE])]
        is_done = stays["to"] == stays["time"]
        if len(time) == 1 and time[0] in names and not is_done.all():
            zone = self.log.reading.timezone or "UTC"
            new, old = stays["to"], stays["time"]
            wall = _wall(new, zone) - _wall(old, zone)
            rows = rows.with_columns(all_moved(rows[time[0]], new - old, wall))
            is_done = rows[time[0]].is_not_null()
        given = [key for key in work.columns if key.startswith("=")]
        rows = rows.with_columns(stays[key].cast(pl.String).alias(_cell(key)) for key in given)
        done = stays["index"].filter(is_done)
        rest = work.filter(~pl.col("index").is_in(done.implode()))
        rebuilt = pl.DataFrame(
            [*self._records(rest, attributes)], dict.fromkeys(names, pl.String), strict=False
        )
        order = pl.concat([done, rest["index"]]).arg_sort()
        return pl.concat([rows.filter(is_done), rebuilt])[order]

    def _records(self, work: pl.DataFrame, attributes: Sequence[str]) -> Iterator[Record]:
        donors = work.select(pl.col(f"{name}'").alias(name) for name in (FILE, LINE))
        places = pl.concat([work.select(FILE, LINE), donors]).group_by(FILE).agg(LINE)
        loaded = {at: records.load(self._files[at], {*lines}) for at, lines in places.rows()}
        return (self._record(row, loaded, attributes) for row in work.iter_rows(named=True))

    def _with_donors(self, events: pl.DataFrame) -> pl.DataFrame:
        """Each event as it was, as it should be (`user`, `to`, `=field`), and its donor (`'`)."""
        known = self._events if "time" in self._events else self._events.with_columns(time=0)
        events = events if "time" in self._events else events.with_columns(time=0)
        keys = [name for name in ("source", "user") if name in known]
        words = sorted({word for anatomy in self._anatomies.values() for word in anatomy.words})
        gaps = pl.sum_horizontal(pl.col(name).is_null() for name in ("user", *words))
        donors = known.filter(gaps == gaps.min().over(keys)).select(
            *keys, pl.col("time").alias("to"), pl.col(FILE, LINE, *words).name.suffix("'")
        )
        old = known.select(*keys, FILE, LINE, "time", *words)[events["row"]].rename({"user": "was"})
        new = events.select(
            pl.col("user").cast(pl.String),
            pl.col("time").alias("to"),
            pl.exclude("row", "user", "time").name.prefix("="),
        )
        work = (
            old.hstack(new).unique([FILE, LINE, "user", "to"], maintain_order=True).with_row_index()
        )
        work = work.sort("to").join_asof(
            donors.sort("to", maintain_order=True),
            on="to",
            by=keys,
            strategy="nearest",
            check_sortedness=False,
        )
        if strangers := work.filter(pl.col(f"{LINE}'").is_null())["user"].to_list():
            raise InputError(
                f"{strangers[0]!r} has no record in that source to copy the account from."
            )
        stays = pl.col("user") == pl.col("was")
        return work.sort("index").with_columns(
            pl.when(stays).then(c).otherwise(f"{c}'").alias(f"{c}'") for c in (FILE, LINE)
        )

    def _targets(self, folder: Path) -> dict[int, Path]:
        """The files' own names, below their common folder."""
        names = {
            at: Path(s.name if s.frame is None else f"events-{at}.csv").resolve()
            for at, s in enumerate(self._files)
            if at in self._anatomies
        }
        common = os.path.commonpath([name.parent for name in names.values()])
        targets = {at: folder / name.relative_to(common) for at, name in names.items()}
        if clash := {target.resolve() for target in targets.values()} & {*names.values()}:
            raise InputError(f"That would overwrite {min(clash)}. Write to another folder.")
        return {
            at: t.with_suffix("") if t.suffix in (".bz2", ".xz") else t for at, t in targets.items()
        }

    def _record(
        self, row: dict[str, Any], loaded: dict[int, dict[int, Record]], attributes: Sequence[str]
    ) -> Record:
        anatomy, record = self._anatomies[row[FILE]], loaded[row[FILE]][row[LINE]]
        cells = {_cell(key): v for key, v in row.items() if key[0] == "="}
        if (row["user"], row["to"]) == (row["was"], row["time"]):
            return record | cells
        record = records.unquoted(record)
        if row["user"] != row["was"]:
            donor = records.unquoted(loaded[row[f"{FILE}'"]][row[f"{LINE}'"]])
            pairs = [("was", "user"), *((word, f"{word}'") for word in anatomy.words)]
            replacing = _replacing(
                tuple((row[a], row[b]) for a, b in pairs), whole=not anatomy.is_plain
            )
            record = records.changed(record, replacing)
            for path in [*anatomy.identity, *(a.removesuffix("_field") for a in attributes)]:
                given = paths.holders(donor, paths.steps(path))
                for (holder, key), (theirs, their_key) in zip(
                    paths.holders(record, paths.steps(path)), given, strict=False
                ):
                    holder[key] = theirs[their_key]
        if row["to"] != row["time"]:
            record = self._at(record, anatomy, row["time"], row["to"], self._files[row[FILE]].name)
        return dict(records.requoted(record)) | cells

    def _at(
        self, record: Record, anatomy: Anatomy, old: datetime, new: datetime, name: str
    ) -> Record:
        reading = self.log.reading
        zone = ZoneInfo("UTC" if anatomy.is_utc else reading.timezone or "UTC")
        wall = new.astimezone(zone).replace(tzinfo=None) - old.astimezone(zone).replace(tzinfo=None)
        order = anatomy.order or reading.date_order
        cells = {
            (id(h), k): (h, k)
            for p in anatomy.time
            for h, k in paths.holders(record, paths.steps(p))
        }
        holders = [(h, k) for h, k in cells.values() if h[k] and not isinstance(h[k], dict)]
        if len(anatomy.time) == 2 and anatomy.is_plain:  # a date and a time of day
            both = moved(" ".join(str(h[k]) for h, k in holders), new - old, wall, order)
            spelt = both.split(" ", 1) if both else [None, None]
        else:
            spelt = [moved(h[k], new - old, wall, order) for h, k in holders]
        for (holder, key), value in zip(holders, spelt, strict=True):
            if value is None:
                raise InputError(
                    f"{name}: a time spelt like {holder[key]!r} cannot be rewritten. Export "
                    "times as ISO 8601."
                )
            holder[key] = value
        return record


def _cell(column: str) -> str:
    """The file's column for `=field`."""
    return column[1:].removesuffix("_field")


def _wall(times: pl.Series, zone: str) -> pl.Series:
    return times.dt.convert_time_zone(zone).dt.replace_time_zone(None)


def _save_csv(source: Source, rows: pl.DataFrame, path: Path) -> Path:
    """With the source's header, separator and line ends. Every row is quoted by the same rule."""
    header = pl.DataFrame([source.dialect.header], rows.schema, orient="row")
    text = io.BytesIO()
    pl.concat([header, rows]).select(pl.all().replace("", None)).write_csv(
        text,
        include_header=False,
        separator=source.dialect.separator,
        line_terminator="\r\n" if "\r\n" in source.head else "\n",
    )
    with atomic_file(path) as draft:
        data = text.getbuffer()
        draft.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)
    return path


@lru_cache(1000)
def _replacing(
    pairs: tuple[tuple[str | None, str | None], ...], *, whole: bool
) -> Callable[[str], str]:
    """One account's words to another's, also inside values such as `/home/alice`.

    Without `whole`, a value that is nothing but the name is someone's recipient, and stays.
    """
    words = {old.lower(): new or "" for old, new in pairs if old and (whole or new)}
    for old, new in list(words.items()):
        if "@" in old and "@" in new:
            words.setdefault(old.partition("@")[0], new.partition("@")[0])
    inner = [
        re.escape(w) for w in sorted(words, key=len, reverse=True) if len(w) > 2 and not w.isdigit()
    ]
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(inner) or '(?!)'})(?![^\W_])", re.IGNORECASE)

    def change(text: str) -> str:
        if text.lower() in words:
            return words[text.lower()] if whole else text
        return pattern.sub(lambda match: words.get(match[0].lower(), match[0]), text)

    return change
