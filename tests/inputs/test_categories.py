"""Groups and ids get the same number exactly where they have the same value."""

import datetime as dt
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gridclust._core import categories as kernels
from gridclust._inputs.categories import GroupMatcher, join_categories, read_groups, read_row_ids
from oracle import seeds
from table_kinds import COLUMNS, NAMED

PATTERN = [0, 1, 0, 2, 1, 2, 2]
VALUES = {
    "small": [5, -3, 4],
    "wide": [2**62 + 1, 2**62, -(2**62)],
    "text": ["a", "ab", "ü" * 20],
    "floats": [3.0, -1.0, 1e15],
    "dates": [dt.datetime(2020, 1, 1, hour) for hour in (3, 1, 2)],
}


def spread(values):
    return [values[place] for place in PATTERN]


def read(groups):
    return read_groups(groups, len(groups))


def rows_of(categories):
    columns = [one.to_numpy()[categories.numbers] for one in categories.levels]
    columns = [values.astype("M8[us]") if values.dtype.kind == "M" else values for values in columns]
    return list(zip(*(values.tolist() for values in columns), strict=True))


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("kind", COLUMNS)
def test_every_kind_of_column(kind, values):
    column = spread(VALUES[values])
    for reader, name in [(read_groups, "group")] + [(read_row_ids, "id")] * (values != "dates"):
        found = reader(COLUMNS[kind](column), 7)
        assert (found.numbers.tolist(), found.numbers.dtype, found.n_values) == (PATTERN, np.uint32, 3)
        assert rows_of(found) == [(value,) for value in column]
        with pytest.raises(ValueError, match=f"Row 5 has no {name}"):
            reader(COLUMNS[kind]([*column[:5], None, None]), 7)


@pytest.mark.parametrize(
    "column",
    [
        np.array(spread([-128, 127, 0]), np.int8),
        np.array(spread([1, 2**15, 2**16 - 1]), ">u2"),
        np.array(spread([2**64 - 1, 2**63, 1]), np.uint64),
        np.array(spread([1, 2, 3]), np.float16),
        np.array(spread([1, 2, 3]), np.longdouble),
        np.array(spread([1, 2, 3])).repeat(2)[::2],
        np.array(spread([b"a", b"b", b"abcdefghijk"])),
        np.array(spread([1, 2, 3]), "m8[h]"),
        np.array([0.0, 1, -0.0, 2, 1, 2, 2]),
        ["a", b"b", b"a", "c", "b", np.str_("c"), "c"],
        [np.True_, 0, 1, 2.0, False, 2, 2],
        spread([-1, -2, 0]),
        pd.Series(spread(["a", "a\0b", "a\0c"])),
        pl.Series(spread([2**62, 2**62 + 1, 0]), dtype=pl.Int128),
        pd.Series(spread([(1, "a"), (1, "b"), (2, "a")])),
        pa.array(["z", *spread(["a", "b", "c"])], pa.large_string())[1:],
        spread([uuid.UUID(int=number) for number in range(3)]),
        pd.Series(spread([1, 40, 80]), dtype="M8[s]").dt.tz_localize("UTC"),
        pd.Series(pd.to_datetime(spread(["2020-01-01", "2020-02-01", "2020-03-01"]))).dt.to_period("M"),
        pd.cut(pd.Series(spread([0.5, 1.5, 2.5])), [0, 1, 2, 3, 4]),
        pd.Series(spread(["a", "b", "c"]), dtype=object),
        pd.Series(spread(["a", "b", "c"]), dtype="string[python]"),
        pd.MultiIndex.from_tuples(spread([(1, "a"), (1, "b"), (2, "a")])),
        pl.Series(spread(["a", "b", "c"]), dtype=pl.Categorical),
        pl.Series(spread(["a", "b", "c"]), dtype=pl.Enum(["z", "c", "b", "a"])),
        pa.array(spread(["a", "b", "c"]), pa.string_view()),
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (["a", "b"], ["a", "c", "b", "c", "c"])]),
        pa.DictionaryArray.from_arrays([0, 1, 3, 2, 1, 2, 2], ["a", "b", "c", "a"]),
        spread([(1, "a"), (1, "b"), (2, "a")]),
        np.array(spread([(1, 7), (1, 8), (2, 7)])),
    ],
)
def test_other_columns(column):
    assert read(column).numbers.tolist() == PATTERN


