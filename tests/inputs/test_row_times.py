"""Times are read without rounding, and placed so that float64 compares them as integers would."""

import datetime as dt
import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gridclust._inputs import time_axis
from gridclust._inputs.row_times import TICKS, Times, join_times, read_row_times
from gridclust._inputs.time_axis import count_limit, place_times
from gridclust._inputs.times import NAIVE, NUMBERS, ZONED
from oracle import seeds
from table_kinds import COLUMNS

NANOSECONDS = np.array([1_700_000_000_000_000_001, -5_000_000_001, 3])
STAMPS = pd.Series(NANOSECONDS.view("M8[ns]"))
IN_TOKYO = STAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")


def read(given):
    return read_row_times(given, len(given))


def exactly(times):
    return [int(count) * TICKS.get(times.unit, 1) for count in times.values]


@pytest.mark.parametrize(("series", "kind"), [(STAMPS, NAIVE), (IN_TOKYO, ZONED)], ids=["naive", "zoned"])
@pytest.mark.parametrize(
    "convert",
    [pd.Series, pd.Index, list, pa.array, pl.Series, lambda series: pd.arrays.ArrowExtensionArray(pa.array(series))],
)
def test_nanoseconds_are_kept(series, kind, convert):
    times = read(convert(series))
    assert (times.kind, times.unit, times.values.tolist()) == (kind, "ns", NANOSECONDS.tolist())
    np.testing.assert_array_equal(times.to_numpy(), STAMPS)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "15m", "s", "ms", "us", "ns"])
def test_every_unit(unit):
    dates = np.array([-3, 0, 7], f"M8[{unit}]")
    assert exactly(read(dates)) == [count * 10**9 for count in dates.astype("M8[ns]").view(np.int64).tolist()]
    assert exactly(read(dates.astype(dates.dtype.newbyteorder()))) == exactly(read(list(dates))) == exactly(read(dates))


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(
    "values", [[2**60 + 1, -4, 2**60], [0.5, 2.25, 1e300], [dt.datetime(2020, 1, day, 0, 0, 0, 1) for day in (3, 1, 2)]]
)
def test_every_kind_of_column(kind, values):
    found = read_row_times(COLUMNS[kind]([*values, values[0]]), 4).to_numpy()
    assert (found.astype("M8[us]") if found.dtype.kind == "M" else found).tolist() == [*values, values[0]]
    with pytest.raises(ValueError, match="Row 3 has no time"):
        read_row_times(COLUMNS[kind]([*values, None]), 4)


def test_other_values():
    assert read(np.array([2**64 - 1, 0], np.uint64)).values.tolist() == [2**64 - 1, 0]
    assert read([Decimal(2**60 + 1), 3]).values.tolist() == [2**60 + 1, 3]
    assert read([Decimal("0.5"), 3]).values.tolist() == [0.5, 3]
    assert exactly(read([np.datetime64("3000-01-01"), np.datetime64(1, "ns")])) == [32503680000 * 10**18, 10**9]
    assert exactly(read([dt.date(1970, 1, 2), dt.datetime(1970, 1, 1, 1)])) == [TICKS["D"], TICKS["h"]]
    assert exactly(read([dt.timedelta(days=1), pd.Timedelta(1)])) == [TICKS["D"], TICKS["ns"]]
    assert exactly(read_row_times(np.datetime64(5, "s"), 2)) == [5 * TICKS["s"]] * 2


def test_the_times_are_a_copy():
    for given in (np.arange(3), np.arange(3.0), np.arange(3).view("M8[s]")):
        assert not np.shares_memory(read(given).values, given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1.0, np.inf], "Row 1 has no time"),
        (np.array([1, "NaT"], "M8[s]"), "Row 1 has no time"),
        (["2020-01-01", "2020-01-02"], "Parse text first"),
        ([dt.datetime(2020, 1, 1), 3], "mixes"),
        ([dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, tzinfo=dt.timezone.utc)], "mixes"),
        ([0.5, 2**60 + 1], "too large for a float"),
        (np.array([1, 2], "m8[M]"), "months"),
        ([1], "1 values for 2 rows"),
    ],
)
def test_refused(given, message):
    with pytest.raises(ValueError, match=message):
        read_row_times(given, 2)


