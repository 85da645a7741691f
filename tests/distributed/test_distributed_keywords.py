"""Times, groups, ids, periodic boxes and size limits on Dask."""

import datetime as dt
import pickle
import uuid

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold

import gridclust
import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust._base.types import BORDER, NOISE
from gridclust._geometry.ball import Ball
from gridclust.distributed import DBSCAN, _borders, _job, _labels, _splits


class Stressed(DBSCAN):
    """Tiles may be narrower than eps, and cells are described however sparse the data."""

    def _tuning(self):
        return _job.Tuning(self.tile_size, narrowest=0, most_shared=np.inf, always_cells=True)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def in_memory(model, X, **keywords):
    parameters = {name: value for name, value in model.get_params().items() if name != "tile_size"}
    return gridclust.DBSCAN(**parameters).fit_predict(X, **keywords)


def by_all_pairs(model, X, time=None, groups=None, ids=None):
    if model.metric == "geographic":
        near = oracle.geographic_neighbours(X, X, model.eps)
    else:
        near = oracle.neighbours(X, X, model.eps, boxsize=0 if model.boxsize is None else model.boxsize)
    if time is not None:
        near &= oracle.near_in_time(time, time, model.time_eps)
    if groups is not None:
        near &= oracle.in_same_group(groups, groups)
    labels = oracle.cluster(near, model.min_samples, ids=ids)[0]
    return oracle.limit_sizes(labels, None, model.min_cluster_size, model.max_cluster_size)[labels]


