"""A time in a line is read as it is in a file, whatever lines come with it."""

import itertools
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from stream_conformal.files.columns import Layout
from stream_conformal.files.conversion import Dialect
from stream_conformal.files.log import open_log
from stream_conformal.support import arrays
from stream_conformal.text import clock, readings, times, timestamps

MOMENT = clock.ticks(datetime(2024, 1, 31, 14))
SPELLINGS = [
    "2024-01-31T14:00:00Z",
    "2024-01-31T14:00:00.000000999Z",
    "2024-01-31 14:00",
    "2024-01-31T14",
    "2024-01-31T15+01",
    " 2024-01-31 14:00:00 UTC ",
    "2024-01-31T09:00:00-05:00",
    "2024-01-31 23:00:00 Asia/Tokyo",
    "2024/01/31 14:00:00",
    "31.01.2024 14:00",
    "31 Jan 2024 2:00 PM",
    "1706709600",
    "1706709600000",
    "1.7067096e9",
    "1,706,709,600",
]
UNREADABLE = ["2024-01-31 14:00:00 CST", "2024-02-30", "14:00", "inf", "1e999", "\ud800", "a\0b"]


def read_times(texts, date_order):
    """Each text's time, with numbers as epoch numbers, or the reason that it has none."""
    ticks, numbers, reasons = times.read_times(texts, date_order)
    both = np.fmax(ticks, clock.ticks_of_numbers(numbers)).tolist()
    return [reasons.get(place, tick) for place, tick in enumerate(both)]


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_line_and_a_file_agree(text, tmp_path):
    (path := tmp_path / "log.csv").write_text(f"time|y_pred|y\n{text}|1|2\n")
    with open_log(path, Layout(), Dialect()) as log:
        [(inputs, _)] = log.in_time_order()
    in_file = timestamps.ticks(arrays.whole(inputs["time"]), "time")[0].tolist()
    assert read_times([text], None) == in_file == [MOMENT]


@pytest.mark.parametrize("text", UNREADABLE, ids=ascii)
def test_an_unreadable_text_is_named(text):
    assert read_times([text], None) == [f"{text!r} is not a date or time"]


@pytest.mark.parametrize("text", ["", " ", "NA", "nan", "NaT", " null"])
def test_a_blank_is_a_missing_time(text):
    assert math.isnan(*read_times([text], None))


def test_no_text_affects_another():
    texts = [*SPELLINGS, *UNREADABLE, "31/01/2024", "01/02/2024", "NA"]
    alone = [str(*read_times([text], None)) for text in texts]
    for start in range(len(texts)):
        for size in (2, len(texts)):
            together = read_times((texts * 2)[start:][:size], None)
            assert list(map(str, together)) == (alone * 2)[start:][:size]
    assert read_times([], None) == []


def test_the_fast_reading_never_differs_from_the_full_one():
    dates = ["2024-02-29", "1969-12-31", "0001-01-01", "1582-10-10", "9999-12-31"]
    clocks = ["", "T23", " 23:59", "T23:59:59", " 00:00:00.5", "T23:59:59.9999999", "T24:00"]
    zones = ["", "Z", "+01", "-0330", "+23:59", "-00:00"]
    texts = list(map("".join, itertools.product(dates, clocks, zones)))
    reading = readings.time(None)
    full = reading.read(pa.array(texts))["value"].cast(pa.int64()).to_pylist()
    pairs = [
        (text, fast[0].value, value)
        for text, value in zip(texts, full, strict=True)
        if (fast := reading.tidy(pa.array([text]))) is not None
    ]
    assert len(pairs) > 100
    assert [pair for pair in pairs if pair[1] != pair[2]] == []


@pytest.mark.parametrize("text", ["01/02/2024", "31/01/2024", "1/31/24 2:05 PM", "31-01-2024"])
def test_dates_that_are_written_in_both_orders_need_the_option(text):
    assert "pass --dates day-first or --dates month-first" in read_times([text], None)[0]


def test_the_option_gives_the_order():
    texts = ["01/02/2024", "31/01/2024 14:00"]
    assert read_times(texts, "day-first") == [clock.ticks(datetime(2024, 2, 1)), MOMENT]
    assert read_times(texts, "month-first") == [
        clock.ticks(datetime(2024, 1, 2)),
        "'31/01/2024 14:00' is not a month-first date or time",
    ]


def test_threads_get_their_own_results():
    days = range(1, 21)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda day: read_times([f"{day} Jan 2024"], None), days))
    assert results == [[clock.ticks(datetime(2024, 1, day))] for day in days]


def test_tidy_times_need_no_slow_import():
    texts = ["2024-01-31T14:00:00.123456789Z", "2024-01-31 14:00", "2024-01-31", "17067096", ""]
    program = (
        f"import sys; from {times.__name__} import read_times; "
        f"assert not read_times({texts}, None).reasons; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"duckdb", "pandas"} & set(loaded)


@pytest.mark.parametrize("text", ["Feb 2024", "February 2024", "FEB-2024"])
def test_a_month_by_name_is_its_first_day(text):
    assert read_times([text], None) == [clock.ticks(datetime(2024, 2, 1))]


@pytest.mark.parametrize("text", ["Jan-23", "23-Jan", "March 24"])
def test_a_month_with_a_day_or_a_year_is_refused_with_the_cause(text, tmp_path):
    assert "a day or a year" in read_times([text], None)[0]
    (path := tmp_path / "log.csv").write_text(f"time,y_pred,y\n{text},1,2\n")
    with pytest.raises(ValueError, match="a day or a year"), open_log(path, Layout(), Dialect()):
        pass
