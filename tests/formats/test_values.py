import pandas as pd
import pytest

from tests.formats.files import faults, log_with, refusal, values


def times(*cells, **options):
    found = values(log_with("timestamp", *cells), "timestamp", **options)
    return [None if pd.isna(time) else str(time.tz_convert(None)) for time in found]


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14T13:30:00Z", "2026-03-14 13:30:00 UTC", "2026-03-14T19:00:00+05:30", "2026-03-14T08:30-05:00"),
        *("2026-03-14T14:30:00+0100", "2026-03-14 14:30 GMT+1", "2026-03-14 09:30 EDT", "20260314T133000Z"),
        *("1773495000", "1773495000000", "1773495000000000", "1773495000.0", "46095.6041667"),
        *("2026-03-14 14:30:00.0", "2026/3/14 14:30", "14.03.2026 14:30", "14/03/2026, 14:30", "3/14/26 2:30 PM"),
        *(
            "14 March 2026  2:30 PM",
            "Saturday, 14 March 2026, 2:30\u202fPM",
            "Mar 14, 2026 at 2:30pm",
            "20260314143000",
        ),
    ],
)
def test_a_time_is_the_same_instant_however_it_is_spelled(text):
    assert times(text, zone="Europe/Paris") == ["2026-03-14 13:30:00"]


def test_times_with_and_without_a_zone_can_share_a_column():
    found = times("2026-07-01 12:00", "2026-07-01 12:00Z", "", "2026-01-01", zone="America/New_York")
    assert found == ["2026-07-01 16:00:00", "2026-07-01 12:00:00", None, "2026-01-01 05:00:00"]


def test_hours_that_daylight_saving_skips_or_repeats_are_kept():
    found = times("2026-03-08 02:30", "2026-11-01 01:30", zone="America/New_York")
    assert found == ["2026-03-08 07:30:00", "2026-11-01 05:30:00"]


def test_day_and_month_are_never_guessed():
    error = refusal(log_with("timestamp", "01/01/2026", "03/04/2026"), skip_bad_rows=True)
    assert error.field == "date_order"
    assert "Line 3" in str(error)
    assert times("03/04/2026", date_order="dmy") == ["2026-04-03 00:00:00"]
    assert times("03/04/2026", date_order="mdy") == ["2026-03-04 00:00:00"]


@pytest.mark.parametrize(("last", "first"), [("13/04/2026", "2026-04-03"), ("04/13/2026", "2026-03-04")])
def test_one_date_anywhere_in_the_file_settles_the_order(last, first, small_batches):
    assert times(*["03/04/2026"] * 100, last)[:100] == [f"{first} 00:00:00"] * 100


@pytest.mark.parametrize(
    "text",
    [
        "04/13/2026",
        "2026-02-30 10:00",
        "2026-13-01",
        "9999-01-01",
        "0001-01-01",
        "1970-01-01",
        "12",
        "9:30",
        "March 2026",
        "soon",
    ],
)
def test_an_impossible_time_is_a_bad_row(text):
    assert faults(log_with("timestamp", "13/04/2026", "2026-01-01 10:00", text), zone="Asia/Tokyo") == [
        (4, "timestamp")
    ]


@pytest.mark.parametrize(
    ("column", "cells", "seconds"),
    [
        ("duration", ["1.234", "1e1", "0:01:30", "2 mins 5 secs"], [1.234, 10, 90, 125]),
        ("duration", ["1,234", "2,5"], [1.234, 2.5]),
        ("duration", ["1,234", "1,234.5", "1\xa0234"], [1234, 1234.5, 1234]),
        ("duration_ms", ["9575", "1,500"], [9.575, 1.5]),
        ("Duration (min)", ["1.5"], [90]),
    ],
)
def test_durations_are_read_in_seconds(column, cells, seconds):
    assert values(log_with(column, *cells), "duration") == seconds


def test_a_thousands_mark_is_never_guessed():
    text = log_with("duration", "1.234", "7", separator=";")
    assert refusal(text).field == refusal(log_with("duration", "1,234")).field == "decimal_mark"
    assert values(text, "duration", decimal_mark="comma") == [1234, 7]
    assert values(text + "s;p;1;2,5\n", "duration") == [1234, 7, 2.5]


def test_milliseconds_are_not_read_as_seconds():
    text = log_with("duration", 9575, 6422, 11365, 4412, 800)
    assert refusal(text).field == "duration_unit"
    assert values(text, "duration", duration_unit="ms")[0] == 9.575
    assert values(text, "duration", duration_unit="s")[0] == 9575


def test_right_and_wrong_have_several_spellings():
    rows = "".join(f"s;p;{cell}\n" for cell in ["TRUE", "Yes", "1.0", "100%", "incorrect", "0", "0,5"])
    assert values("student;problem;correct\n" + rows, "score") == [1, 1, 1, 1, 0, 0, 0.5]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("score", cell) for cell in ["300%", "-0.1", "inf", "#DIV/0!"]),
        *(("duration", cell) for cell in ["-1e10", "1e10", "1e999", "1_000", "1:30"]),
        *(("attempt_number", cell) for cell in ["0", "1.5", "30001"]),
        ("hints", "-1"),
        ("event_id", "e" * 601),
        ("skills", "k" * 601),
        ("skills", "~~".join(map(str, range(51)))),
    ],
    ids=lambda text: text[:15],
)
def test_a_value_out_of_bounds_is_a_bad_row(column, cell):
    assert faults(log_with(column, cell)) == [(2, column)]


@pytest.mark.parametrize(
    "text",
    [
        "14 mars 2026 14:30",
        "14. März 2026  14:30",
        "14 de marzo de 2026, 14:30",
        "2026年 03月 14日 14:30",
        "14 марта 2026 14:30",
    ],
)
def test_a_month_can_be_named_in_any_language(text):
    assert times(text, text.replace("30", "45")) == ["2026-03-14 14:30:00", "2026-03-14 14:45:00"]
