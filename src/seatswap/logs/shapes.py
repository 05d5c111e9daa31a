"""Where a format's records lie in a file, and how to get their values out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from seatswap.logs import paths
from seatswap.logs.declared import Format
from seatswap.logs.drafts import FILE, Files, batches_of
from seatswap.logs.picking import EACH, Node, Picker, sample
from seatswap.tables import documents, limits
from seatswap.tables.cells import BAD, LINE, TEXT
from seatswap.tables.sources import Source

WRAPPERS = ("", "_source", "result", "detail", "data", "_source.data", "CloudTrailEvent")
Records = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Shape:
    """`read` gives batches with a column of text for each path that has values."""

    format: Format
    read: Callable[["Shape", Files], Iterator[pl.DataFrame]]
    wrapper: str = ""  # the key under which a collector put each record
    label: str = ""  # the format's name for users, if it says more
    has_keys: bool = True  # JSON or a table, as opposed to XML and lines of text


def has(record: Any, path: str) -> bool:
    return bool(paths.holders(record, paths.steps(path)))


def fits(fmt: Format, record: dict[str, Any], wrapper: str, test: str = "detect") -> bool:
    roots = [f"{wrapper}.{root}" for root in [*fmt.get("roots"), ""]]
    roots = [root for root in roots if root == "." or has(record, root)]

    def holds(path: str) -> bool:
        return any(has(record, f"{root}.{path}") for root in roots)

    return any(
        all(holds(path.removeprefix("!")) != path.startswith("!") for path in keys)
        for keys in fmt.get(test)
    )


def wanted(shape: Shape, records: Records) -> paths.Wanted:
    """Each path under the roots where the sample has it, or else under all that exist."""
    roots = [f"{shape.wrapper}.{root}" for root in shape.format.get("roots")]
    roots = [root for root in roots if any(has(record, root) for record in records)]
    found, each = [], shape.format.get("each")
    for path in shape.format.paths():
        inner = (
            path.replace(f"{each}.", f"{each}{EACH}.", 1) if path.startswith(f"{each}.") else path
        )
        places = [f"{root}.{inner}" for root in [*roots, shape.wrapper]]
        seen = [p for p in places if has(records[0], p)] if roots else []
        found += [(path, paths.steps(place)) for place in seen or places]
    return found


def from_rows(shape: Shape, rows: pl.DataFrame) -> pl.DataFrame:
    """From rows with FILE, LINE and BAD, whose columns may be nested or hold JSON."""
    picker = Picker(shape.format.get("dotted"))
    found = picker.from_frame(rows, wanted(shape, rows.head(3).to_dicts()))
    return picker.expanded(rows.select(FILE, LINE, BAD).with_columns(**found))


def from_texts(shape: Shape, texts: Sequence[str | bytes], places: pl.DataFrame) -> pl.DataFrame:
    """From JSON records, and their FILE and LINE."""
    picker, records = Picker(shape.format.get("dotted")), sample(texts)
    found, bad = picker.from_json(texts, Node.of(wanted(shape, records), records, picker.dotted))
    rows = picker.expanded(places.hstack([v.alias(n) for n, v in {BAD: bad, **found}.items()]))
    if blank := [row for row in bad.arg_true() if _is_filler(texts[row])]:
        return rows.join(places[blank], on=[FILE, LINE], how="anti", maintain_order="left")
    return rows


def _is_filler(text: str | bytes) -> bool:
    return isinstance(text, bytes) and text.strip()[:3] in (b"", b"```")


def from_json(shape: Shape, files: Files) -> Iterator[pl.DataFrame]:
    """Small files are read together."""
    texts: list[bytes] = []
    spans, size = [], 0  # file, first line, end
    for at, source in files:
        line = 1
        for records in source.records():
            spans.append((at, line, line := line + len(records)))
            texts += records
            if (size := size + sum(map(len, records))) > limits.MB:
                yield from_texts(shape, texts, _places(spans))
                texts, spans, size = [], [], 0
    if texts:
        yield from_texts(shape, texts, _places(spans))


def _places(spans: list[tuple[int, int, int]]) -> pl.DataFrame:
    frame = pl.DataFrame(spans, dict.fromkeys([FILE, LINE, "end"], pl.UInt32), orient="row")
    return frame.select(FILE, pl.int_ranges(LINE, "end", dtype=pl.UInt32)).explode(LINE)


def lines(files: Files) -> Iterator[pl.DataFrame]:
    """Each line that is not blank, as TEXT."""
    for at, source in files:
        for rows in source.lines():
            yield rows.with_columns(pl.lit(at, pl.UInt32).alias(FILE))


def from_table(shape: Shape, files: Files) -> Iterator[pl.DataFrame]:
    return (from_rows(shape, rows) for rows in batches_of(files))


def from_pattern(shape: Shape, files: Files) -> Iterator[pl.DataFrame]:
    """Lines of text, taken apart by the named groups of the format's `line`."""
    pattern = shape.format.get("line")
    for rows in lines(files):
        parts = rows[TEXT].str.extract_groups(pattern).struct.unnest()
        unread = ~pl.col(TEXT).str.contains(pattern)
        yield from_rows(shape, rows.select(FILE, LINE, unread.alias(BAD)).hstack(parts))


def first_records(source: Source) -> Records:
    """The first few records, parsed, by which a format is recognised."""
    if source.kind == "jsonl":
        texts: Sequence[str | bytes] = source.head.split("\n", 20)[:20]
    elif source.kind == "json":
        texts = documents.first_record(source.head) or documents.records(source.file)[:20]
    elif source.kind in ("parquet", "frame"):
        return next(source.batches_or_empty()).head(20).to_dicts()
    else:
        return source.sample.head(20).to_dicts() or [dict.fromkeys(source.sample.columns)]
    return [record for text in texts if (record := documents.parse(text)) is not None]
