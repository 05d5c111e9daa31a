"""Reading logs.

`read_log` on made-up logins of 1,000 users, one million of each format unless stated. Times are in
one process, imports excluded. The pandas peer is `json.loads` (or `re`, or `csv`) with
`json_normalize`, and stops there; it gets a tenth of the events and its time is multiplied by ten,
which spares it the cost of memory. Polars' bare read is `read_ndjson`, `read_csv`, `read_parquet`
or `read_lines`. seatswap also maps the fields, parses times, and removes duplicates and secrets.
"""

import csv
import gzip
import json
import re
import sys
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
import polars as pl
from harness import SEATSWAP, Row, timed, timed_process

from seatswap.logs import Reading, read_log
from seatswap.simulate.activity import activity

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from logs import vendors

EVENTS = 1_000_000
SEED_EVENTS = 20_000
SHAPES = "cloudtrail okta entra m365 workspace windows-evtx-dump journald ocsf ecs"
SHAPES += " windows-xml syslog splunk"
SYSLOG = re.compile(
    r"(?P<time>\w+ +\d+ \S+) (?P<host>\S+) (?P<program>[\w-]+)\S* (?P<result>Accepted|Failed) "
    r"(?P<method>\S+) for (?P<user>.*) from (?P<ip>\S+) port"
)
XML = re.compile(
    r"<(?:Data Name='(\w+)'|(EventID|Computer|EventRecordID))>([^<]*)|SystemTime='(.*?)'"
)


def write(shape, count, path):
    """Copies of one batch, each with other ids. Epoch times and syslog need no more than that."""
    users = [f"user{n}" for n in range(1000)]
    text = vendors.text(shape, vendors.logins(SEED_EVENTS, users, timedelta(minutes=5)))
    header, _, rest = text.partition("\n")
    with path.open("w") as out:
        if shape == "splunk":
            text = out.write(header + "\n") and rest
        for copy in range(count // SEED_EVENTS):
            out.write(
                text.replace("00000000-0000-0000-0000-", f"{copy:08}-0000-0000-0000-")
                .replace('Qualifier":"-', f'Qualifier":"-{copy + 100}')
                .replace('EventRecordID":', f'EventRecordID":{copy + 100}')
                .replace("<EventRecordID>", f"<EventRecordID>{copy + 100}")
            )
    return path


def with_pandas(shape, path):
    with path.open() as lines:
        if shape == "splunk":
            records = list(csv.DictReader(lines))
        elif shape == "syslog":
            records = [SYSLOG.match(line).groupdict() for line in lines]
        elif shape == "windows-xml":
            records = [{a or b: v or t for a, b, v, t in XML.findall(line)} for line in lines]
        else:
            records = [json.loads(line) for line in lines]
    return pd.json_normalize(records)


def read_all(path, count):
    assert read_log(path, Reading(year=2024)).events.height == count


def formats(scratch, shapes):
    for shape in shapes:
        large, small = (
            write(shape, EVENTS, scratch / "large"),
            write(shape, EVENTS // 10, scratch / "small"),
        )
        tenth = timed(partial(read_all, small, EVENTS // 10), 2)
        seconds = timed(partial(read_all, large, EVENTS), 2)
        bare = {"splunk": pl.read_csv, "syslog": pl.read_lines, "windows-xml": pl.read_lines}.get(
            shape, pl.read_ndjson
        )
        polars = timed(partial(bare, large), 2)
        note = f"{seconds / polars:.1f}x the time of Polars' bare read; "
        note += f"{seconds / tenth:.1f}x the time of a tenth"
        peer = 10 * timed(partial(with_pandas, shape, small), 2)
        yield Row(shape, seconds, "pandas", peer, note)


def tables(scratch):
    events = activity(1000, 90)
    events.write_csv(path := scratch / "activity.csv", datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
    case = f"Plain CSV, {events.height / 1e6:.0f} million events"
    yield Row(
        case, timed(lambda: read_log(path)), "Polars' bare read", timed(lambda: pl.read_csv(path))
    )
    seconds, memory = timed_process([*SEATSWAP, "inspect", path, "--json"], 1)
    yield Row(f"{case}, `inspect`, whole process", seconds, note=f"{memory:.0f} MB")
    events.write_ndjson(lines := scratch / "activity.jsonl")
    bare = timed(lambda: pl.read_ndjson(lines))
    yield Row("The same as JSON Lines", timed(lambda: read_log(lines)), "Polars' bare read", bare)
    events.head(1000).write_csv(path)
    yield Row("Plain CSV, 1,000 events", timed(lambda: read_log(path)))


def small_files(scratch):
    events = vendors.logins(100_000, [f"user{n}" for n in range(1000)], timedelta(minutes=1))
    for n in range(10_000):
        text = vendors.text("cloudtrail-records", events[10 * n : 10 * n + 10])
        vendors.save(scratch / "trail" / f"{n}.json.gz", gzip.compress(text.encode(), 1))

    def peer():
        pages = (json.loads(gzip.decompress(f.read_bytes())) for f in (scratch / "trail").iterdir())
        return pd.json_normalize([record for page in pages for record in page["Records"]])

    seconds = timed(lambda: read_log(scratch / "trail"))
    yield Row("10,000 gzipped CloudTrail files of 10 events", seconds, "pandas", timed(peer))


def folders(scratch):
    events = vendors.logins(EVENTS, [f"user{n}" for n in range(1000)], timedelta(seconds=10))
    for shape in ("cloudtrail", "windows-xml", "syslog"):
        whole = vendors.save(scratch / "large", vendors.text(shape, events))
        with whole.open() as lines:
            for n in range(2000):
                vendors.save(scratch / shape / f"{n:04}", "".join(islice(lines, EVENTS // 2000)))
        many, one = (timed(partial(read_all, it, EVENTS), 2) for it in (scratch / shape, whole))
        yield Row(f"{shape} in 2,000 files", many, "seatswap on one file", one)


def run(scratch):
    yield from tables(scratch)
    yield from formats(scratch, SHAPES.split())
    yield from folders(scratch)
    yield from small_files(scratch)