@pytest.mark.parametrize("kind", [kind for kind in NAMED if "decimals" not in kind])
def test_every_kind_of_table(kind):
    columns = {"day": spread([1, 1, 2]), "bus": spread(["a", "b", "a"])}
    found = read_groups(NAMED[kind](columns), 7)
    assert (found.numbers.tolist(), found.names) == (PATTERN, ["day", "bus"])
    assert rows_of(found) == list(zip(*columns.values(), strict=True))


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("n_values", [2, 300, 100_000])
def test_against_a_dict(seed, n_values):
    rng = np.random.default_rng(seed)
    drawn = rng.integers(0, n_values, (4, 2000))
    columns = [drawn[0], drawn[1].astype(str), drawn[2] * 10**12, drawn[3] % 2 == 0][seed % 3 : 2 + seed]
    rows, numbers = list(zip(*(column.tolist() for column in columns), strict=True)), {}
    expected = [numbers.setdefault(row, len(numbers)) for row in rows]
    assert read_groups(columns, 2000).numbers.tolist() == expected
    first, second = (
        read_groups([column[part] for column in columns], 1000) for part in (slice(1000), slice(1000, None))
    )
    joined = join_categories([first, second], "groups")
    assert (joined.numbers.tolist(), rows_of(joined)) == (expected, rows)
    assert GroupMatcher(first).match(second).tolist() == [min(number, first.n_values) for number in expected[1000:]]
    assert rows_of(joined.take(np.arange(5, 50))) == rows[5:50]


@pytest.mark.parametrize("kind", [np.array, list, pa.array, pl.Series, pd.Series])
def test_texts_with_one_digest(kind, monkeypatch):
    monkeypatch.setattr(kernels, "digest_texts", lambda data, starts, digests: digests.fill(7))
    monkeypatch.setattr(kernels, "digest_objects", lambda values, digests: digests.fill(7))
    monkeypatch.setattr(pl.Series, "hash", lambda series: pl.Series([7] * len(series)))
    for texts in (["a", "b", "c"], ["a", "ab", "abc"]):
        assert read(kind(spread(texts))).numbers.tolist() == PATTERN


def test_a_value_off_the_step_of_the_others():
    hours = np.arange(1000) // 2 * 3600
    hours[3] += 1
    assert read(hours).numbers[:7].tolist() == [0, 0, 1, 2, 3, 3, 4]


def test_later_batches_may_be_written_otherwise():
    days = read(pd.DataFrame({"Day": np.array([1, 2], "M8[s]"), "bus": np.array([2**63, 1], np.uint64)}))
    later = read_groups({"bus": [1, -1], "day": np.array([2000, 2001], "M8[ms]")}, 2)
    assert GroupMatcher(days).match(later).tolist() == [1, 2]
    assert join_categories([days, later], "groups").numbers.tolist() == [0, 1, 1, 2]
    with pytest.raises(ValueError, match="groups holds text, but the earlier groups are integers"):
        join_categories([read([1]), read(["1"])], "groups")
    with pytest.raises(ValueError, match="1 columns, but the earlier groups have 2"):
        GroupMatcher(days).match(read([1]))
    with pytest.raises(ValueError, match=r"columns \['a', 'b'\]"):
        GroupMatcher(days).match(read_groups({"a": [1], "b": [1]}, 1))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 0.5], "groups must be integers or text; got 0.5"),
        (np.array([1, np.nan]), "Row 1 has no group"),
        (np.array([1, "NaT"], "M8[s]"), "Row 1 has no group"),
        (pa.array(["", ""]), "Row 0 has no group"),
        (np.array(["a", ""]), "Row 1 has no group"),
        (["a", ""], "Row 1 has no group"),
        ([1, np.ma.masked], "Row 1 has no group"),
        ([1, "a"], "mix integers and text"),
        ([1, {}], "got {}"),
        ([[1, 2], [3, 4]], "rows or columns"),
        ([[1, 2], [3]], "all of one length"),
        ([1, 2, 3], "3 values for 2 rows"),
        ([], "0 values for 2 rows"),
        ("hour", "not its name"),
        ({}, "no columns"),
    ],
)
def test_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        read_groups(groups, 2)


def test_any_iterable():
    assert read_row_ids(iter(spread("abc")), 7).numbers.tolist() == PATTERN
    assert read_groups(dict(enumerate(spread("abc"))).values(), 7).numbers.tolist() == PATTERN


def test_ids_are_not_dates():
    with pytest.raises(ValueError, match="ids must be integers or text"):
        read_row_ids(np.array([1, 2], "M8[s]"), 2)
