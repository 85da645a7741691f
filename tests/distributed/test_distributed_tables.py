"""Dask's partitions are read as the same rows are in memory."""

import dask.array as da
import dask.dataframe as dd
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import gridclust
from gridclust.distributed import DBSCAN

LAT, LON = [69.65, 69.65, 69.7], [18.95, 18.952, 18.95]  # the first two are 77 m apart
OPTIONS = {"eps": 100, "min_samples": 2, "metric": "geographic"}


def label(table, *columns, **options):
    lazy = dd.from_pandas(pd.DataFrame(table) if isinstance(table, dict) else table, npartitions=2)
    return DBSCAN(**{**OPTIONS, **options}).label(lazy, *columns).compute()


@pytest.mark.parametrize(
    "table",
    [
        {"decimalLongitude": LON, "decimalLatitude": LAT},
        {"stop_name": list("abc"), "stop_lon": LON, "stop_lat": LAT},
        {"lat": pd.array(LAT), "lon": pd.array(LON, "double[pyarrow]")},
        {"lat": list(map(str, LAT)), "lon": pd.Categorical(LON)},
        {0: LAT, 1: LON},
    ],
)
def test_columns_are_found_as_in_memory(table):
    assert gridclust.DBSCAN(**OPTIONS).fit_predict(pd.DataFrame(table)).tolist() == [0, 0, -1]
    assert label(table)["cluster"].tolist() == [0, 0, -1]


@pytest.mark.parametrize(
    ("table", "metric"),
    [
        ({"x": LON, "y": LAT}, "geographic"),
        ({"Laenge": LON, "Breite": LAT}, "geographic"),
        ({"pickup_lat": LAT, "pickup_lon": LON, "dropoff_lat": LAT, "dropoff_lon": LON}, "geographic"),
        ({"x": LON, "when": pd.to_datetime([1, 2, 3])}, "euclidean"),
    ],
)
def test_columns_are_refused_as_in_memory(table, metric):
    with pytest.raises(ValueError) as in_memory:
        gridclust.DBSCAN(metric=metric).fit(pd.DataFrame(table))
    with pytest.raises(ValueError) as on_dask:
        label(table, metric=metric)
    assert str(on_dask.value) == str(in_memory.value)


def test_chosen_columns_go_by_name_in_any_order():
    table = {"pickup_lat": LAT, "pickup_lon": LON, "dropoff_lat": [0, 1, 2], "dropoff_lon": LON}
    assert label(table, ["pickup_lon", "pickup_lat"])["cluster"].tolist() == [0, 0, -1]


@pytest.mark.parametrize("dtype", ["Float64", "double[pyarrow]", "float64"])
def test_a_gap_names_its_partition_and_row(dtype):
    with pytest.raises(ValueError, match=r"partition 0: .*NaN in row 1"):
        label({"lat": pd.array([1, None, 3], dtype), "lon": LON})


def test_masked_blocks_are_refused():
    rows = np.ma.array(np.column_stack([LAT, LON]), mask=[[0, 0], [0, 0], [0, 1]])
    with pytest.raises(ValueError, match=r"partition 1: .*masked"):
        DBSCAN(**OPTIONS).fit(da.from_array(rows, chunks=(2, 2)))


def test_an_array_of_records():
    records = np.rec.fromarrays([LON, LAT], names="lon,lat")
    assert DBSCAN(**OPTIONS).fit_predict(da.from_array(records, chunks=2)).compute().tolist() == [0, 0, -1]


@pytest.mark.parametrize(("crs", "metric"), [(4326, "geographic"), (32634, "geographic"), (32634, "euclidean")])
def test_partitions_of_geometry(crs, metric):
    table = gpd.GeoDataFrame({"stop": [1, 2, 3]}, geometry=gpd.points_from_xy(LON, LAT), crs=4326).to_crs(crs)
    labelled = label(table, metric=metric)
    assert labelled["cluster"].tolist() == [0, 0, -1]
    assert labelled.crs == crs


def test_points_with_and_without_z_are_refused():
    table = gpd.GeoDataFrame(geometry=gpd.GeoSeries.from_wkt(["POINT (0 0)", "POINT (0 0 1)"]))
    with pytest.raises(ValueError, match="all points a z"):
        label(table, metric="euclidean")
