import numpy as np
import pandas as pd
import pytest

import topicbraid as tb
from topicbraid.columns.times import read_clock


@pytest.mark.parametrize(
    "times",
    [
        ["2", "03", "10"],
        ["week2", "week3", "week10"],
        ["day -7", "day -1", "day 10"],
        ["D-7", "D-1", "D0", "D14"],
        ["day-1", "day-7", "day-14"],
        ["2023-11", "2024-01", "2024-03"],
        ["Nov 2023", "Jan 2024", "Mar 2024"],
        ["11/2023", "01/2024", "03/2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["2023-12-02", "2024-01-03", "2024-01-10"],
        ["20/12/2023", "14/01/2024", "13/02/2024"],
        ["baseline", "week2", "week10"],
        ["screening", "baseline", "day 3", "week 1", "week 4", "month 3", "1 year"],
        ["day -7", "baseline", "day 7"],
        ["30 min", "6h", "24h", "2d"],
        ["7 days before", "3 days before", "2 days after", "1 week after"],
        ["Pre-treatment", "on treatment", "Post-treatment", "follow-up"],
        ["C1D1", "C1D15", "C2D1"],
        ["1st trimester", "2nd trimester", "3rd trimester"],
        ["Baseline", "3", "12"],
        ["Visit_2", "visit 9", "Visit10"],
        pd.to_datetime(["2023-12-02", "2024-01-03", "2024-01-10"], utc=True),
        pd.to_timedelta([2, 3, 10], unit="D"),
        pd.array([2, 3, 10], dtype="Int64"),
        pd.Categorical(["week 9", "week 2", "zero"], ["week 9", "week 2", "zero"], ordered=True),
        pd.Categorical(["egg", "larva", "adult"], ["egg", "larva", "adult"]),
    ],
    ids=lambda times: str(times[0]),
)
@pytest.mark.filterwarnings("error")
def test_times_are_put_in_order_however_they_are_written(times):
    column = pd.Series(times, name="when")
    for rows in np.arange(len(column))[::-1], np.roll(np.arange(len(column)), 1):
        for given in column.iloc[rows], column.iloc[rows].astype("category"):
            clock = read_clock(given)
            assert (list(rows[clock.times.argsort()]), clock.from_rows) == (sorted(rows), False)


def clock_of(*subjects):
    rows = pd.DataFrame([(who, time) for who, times in enumerate(subjects) for time in times.split()])
    return read_clock(rows[1].astype("category").rename("stage"), rows[0])


@pytest.mark.parametrize(
    "subjects",
    [
        ["egg larva adult", "egg larva adult"],
        ["larva adult", "egg larva", "egg adult"],
        ["egg larva adult egg larva adult"],
        ["egg", "egg", "larva", "larva", "adult"],
    ],
)
def test_other_words_take_the_order_that_the_rows_agree_on(subjects):
    clock = clock_of(*subjects)
    assert (clock.steps, clock.from_rows) == (("egg", "larva", "adult"), True)


@pytest.mark.parametrize(
    "subjects",
    [
        ["egg larva adult", "larva egg adult"],
        ["larva", "egg", "adult", "egg", "larva"],
        ["discharge week10 week2"] * 2,
        ["30m 2h", "2h 30m"],
    ],
)
def test_an_order_that_is_in_doubt_is_asked_for(subjects):
    with pytest.raises(tb.InputError, match=r"order of the times in 'stage'.*numbers, dates"):
        clock_of(*subjects)


def test_dates_that_read_two_ways_are_not_guessed():
    with pytest.warns(tb.TopicbraidWarning, match="day or the month first"), pytest.raises(tb.InputError):
        clock_of("01/02/2024 02/01/2024", "02/01/2024 01/02/2024")


def test_missing_times_stay_missing_and_times_are_named():
    words, dates = read_clock(pd.Series(["post", None, "pre"])), read_clock(pd.Series(["1970-01-03", None]))
    np.testing.assert_array_equal([*words.times, *dates.times], [1, np.nan, 0, 2, np.nan])
    assert (words.name(1), words.place("post")) == ("post", 1)
    assert (dates.name(2), dates.place("1970-02-01")) == ("1970-01-03", 31)
