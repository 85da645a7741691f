"""The same columns in every kind of table. In the given lists None is a gap, and each kind spells it its own way."""

import collections
import datetime as dt

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import shapely

UTM = 32634


def masked(values):
    """Under the mask lies a valid value, which would count if the mask were ignored."""
    filler = next(value for value in values if value is not None)
    dtype = "datetime64[us]" if isinstance(filler, dt.datetime) else None
    data = np.array([filler if value is None else value for value in values], dtype)
    return np.ma.array(data, mask=[value is None for value in values])


def masked_records(columns):
    table = np.ma.empty(
        len(next(iter(columns.values()))), [(name, masked(values).dtype) for name, values in columns.items()]
    )
    for name, values in columns.items():
        table[name] = masked(values)
    return table


def rows(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


def named_tuples(columns):
    kind = collections.namedtuple("Row", columns)
    return [kind(*row) for row in rows(columns)]


def points(columns, crs=None):
    """Geometry in this CRS, from x and y or from lat and lon."""
    on_sphere = "lat" in columns
    pairs = zip(*([columns["lon"], columns["lat"]] if on_sphere else [columns["x"], columns["y"]]), strict=True)
    series = gpd.GeoSeries([None if None in pair else shapely.Point(pair) for pair in pairs])
    return series.set_crs(4326).to_crs(crs or 4326) if on_sphere else series.set_crs(crs)


def in_chunks(table):
    return pa.concat_tables([table[:3], table[3:]])


def decimals(columns):
    numbers = [f"{name}::decimal(30, 18) {name}" if name != "note" else name for name in columns]
    return duckdb.from_arrow(pa.table(columns)).project(", ".join(numbers))


# Their columns go by position.
PLAIN = {
    "array": lambda columns: np.array(rows(columns), float),
    "Fortran array": lambda columns: np.array(list(columns.values()), float).T,
    "object array": lambda columns: np.array(
        [[pd.NA if value is None else value for value in row] for row in rows(columns)], object
    ),
    "masked array": lambda columns: np.ma.column_stack([masked(values) for values in columns.values()]),
    "masked rows": lambda columns: list(PLAIN["masked array"](columns)),
    "lists": rows,
    "pandas without names": lambda columns: pd.DataFrame(rows(columns)),
}

# Their columns go by name.
NAMED = {
    "structured": lambda columns: pd.DataFrame(columns).to_records(index=False),
    "masked structured": masked_records,
    "dict": dict,
    "dicts": lambda columns: [dict(zip(columns, row, strict=True)) for row in rows(columns)],
    "named tuples": named_tuples,
    "pandas": lambda columns: pd.DataFrame(columns).rename(index=lambda row: -row),
    "pandas nullable": lambda columns: pd.DataFrame({name: pd.array(values) for name, values in columns.items()}),
    "pandas objects": lambda columns: pd.DataFrame(
        {name: [pd.NA if value is None else value for value in values] for name, values in columns.items()},
        dtype=object,
    ),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "Arrow": lambda columns: in_chunks(pa.table(columns)),
    "Arrow batch": pa.RecordBatch.from_pydict,
    "DuckDB": lambda columns: duckdb.from_arrow(pa.table(columns)),
    "DuckDB decimals": decimals,
}

GEOMETRY = {
    "GeoSeries": points,
    "GeoDataFrame": lambda columns: gpd.GeoDataFrame({"note": "a", "geometry": points(columns)}),
    "projected GeoDataFrame": lambda columns: gpd.GeoDataFrame(geometry=points(columns, UTM)),
}

TABLES = {**PLAIN, **NAMED, **GEOMETRY}


def make_table(kind, columns):
    """Latitude and longitude come in the other order, and beside text, wherever names can tell."""
    if kind in NAMED and "lat" in columns:
        columns = {"note": ["a"] * len(columns["lat"]), "stopLon": columns["lon"], "stop_lat": columns["lat"]}
    return TABLES[kind](columns)


COLUMNS = {
    "list": list,
    "tuple with NA": lambda values: tuple(pd.NA if value is None else value for value in values),
    "object array": lambda values: np.array(values, object),
    "masked array": masked,
    "pandas": lambda values: pd.Series(pd.array(values)),
    "pandas array": pd.array,
    "pandas index": lambda values: pd.Index(pd.array(values)),
    "pandas categories": lambda values: pd.Series(pd.Categorical(np.array(values, object))),
    "pandas on Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas frame": lambda values: pd.DataFrame({"only": pd.array(values)}),
    "Polars": pl.Series,
    "Polars frame": lambda values: pl.DataFrame({"only": values}),
    "Arrow": pa.array,
    "Arrow chunks": lambda values: in_chunks(pa.table({"only": values}))["only"],
    "Arrow dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
    "DuckDB": lambda values: duckdb.from_arrow(pa.table({"only": values, "other": values}))["only"],
}
