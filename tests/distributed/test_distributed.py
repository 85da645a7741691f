import os
import signal
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import gridclust
import oracle
from asv_benchmarks.benchmarks.hard_inputs import CASES
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust.distributed import DBSCAN, _job, _keys, _tiles

SEEDS = oracle.seeds(60)


class Stressed(DBSCAN):
    """Tiles may be narrower than eps, and cells are described however sparse the data."""

    def _tuning(self):
        return _job.Tuning(self.tile_size, narrowest=0, most_shared=np.inf, always_cells=True)


def in_memory(X, model):
    return gridclust.DBSCAN(model.eps, min_samples=model.min_samples, metric=model.metric).fit_predict(X)


def check(model, X, chunks):
    labels = model.fit_predict(da.from_array(X, chunks=(chunks, -1)))
    assert labels.chunks == da.from_array(X[:, 0], chunks=(chunks,)).chunks
    assert labels.dtype == np.intp
    expected = in_memory(X, model)
    assert_array_equal(labels.compute(), expected)
    assert model.n_clusters_ == expected.max() + 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("in_blocks", [False, True])
def test_any_cuts_give_the_labels_of_one_fit(seed, in_blocks, monkeypatch):
    if in_blocks:  # so small that clusters cross many
        monkeypatch.setattr(_keys, "MOST_CELLS", 16)
        monkeypatch.setattr(_keys, "FEWEST_CELLS", 16)
    rng = np.random.default_rng(seed)
    n, dim = int(rng.choice([30, 500, 6000])), int(rng.choice([1, 2, 2, 3]))
    X = blobs(n, dim, seed, centers=int(rng.choice([1, 6])), noise=rng.choice([0, 0.02, 0.5]))
    eps, metric = rng.choice([0.004, 0.01, 0.03]), "euclidean"
    if rng.random() < 0.3:
        X = np.round(X / eps * 2) * eps / 2
    elif dim == 2 and rng.random() < 0.5:
        X, eps, metric = X - X[0] + [rng.choice([0, 60, 88.9]), 180], eps * 111_000, "geographic"
    X = X[np.argsort(X[:, -1])] if rng.random() < 0.3 else X
    cuts = np.sort(rng.integers(0, n + 1, rng.integers(0, 7)))
    kind = Stressed if rng.random() < 0.8 else DBSCAN
    model = kind(eps, min_samples=int(rng.choice([1, 3, 8, 40])), metric=metric, tile_size=n // rng.choice([1, 3, 14]))
    with dask.config.set(scheduler="sync"):
        check(model, X, tuple(np.diff([0, *cuts, n, n]).tolist()))


@pytest.mark.parametrize("kind", [DBSCAN, Stressed])
@pytest.mark.parametrize("name", CASES)
def test_hard_inputs(name, kind):
    X, eps, min_samples = CASES[name](20_000)
    check(kind(eps, min_samples=min_samples, tile_size=4000), X, 7000)


@pytest.mark.parametrize("size", [1, 2, 4, 5])
def test_a_border_point_links_nothing_wherever_the_cuts(size):
    X = np.array([[0, 0.25, 0.5, 1, 2, 2.875, 3.375, 3.625, 3.875]]).T
    labels = Stressed(1, min_samples=4, tile_size=size).fit_predict(da.from_array(X, chunks=size))
    assert labels.compute().tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 1]


def test_one_cluster_through_every_tile():
    turns = np.random.default_rng(0).random(30_000) * 25
    check(
        DBSCAN(0.5, min_samples=3, tile_size=1500),
        np.column_stack([np.cos(turns), np.sin(turns)]) * turns[:, None],
        4000,
    )


def test_dense_data_is_decided_by_cells(monkeypatch):
    sizes, refine = [], _tiles.refine_tile

    def refine_tile(*arguments):
        sizes.extend(len(parcel.points) for parcel in arguments[-1] if parcel)
        return refine(*arguments)

    monkeypatch.setattr(_tiles, "refine_tile", refine_tile)
    X = blobs(200_000, 2, centers=3, noise=0.01)
    check(DBSCAN(0.006, min_samples=10, tile_size=150_000), X, 50_000)
    assert 2000 < sum(sizes) < len(X) / 5


def test_haversine_unknown_chunks_and_split_columns():
    X = np.radians(blobs(5000, 2) * 4 + [40, 178])
    model, lazy = DBSCAN(0.0003, metric="haversine", tile_size=1000), da.from_array(X, chunks=(900, 1))
    assert_array_equal(model.fit_predict(lazy[lazy[:, 0] > 0.71]).compute(), in_memory(X[X[:, 0] > 0.71], model))