def test_batches_join_in_their_finest_unit():
    batches = [read(np.array([-400_000, 2], "M8[D]")), read(np.array([7], "M8[ms]")), read(STAMPS)]
    for some in itertools.permutations(batches, 2):
        assert exactly(join_times(some)) == exactly(some[0]) + exactly(some[1])
    assert join_times([read([1, 2]), read([0.5])]).values.tolist() == [1, 2, 0.5]
    with pytest.raises(ValueError, match="dates with a zone, but the earlier times are dates without"):
        join_times([read(STAMPS), read(IN_TOKYO)])


@pytest.mark.parametrize(
    ("time_eps", "unit", "count"),
    [
        (0.3, "ms", 300),
        (0.7 + 0.1, "ms", 800),
        (100_000_000.1, "ns", 100_000_000_100_000_000),
        (np.float32(0.1), "ns", 10**8),
        (59.9, "m", 0),
        (dt.timedelta(days=100_000, microseconds=1), "us", 8_640_000_000_000_001),
        (pd.Timedelta(1001), "ns", 1001),
        (np.timedelta64(36, "h"), "D", 1),
        (2**60 + 1, None, 2**60 + 1),
        (2.9, None, 2),
    ],
)
def test_the_limit_in_ticks(time_eps, unit, count):
    assert count_limit(time_eps, Times(np.zeros(1, np.int64), NAIVE if unit else NUMBERS, unit)) == count


def near(first, second, limit):
    return np.abs(first[:, None] - second[None, :]) <= limit


@pytest.mark.parametrize("seed", seeds(8))
def test_places_compare_as_the_integers_do(seed, monkeypatch):
    rng, steps, new_were_rounded = np.random.default_rng(seed), set(), set()
    monkeypatch.setattr(time_axis, "BLOCK", 16)
    for span, grain, limit in itertools.product(
        [50, 2**52, 2**62, 2**63, 2**70], [1, 1000, 999_999], [0, 1, 7000, 2**55, 2**80]
    ):
        starts = [span * int(share) // 9 - span // 2 for share in (0, 9, *rng.integers(0, 10, 3))]
        counts = [
            (starts[row % 5] + min(limit, span // 4) * int(rng.integers(-2, 3))) // grain * grain
            + grain * int(rng.integers(-1, 2))
            for row in range(50)
        ]
        places, axis = place_times(read(counts), limit)
        exact = np.array(counts, object)
        np.testing.assert_array_equal(near(places, places, axis.limit), near(exact, exact, limit))
        steps.add("rounded" if axis.rounding else axis.step)
        for shift in (0, 1, limit, -limit, limit + 1, -limit - 1, span, -span):
            queries = exact[:9] + shift
            if (placed := axis.place(read(list(queries)))) is not None:
                np.testing.assert_array_equal(near(placed, places, axis.limit), near(queries, exact, limit))
            if axis.rounding:
                new_were_rounded.add(placed is not None)
        assert (axis.place(read(counts[:9])) is None) == (axis.step is None and axis.rounding is None)
    assert {None, "rounded", 1} < steps
    assert new_were_rounded == {False, True}


def test_new_times_in_other_units():
    places, axis = place_times(read(np.array([0, 120], "M8[s]")), 60)
    assert axis.place(read(np.array([2], "M8[m]"))) == axis.place(read(np.array([120_000], "M8[ms]"))) == places[1]
    assert axis.place(read(np.array([120_001], "M8[ms]"))) is None
    places, axis = place_times(read([0, 120]), 60)
    assert axis.place(read([120.0])) == places[1]
    assert axis.place(read([120.5])) is None
    assert place_times(read([0.5]), 60)[1].place(read([3])).tolist() == [3.0]
    with pytest.raises(ValueError, match="numbers of unknown unit"):
        place_times(read([0, 120]), dt.timedelta(1))