def check(model, X, chunks, reference=in_memory, **keywords):
    lazy = {name: da.from_array(values, chunks=1 + len(X) // 3, name=False) for name, values in keywords.items()}
    labels = model.fit_predict(da.from_array(X, chunks=(chunks, -1), name=False), **lazy).compute()
    expected = reference(model, X, **keywords)
    assert labels.dtype == np.intp
    assert_array_equal(labels, expected)
    assert model.n_clusters_ == expected.max() + 1
    return labels


def draw_case(rng, n):
    """Rows with ties and repeats, any mix of the five, and the chunks."""
    dim, eps = int(rng.choice([1, 2, 2, 3])), 1.0
    side = (n / rng.choice([1, 4, 20])) ** (1 / dim)
    X, parameters, keywords = rng.random((n, dim)) * side, {}, {}
    if rng.random() < 0.5:
        X = np.round(X * 2) / 2
    if dim == 2 and rng.random() < 0.3:
        X, eps = (X - side / 2) / 100 + [rng.choice([0, 60]), 180], 1111.0
        parameters["metric"] = "geographic"
    elif rng.random() < 0.6:
        lengths = rng.choice([0, 0.7, 1.5, 5, *[round(side)] * 6], dim)
        parameters["boxsize"] = lengths if rng.random() < 0.7 else float(round(side))
        X -= rng.choice([0, 0, side / 2, 1e-20])
    if rng.random() < 0.5:
        ticks, limit = rng.integers(0, rng.choice([3, 12, 40]), n), int(rng.choice([0, 1, 3]))
        keywords["time"], parameters["time_eps"] = [
            (ticks, limit),
            (ticks * 0.1 + 1e9, limit * 0.1),
            (ticks + 2**62, limit),
            ((ticks + 1_800_000_000 * 10**9).astype("M8[ns]"), np.timedelta64(limit, "ns")),
            (ticks.astype("M8[D]"), np.timedelta64(limit, "D")),
        ][rng.integers(5)]
    if rng.random() < 0.5:
        groups = rng.integers(0, rng.choice([1, 2, 5]), n) * (rng.random(n) < rng.choice([0.1, 1]))
        kinds = [groups - 2, groups.astype(str), groups.astype("M8[h]"), np.column_stack([groups % 2, groups // 2])]
        keywords["groups"] = kinds[rng.integers(4)]
    if rng.random() < 0.4:
        keywords["ids"] = rng.integers(0, rng.choice([3, 8, n]), n).astype(rng.choice(["i8", "U9"]))
    if rng.random() < 0.4:
        parameters["min_cluster_size"] = int(rng.choice([2, 5, 12]))
    if rng.random() < 0.3:
        parameters["max_cluster_size"] = int(rng.choice([12, 30, n // 2 + 12]))
    order = np.argsort(keywords.get("time", X[:, 0])) if rng.random() < 0.3 else np.arange(n)
    if rng.random() < 0.3:
        order[rng.random(n) < 0.5] = rng.integers(n)
    kind = Stressed if rng.random() < 0.8 else DBSCAN
    model = kind(eps, min_samples=int(rng.choice([1, 2, 4, 7])), tile_size=n // rng.choice([1, 3, 14]), **parameters)
    chunks = tuple(np.diff([0, *np.sort(rng.integers(0, n + 1, rng.integers(0, 5))), n, n]).tolist())
    return model, X[order], chunks, {name: values[order] for name, values in keywords.items()}


@pytest.mark.parametrize("seed", oracle.seeds(120))
def test_any_mix_gives_the_labels_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    model, X, chunks, keywords = draw_case(rng, int(rng.choice([30, 600])))
    check(model, X, chunks, by_all_pairs, **keywords)


@pytest.mark.parametrize("seed", oracle.seeds(40))
def test_any_mix_gives_the_labels_of_one_fit(seed):
    model, X, chunks, keywords = draw_case(np.random.default_rng([1, seed]), 8000)
    check(model, X, chunks, **keywords)


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_a_tile_sees_across_the_faces(seed):
    rng = np.random.default_rng(seed)
    periods = rng.choice([0, 1.5, 5, 30, 30], rng.choice([2, 3])).astype(float)
    points = np.round(rng.random((500, len(periods))) * np.where(periods, periods, 30) * 2) / 2
    reach = _splits.Reach.of(Ball(1, len(periods)).with_periods(periods), len(periods))
    tiles = _splits.cut_tiles(points, np.ones(500), int(rng.choice([2, 7, 40])), reach, np.inf)
    sees = np.zeros((tiles.n_tiles, 500), bool)
    for tile, rows in tiles.distribute(points).items():
        assert (np.diff(rows.astype(int)) > 0).all()
        sees[tile, rows] = True
    for tile, rows in enumerate(map(np.flatnonzero, sees)):
        assert set(rows[sees[:, rows].sum(axis=0) > 1]) <= set(rows[tiles.list_shared(tile, points[rows])[0]])
    assert sees[tiles.locate(points)[0]][oracle.neighbours(points, points, 2, boxsize=periods)].all()
    assert all(
        set(np.flatnonzero(sees[:, row])) <= set(tiles.that_see(point, point)) for row, point in enumerate(points)
    )


def test_counts_still_decide_dense_data_in_a_box_with_size_limits(tile_sizes):
    X = blobs(200_000, 2, centers=3, noise=0.01)
    X -= X[gridclust.DBSCAN(0.006, min_samples=10).fit_predict(X) == 0].mean(axis=0)  # onto a corner
    sizes = np.bincount(in_memory(DBSCAN(0.006, min_samples=10, boxsize=1), X) + 1)[1:]
    least, most = np.sort(sizes)[[-2, -1]].tolist()
    for limits, n_clusters in [((least, most), 2), ((least + 1, None), 1), ((least, most - 1), 1)]:
        model = DBSCAN(0.006, min_samples=10, boxsize=1, tile_size=150_000)
        check(model.set_params(min_cluster_size=limits[0], max_cluster_size=limits[1]), X, 50_000)
        assert model.n_clusters_ == n_clusters
    assert sum(tile_sizes) < 3 * len(X) / 2


@pytest.mark.parametrize("gap", [0.9, 0.99, 1.01])
def test_no_cell_decides_what_lies_across_a_face(gap, tile_sizes):
    """A dense band lies against the lower face. Another, and some lone points, lie this far from it."""
    band = np.random.default_rng(0).random((30_000, 2)) * [8, 10]
    lone = np.column_stack([np.full(4, -gap), [21, 23.5, 26, 28.5]])
    X = np.vstack([band, band * [-1, 1] - [gap, 0], band + [0, 20], lone])
    labels = check(DBSCAN(1, boxsize=[40, 0], tile_size=50_000), X, 30_000)
    assert labels.max() == (1 if gap < 1 else 2)
    assert sum(tile_sizes) < len(X) / 2


@pytest.mark.parametrize("seed", oracle.seeds(10))
def test_a_border_point_is_contested_across_a_face(seed):
    rng, ball = np.random.default_rng(seed), Ball(1, 2).with_periods(np.array([30.0, 0]))
    borders = np.column_stack([rng.choice([0.01, 29.99], 40), np.arange(40) * 20])
    cores = [(borders + [side, 0]) % [30, np.inf] for side in (-0.9, 0.9)]
    filler = rng.random((4000, 2)) * [30, 800]  # as noise, for small boxes
    numbers = rng.permutation(80).astype(np.uint32).reshape(2, 40)
    marks = np.concatenate([*numbers, numbers.min(axis=0) | BORDER, np.full(4000, NOISE)])
    contest = _borders.find_contest(np.vstack([*cores, borders, filler]), marks, np.ones(80, np.uint8), ball)
    final = rng.permutation(80).astype(np.uint32)
    assert_array_equal(contest.places, 80 + np.arange(40))
    assert_array_equal(contest.decide(marks, final, ball), final[numbers].min(axis=0))


N = 60_000
ROWS = np.random.default_rng(0).permutation(N)
SPREAD, PILE = np.random.default_rng(0).random((N, 2)) * 150, np.random.default_rng(0).random((N, 2))
PARKED = np.where(ROWS[:, None] < N // 2, 75, SPREAD)
LARGE = {
    "one huge group": (SPREAD, {}, {"groups": np.where(ROWS < 100, ROWS, 50)}),
    "many groups on one spot": (PILE, {}, {"groups": ROWS // 6}),
    "groups of large numbers": (PILE, {}, {"groups": ROWS // 600 + 2**62}),
    "text groups on one spot": (PILE, {}, {"groups": (ROWS // 6).astype("U5"), "ids": (ROWS % 5).astype("U1")}),
    "parked over time": (PILE, {"time_eps": 5}, {"time": ROWS, "ids": ROWS % 5}),
    "parked among others": (PARKED, {}, {"ids": np.where(ROWS < N // 2, 0, ROWS)}),
    "parked, with a limit": (PARKED, {"min_cluster_size": N // 2}, {"groups": ROWS * 0}),
    "a short box": (SPREAD * [100, 1], {"boxsize": [15_000, 1.5]}, {}),
}


@pytest.mark.parametrize("name", LARGE)
def test_tiles_stay_near_their_size(name, tile_sizes):
    X, parameters, keywords = LARGE[name]
    assert check(DBSCAN(1, min_samples=4, tile_size=6000, **parameters), X, N // 4, **keywords).max() >= 0
    assert max(tile_sizes) < 9000


def test_small_clusters_are_dropped_before_they_are_numbered(monkeypatch):
    counts, number = [], _labels.number_clusters

    def number_clusters(n_components, tile_links, component_rows):
        counts.extend(len(tile.first_rows) for tile in tile_links)
        return number(n_components, tile_links, component_rows)

    monkeypatch.setattr(_labels, "number_clusters", number_clusters)
    model = DBSCAN(0.2, min_samples=1, min_cluster_size=5, tile_size=N // 4)
    assert check(model, SPREAD, N // 4).max() > 10
    assert sum(counts) < N / 15


@pytest.fixture
def trips():
    rng, n = np.random.default_rng(0), 4000
    lat, lon = (blobs(n, 2, centers=4) / 20 + [48, 11]).T
    time = pd.Timestamp("2027-03-27", tz="Europe/Oslo") + pd.to_timedelta(np.sort(rng.integers(0, 2 * 86_400, n)), "s")
    taxis = rng.integers(0, 30, n)
    return pd.DataFrame({"time": time, "lon": lon, "lat": lat, "taxi": [f"taxi {k}" for k in taxis], "firm": taxis % 2})


def taxi_model(**parameters):
    return DBSCAN(100, min_samples=4, metric="geographic", tile_size=500, **parameters)


def check_trips(trips, frame):
    model, groups = taxi_model(time_eps=dt.timedelta(hours=2), min_cluster_size=6), ["firm", "day"]
    frame, trips = frame.assign(day=frame["time"].dt.floor("D")), trips.assign(day=trips["time"].dt.floor("D"))
    expected = in_memory(model, trips, time=trips["time"], groups=trips[groups], ids=trips["taxi"])
    assert expected.max() > 5
    labelled = model.label(frame, time="time", groups=groups, ids="taxi")
    assert_array_equal(labelled["cluster"].compute(), expected)


def test_label_takes_the_names_of_columns(trips, tmp_path):
    dd.from_pandas(trips, npartitions=5).to_parquet(tmp_path)
    check_trips(trips, dd.read_parquet(tmp_path))


def test_on_a_cluster(trips):
    """Each process hashes text in its own way."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with dask.config.set(scheduler=None), LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        check_trips(trips, dd.from_pandas(trips, npartitions=5))
        for name in ("text groups on one spot", "parked, with a limit"):
            X, parameters, keywords = LARGE[name]
            check(DBSCAN(1, min_samples=4, tile_size=15_000, boxsize=150, **parameters), X, N // 4, **keywords)


def test_the_time_may_be_the_index_and_is_no_coordinate(trips):
    model, table = DBSCAN(0.0005, time_eps=1800, tile_size=500), trips[["lon", "time", "lat"]]
    expected = in_memory(model, table[["lon", "lat"]], time=table["time"])
    assert expected.max() > 5
    for frame in (table, table.set_index("time")):
        labelled = model.label(dd.from_pandas(frame, npartitions=4), time="time")
        assert_array_equal(labelled["cluster"].compute(), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda numbers, part: numbers.astype(["int8", "uint64", "float64"][part]),
        lambda numbers, part: numbers.astype(str).astype(["category", object, "string"][part]),
        lambda numbers, part: pd.to_datetime(numbers * 10**8 + 1, unit="s").dt.as_unit(["s", "ns", "ms"][part]),
        lambda numbers, part: pd.to_datetime(numbers, unit="D").dt.to_period("D"),
        lambda numbers, part: numbers.map(lambda number: uuid.UUID(int=number)),
        lambda numbers, part: numbers.map(lambda number: pd.Interval([int, float, int][part](number), 99)),
    ],
)
def test_partitions_may_hold_the_same_groups_in_different_types(convert, trips):
    numbers = pd.Series(np.random.default_rng(0).integers(0, 5, len(trips)))
    parts = [trips[part::3].assign(group=convert(numbers[part::3], part)) for part in range(3)]
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_map(lambda part: parts[part], range(3), meta=parts[0][:0], enforce_metadata=False)
        labels = taxi_model().label(frame, groups="group")["cluster"].compute()
    assert_array_equal(labels, in_memory(taxi_model(), trips.loc[labels.index], groups=numbers[labels.index]))


def test_partitions_may_hold_times_in_different_units(trips):
    model, units = taxi_model(time_eps=dt.timedelta(minutes=30)), ["s", "ns", "ms"]
    trips = trips.assign(time=trips["time"].dt.tz_convert("UTC").dt.floor("10min"))
    parts = [trips[part::3].assign(time=trips["time"].dt.as_unit(units[part])) for part in range(3)]
    frame = dd.from_map(lambda part: parts[part], range(3), meta=parts[0][:0], enforce_metadata=False)
    labels = model.label(frame, time="time")["cluster"].compute()
    assert_array_equal(labels, in_memory(model, trips.loc[labels.index], time=trips["time"][labels.index]))


def test_keywords_in_memory_and_with_unknown_lengths(trips):
    model, X = taxi_model(time_eps=7200), trips[["lat", "lon"]].to_numpy()
    keywords = {"time": trips["time"], "groups": trips[["firm"]], "ids": trips["taxi"].tolist()}
    for rows in (X, da.from_array(X, chunks=(900, 1))):
        assert_array_equal(model.fit_predict(rows, **keywords).compute(), in_memory(model, X, **keywords))
    is_kept, firms = X[:, 0] > 48.02, trips["firm"].to_numpy()
    lazy_rows, lazy_firms = (da.from_array(one, chunks=900)[da.from_array(is_kept, chunks=900)] for one in (X, firms))
    labels = taxi_model().fit_predict(lazy_rows, groups=lazy_firms).compute()
    assert_array_equal(labels, in_memory(taxi_model(), X[is_kept], groups=firms[is_kept]))


def test_a_pickle_keeps_the_parameters_and_the_labels():
    model = DBSCAN(1, min_samples=1, boxsize=10, time_eps=1, min_cluster_size=2).fit([[0], [5], [9.5]], time=[0, 0, 1])
    copy = pickle.loads(pickle.dumps(model))
    assert copy.get_params() == model.get_params()
    assert copy.labels_.compute().tolist() == [0, -1, 0]


@pytest.mark.parametrize("keyword", ["time", "groups", "ids"])
def test_keywords_that_change_between_reads_are_refused(keyword):
    values = da.zeros(100, chunks=50).map_blocks(lambda block: np.random.default_rng().permutation(len(block)))
    with pytest.raises(RuntimeError, match="persist"):
        DBSCAN(time_eps=1 if keyword == "time" else None).fit(da.zeros((100, 2), chunks=50), **{keyword: values})


def lazily(values):
    return da.from_array(np.array(values, object), chunks=2)


@pytest.mark.parametrize(
    ("parameters", "keywords", "message"),
    [
        ({"time_eps": 1}, {}, "pass time="),
        ({}, {"time": da.ones(4)}, "time_eps is None"),
        ({"time_eps": -1}, {"time": da.ones(4)}, "'time_eps'"),
        ({"time_eps": dt.timedelta(1)}, {"time": da.ones(4)}, "numbers of unknown unit"),
        ({"time_eps": 1}, {"time": lazily([1, 2, 3, None])}, "partition 1: Row 1 has no time"),
        ({}, {"groups": lazily(["a", "b", None, "c"])}, "partition 1: Row 0 has no group"),
        ({}, {"ids": lazily([1, 2, "a", "b"])}, "integers in partition 0, but text in partition 1"),
        ({}, {"ids": da.ones(5)}, "5 values for 4 rows"),
        ({}, {"ids": da.ones(4)[da.ones(4) > 0]}, "compute_chunk_sizes"),
        ({}, {"ids": "taxi"}, "are for label"),
        ({}, {"groups": [da.ones(4), da.ones(4)]}, "stack"),
        ({}, {"ids": dd.from_dict({"a": [1] * 4}, 1)["a"]}, r"use label\("),
        ({"boxsize": [1, 1, 1]}, {}, "3 lengths"),
        ({"boxsize": 1, "metric": "geographic"}, {}, "Minkowski"),
        ({"min_cluster_size": 3, "max_cluster_size": 2}, {}, "above max_cluster_size"),
    ],
)
def test_bad_input(parameters, keywords, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**parameters).fit(da.ones((4, 2), chunks=2), **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"ids": "car"}, "no column 'car'"),
        ({"groups": ["firm", "car"]}, "no column"),
        ({"ids": [1]}, "name of a column"),
    ],
)
def test_bad_names(keywords, message, trips):
    with pytest.raises(ValueError, match=message):
        taxi_model().label(dd.from_pandas(trips), **keywords)


def test_groups_for_a_splitter_stay_with_the_splitter():
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(DBSCAN(), {"eps": [1]}, cv=GroupKFold(2), scoring=lambda model, X: 0)
        assert search.fit(np.zeros((6, 2)), groups=list("aaaabb")).best_estimator_.n_clusters_ == 1


@pytest.mark.filterwarnings("error")
def test_boxes_of_contests_do_not_overflow():
    boxes, shape = _borders._place_in_boxes(np.array([[0, 0], [1.7e308, 0]]), Ball(1, 2))
    assert (boxes.tolist(), shape) == ([0, 0], [1])
