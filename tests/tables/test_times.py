from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatswap.core.errors import InputError
from seatswap.tables import read_table

AT = datetime(2024, 1, 31, 21, 30, tzinfo=UTC)
SPELLINGS = [
    "2024-01-31T21:30:00Z",
    "2024-01-31 21:30",
    " 2024-01-31T22:30:00.0000000+01:00 ",
    "2024-02-01T03:00:00.000000000+0530",
    "2024-01-31 21:30:00,000 UTC",
    "2024-01-31 13:30:00-08",
    "2024/1/31 21:30:00",
    "31.01.2024 21:30",
    "1/31/24 9:30 PM",
    "31-Jan-2024 21:30",
    "January 31, 2024 at 9:30 p.m.",
    "Wed, 31 Jan 2024 21:30:00 GMT",
    "Wed Jan 31 21:30:00 2024",
    "31/Jan/2024:13:30:00 -0800",
    "20240131T213000Z",
    "20240131213000",
    "202401312130",
    "1706736600",
    "1706736600.000",
    "1706736600000",
    "1706736600000000",
    "1706736600000000000",
    "/Date(1706736600000)/",
]


def times(values, **options):
    return read_table(pl.DataFrame({"t": values})).times("t", **options).to_list()


@pytest.mark.parametrize(
    "spelling", [*SPELLINGS, 45322 + 21.5 / 24, 1706736600, AT.replace(tzinfo=None)]
)
def test_spellings(spelling):
    assert times([spelling]) == [AT]


def test_twelve_digits_that_are_no_date_are_not_taken_for_milliseconds():
    with pytest.raises(InputError, match="202413312130"):
        times(["202413312130"])
    assert times(["946684800000"]) == [datetime(2000, 1, 1, tzinfo=UTC)]


def test_spellings_in_one_column():
    mixed = [s for s in SPELLINGS if not s.startswith(("31.", "1/"))]
    assert times(mixed) == [AT] * len(mixed)


@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1975, 1, 1), datetime(2100, 1, 1)),
            st.integers(-48, 56),
            st.sampled_from(["seconds", "milliseconds", "microseconds"]),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_mixed_offsets_equal_the_standard_library(rows):
    texts = [
        at.replace(tzinfo=timezone(timedelta(minutes=15 * q))).isoformat(timespec=spec)
        for at, q, spec in rows
    ]
    assert times(texts, timezone="Asia/Tokyo") == list(map(datetime.fromisoformat, texts))


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    "start", [datetime(2024, 3, 30, 23, tzinfo=UTC), datetime(2024, 10, 26, 23, tzinfo=UTC)]
)
def test_daylight_saving_changes(start, step):
    instants = [start + timedelta(minutes=20 * n) for n in range(15)][::step]
    local = [f"{at.astimezone(ZoneInfo('Europe/Paris')):%Y-%m-%d %H:%M}" for at in instants]
    assert times(local, timezone="Europe/Paris") == instants


def test_a_clock_not_yet_put_forward():
    assert times(["2024-03-31 02:30"], timezone="Europe/Paris") == [
        datetime(2024, 3, 31, 1, 30, tzinfo=UTC)
    ]


def test_day_and_month():
    with pytest.raises(InputError, match=r"row 1.*--date-order"):
        times(["01/02/2024"])
    assert times(["01/02/2024"], date_order="mdy")[0].month == 1
    assert times(["01/02/2024", "13/02/2024"])[0].month == 2


@pytest.mark.parametrize(
    "wrong",
    ["2023-02-29", "2024-01-31 25:00", "0001-01-01T00:00:00Z", "2024-01-31 10:00 CST", "12"],
)
def test_impossible_times(wrong):
    with pytest.raises(InputError, match=r"row 2.*is not a time"):
        times(["2024-01-31", wrong])


def test_unknown_zone():
    with pytest.raises(InputError, match="Europe/Paris"):
        times(["2024-01-31"], timezone="Europe/Pariss")