@pytest.fixture
def trips(tmp_path):
    lat, lon = (blobs(12_000, 2) / 5 + [48, 11]).T
    table = pd.DataFrame(
        {"Lon": lon, "row": np.arange(len(lat)), "LAT": lat, "note": "x" * 40}, index=np.arange(len(lat)) % 7
    )
    dd.from_pandas(table, npartitions=12, sort=False).to_parquet(tmp_path)
    model = DBSCAN(60, min_samples=8, metric="geographic", tile_size=3000)
    return model, tmp_path, table.assign(cluster=in_memory(table, model))


def check_frame(model, path, expected):
    labelled = model.label(dd.read_parquet(path), columns=["Lon", "LAT"])
    pd.testing.assert_frame_equal(labelled.compute(), expected, check_dtype=False, check_index_type=False)
    assert_array_equal(labelled["cluster"].compute(), expected["cluster"])
    assert_array_equal(labelled[labelled["row"] % 3 == 0][["cluster"]].compute()["cluster"], expected["cluster"][::3])
    sums = labelled.groupby("cluster")["row"].sum().compute().sort_index()
    assert_array_equal(sums, expected.groupby("cluster")["row"].sum())


def test_label_keeps_each_label_on_its_row(trips):
    check_frame(*trips)


def test_label_after_a_selection_and_after_a_shuffle(trips):
    model, path, expected = trips
    assert_array_equal(model.label(dd.read_parquet(path)[["LAT", "Lon"]])["cluster"].compute(), expected["cluster"])
    labelled = model.label(dd.read_parquet(path).shuffle("row", shuffle_method="disk"), name="spot")
    for _ in range(3):
        table = labelled.compute()
        assert_array_equal(table["spot"], in_memory(table, model))


def test_other_columns_keep_their_values(tmp_path):
    table = pd.DataFrame({"x": [0.0, 0], "shape": [b"\x01\xff"] * 2, "flag": [True, None]})
    table.to_parquet(tmp_path / "part.parquet")
    labelled = DBSCAN().label(dd.read_parquet(tmp_path), "x").compute()
    assert labelled.to_dict("list") == {**table.to_dict("list"), "cluster": [-1, -1]}


def test_data_that_changes_between_reads_is_refused():
    lazy = da.zeros((100, 2), chunks=(50, 2)).map_blocks(lambda block: np.random.default_rng().random(block.shape))
    with pytest.raises(RuntimeError, match="persist"):
        DBSCAN().fit(lazy)


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"metric": "cosine"}, da.ones((9, 2)), "'metric' parameter must be one of"),
        ({"eps": 0}, da.ones((9, 2)), "'eps'"),
        ({}, da.ones((9, 4)), "1 to 3 columns"),
        ({}, da.ones(9), "2-D"),
        ({}, da.ones((0, 2)), "no rows"),
        ({}, dd.from_pandas(pd.DataFrame({"x": [1.0]})), r"use label\("),
        ({}, da.from_array(np.array([[0, 0]] * 5 + [[np.nan, 0]]), chunks=(2, 2)), "partition 2: .* NaN in row 1"),
        ({"metric": "geographic"}, da.from_array(np.array([[0, 0], [97, 0]]), chunks=(1, 2)), "partition 1: .*swapped"),
    ],
)
def test_bad_input(parameters, X, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**parameters).fit_predict(X)


def test_verbose_shows_each_stage(capsys):
    Stressed(0.01, verbose=True).fit(blobs(2000, 2))
    shown = capsys.readouterr().err
    assert all(f"{stage}: 100%" in shown for stage in ("surveying", "counting cells", "refining", "numbering"))


class TestOnCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def client():
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
            yield client

    def test_arrays(self, client):
        check(DBSCAN(0.01, min_samples=10, tile_size=8000, verbose=True), blobs(60_000, 2, centers=5), 9000)
        check(DBSCAN(0.004, tile_size=8000), blobs(30_000, 3), 9000)

    def test_frames(self, client, trips):
        check_frame(*trips)

    def test_a_bad_row_names_its_partition(self, client):
        with pytest.raises(ValueError, match="partition 1: Input X contains infinity"):
            DBSCAN().fit(da.from_array(np.array([[0, 0], [np.inf, 0]]), chunks=(1, 2)))

    def test_a_killed_worker_changes_no_label(self, client, monkeypatch):
        keep, killed = _job.Graph.keep, []

        def keep_and_kill(graph, keys, stage):
            if stage == "refining":  # once while tasks run, and once while it holds their results
                killer = threading.Timer(0.05, os.kill, [min(client.run(os.getpid).values()), signal.SIGTERM])
                killer.start()
                keep(graph, keys, stage)
                killer.join()
                client.wait_for_workers(2, timeout=120)
                killed.append(max(client.run(os.getpid, on_error="ignore").values()))
                os.kill(killed[0], signal.SIGTERM)
            else:
                keep(graph, keys, stage)

        monkeypatch.setattr(_job.Graph, "keep", keep_and_kill)
        check(DBSCAN(0.004, min_samples=10, tile_size=5000), blobs(100_000, 2, centers=8), 10_000)
        assert killed
