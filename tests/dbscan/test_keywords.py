"""time, groups, ids, boxsize and the size limits as users meet them. test_keyword_properties.py has the oracle."""

import datetime as dt
import pickle
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, euclidean
from sklearn import clone, cluster, config_context
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, dbscan
from gridclust._dbscan.model import Model
from gridclust._routes import choose
from table_kinds import COLUMNS

PILE = np.zeros((6, 2))
NOON = dt.datetime(2027, 1, 1, 12)
ALL = {"time": [0, 1, 5, 6, 6, 6], "groups": list("aaaabb"), "ids": [1, 2, 1, 2, 3, 3]}
NEW = {"time": ALL["time"], "groups": ALL["groups"]}
LABELS = [0, 0, 1, 1, -1, -1]


def make(**parameters):
    return DBSCAN(min_samples=2, **{"time_eps": 1, **parameters})


def test_every_call_takes_the_keywords():
    assert make().fit_predict(PILE, **ALL).tolist() == LABELS
    assert make().partial_fit(PILE, **ALL).predict(PILE, **NEW).tolist() == LABELS
    X = PILE + np.arange(6)[:, None] * 10
    cores, labels = dbscan(X, min_samples=2, time_eps=1, boxsize=10, min_cluster_size=2, max_cluster_size=2, **ALL)
    assert (cores.tolist(), labels.tolist()) == ([0, 1, 2, 3], LABELS)


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_kind_of_column(kind):
    given = {**ALL, "time": [NOON + dt.timedelta(minutes=time) for time in ALL["time"]]}
    columns = {name: COLUMNS[kind](values) for name, values in given.items()}
    model = make(time_eps=dt.timedelta(minutes=1)).fit(PILE, **columns)
    assert model.labels_.tolist() == model.predict(PILE, time=given["time"], groups=ALL["groups"]).tolist() == LABELS


@pytest.mark.parametrize("time_eps", [dt.timedelta(days=7), pd.Timedelta(days=7), np.timedelta64(1, "W"), 604_800])
def test_one_nanosecond_in_forty_years(time_eps):
    starts = pd.to_datetime(["1985-03-01", "2025-03-01"], utc=True).as_unit("ns").repeat(2)
    time = starts + pd.to_timedelta([0, 7, 0, 7], "D") + pd.to_timedelta([0, 0, 0, 1])
    model = make(time_eps=time_eps).fit(PILE[:4], time=time.tz_convert("Asia/Tokyo"))
    assert model.labels_.tolist() == [0, 0, -1, -1]
    queries = pl.Series(pd.Series(starts[:2] - pd.Timedelta(days=7) - pd.to_timedelta([0, 1])))
    assert model.predict(PILE[:2], time=queries).tolist() == [0, -1]


def test_float_times_that_must_be_equal_go_on_the_grid(monkeypatch):
    rng = np.random.default_rng(0)
    X, time = rng.random((1500, 2)) * 9, rng.choice([-0.0, 0.0, 5e-324, 0.3, 0.1 + 0.2, 1e308], 1500)
    time[-30:] = rng.choice([-1, 0.2, 1.7e308], 30)  # which are not fitted
    near = oracle.neighbours(X, X[:1200], 1) & oracle.near_in_time(time, time[:1200], 0)
    expected = oracle.cluster(near[:1200], 7)
    monkeypatch.setattr(choose, "build_tree", None)
    model = DBSCAN(1, min_samples=7, time_eps=0).fit(X[:1200], time=time[:1200])
    oracle.assert_same(model, expected)
    assert_array_equal(model.predict(X[:1200], time=time[:1200]), expected[0])
    assert_array_equal(model.predict(X, time=time), oracle.lowest_label(near, *expected))


def test_finer_times_need_one_new_index(monkeypatch):
    built, build = [], Model._build_lookup
    monkeypatch.setattr(Model, "_build_lookup", lambda *given: built.append(1) or build(*given))
    model = make().fit(PILE[:2], time=np.array([NOON] * 2, "M8[s]"))
    assert model.predict(PILE[:1], time=np.datetime64(NOON, "s")).tolist() == [0]
    for microseconds, label, n_built in [(10**6, 0, 1), (10**6 + 1, -1, 2), (-999_999, 0, 2)]:
        assert model.predict(PILE[:1], time=NOON + dt.timedelta(microseconds=microseconds)).tolist() == [label]
        assert len(built) == n_built
    model = make().fit(PILE[:2], time=[5, 5])
    assert [model.predict(PILE[:1], time=time)[0] for time in (6, 7, 6.5, 5.5, 4)] == [0, -1, -1, 0, 0]
    assert len(built) == 4


def test_nanoseconds_over_years_need_one_index(monkeypatch):
    built, build = [], Model._build_lookup
    monkeypatch.setattr(Model, "_build_lookup", lambda *given: built.append(1) or build(*given))
    time = np.array([0, 7, 10**17 + 1, 10**17 + 2], "M8[ns]")
    model = make().fit(PILE[:4], time=time)
    queries = [time[0] + 3, time[3] + 10**9 - 999, time[0] - 10**9 - 999, time[2] + 10**16]
    assert [model.predict(PILE[:1], time=query)[0] for query in queries] == [0, 1, -1, -1]
    assert len(built) == 1
    assert [model.predict(PILE[:1], time=time[3] + 10**9 + beyond)[0] for beyond in (0, 1)] == [1, -1]


def test_batches_in_other_units_and_other_column_orders():
    model = make(time_eps=60).fit(PILE[:2], time=np.array([0, 9], "M8[m]"), groups={"day": [1, 1], "bus": ["a", "a"]})
    later = pl.DataFrame({"bus": ["a", "a"], "day": [1, 1]})
    model.partial_fit(PILE[:2], time=np.array([60_000, 600_001], "M8[ms]"), groups=later)
    assert model.labels_.tolist() == [0, -1, 0, -1]


@pytest.mark.parametrize("kind", [list, np.array])
def test_the_hour_that_comes_twice_is_two_groups(kind):
    zone = zoneinfo.ZoneInfo("Europe/Berlin")
    hours = [dt.datetime(2020, 10, 25, hour, tzinfo=zone, fold=fold) for hour in (2, 5) for fold in (0, 1)]
    hours += [hour.astimezone(dt.timezone.utc) for hour in hours[:2]]
    assert DBSCAN(min_samples=1).fit_predict(PILE, groups=kind(hours)).tolist() == [0, 1, 2, 2, 0, 1]


def test_the_model_keeps_copies():
    given = {"time": np.array(ALL["time"], float), "groups": np.array(ALL["groups"]), "ids": np.array(ALL["ids"])}
    boxsize = np.array([10.0, 10.0])
    model = make(boxsize=boxsize).fit(PILE, **given)
    for values in (*given.values(), boxsize):
        values[:] = 0
    assert model.predict(PILE + 10, **NEW).tolist() == LABELS
    assert (
        model.set_params(boxsize=10).partial_fit(PILE[:1], time=99, groups=["a"], ids=[1]).labels_[:6].tolist()
        == LABELS
    )


def test_new_parameters_apply_to_all_rows():
    model = make().fit(PILE[:4], time=[0, 1, 5, 6])
    assert model.set_params(time_eps=4).predict(PILE[:1], time=5).tolist() == [1]
    assert model.partial_fit(PILE[:2], time=[20, 20]).labels_.tolist() == [0, 0, 0, 0, 1, 1]
    assert model.set_params(max_cluster_size=3).partial_fit(PILE[:1], time=20).labels_.tolist() == [-1] * 4 + [0] * 3
    model = DBSCAN(min_samples=2).fit([[0], [10]])
    assert model.set_params(boxsize=10).partial_fit([[5]]).labels_.tolist() == [0, 0, -1]


def test_a_border_row_of_a_cluster_that_became_noise_stays_noise():
    X = np.array([0, 0, 0, 0, 0, 1, 2, 3, 4, 4])[:, None]
    model = DBSCAN(1, min_samples=4, max_cluster_size=5).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [-1] * 7 + [0] * 3
    assert (model.core_sample_indices_.tolist(), model.components_.tolist()) == ([7], [[3]])
    assert model.partial_fit([[9]]).predict(X[5:8]).tolist() == [-1, -1, 0]


@pytest.mark.filterwarnings("error")
def test_an_open_column_of_a_box_may_hold_any_float():
    X = [[-1.7e308, 0], [1.7e308, 0], [1.7e308, 9.5]]
    assert DBSCAN(1, min_samples=2, boxsize=[0, 10]).fit_predict(X).tolist() == [-1, 0, 0]


def test_ten_tenths_weigh_one():
    assert DBSCAN(min_samples=1, min_cluster_size=1).fit_predict([[0]] * 10, sample_weight=0.1).tolist() == [0] * 10


def test_zero_rows_under_cosine_are_told_apart_by_their_times_and_groups():
    X = sparse.csr_matrix((6, 50))
    model = DBSCAN(0.1, min_samples=1, metric="cosine", time_eps=1).fit(X, time=[0, 9, 20] * 2, groups=list("aaabbb"))
    assert model.predict(X[:3], time=[20, 9, 50], groups=list("bab")).tolist() == [5, 1, -1]


@pytest.mark.parametrize("kind", ["dense", "sparse", "callable"])
def test_given_distances_take_size_limits_only(kind):
    X = blobs(150, 2, centers=6)
    distances = cdist(X, X)
    given = {"dense": distances, "sparse": sparse.csr_matrix(distances), "callable": X}[kind]
    metric = euclidean if kind == "callable" else "precomputed"
    expected = DBSCAN(0.02, min_cluster_size=18).fit(X)
    assert 0 <= expected.labels_.max() < DBSCAN(0.02).fit_predict(X).max()
    model = pickle.loads(pickle.dumps(DBSCAN(0.02, metric=metric, min_cluster_size=18).fit(given)))
    oracle.assert_same(model, (expected.labels_, expected.core_sample_indices_))
    assert_array_equal(model.predict(given), expected.labels_)
    assert abs(model.components_ - given[model.core_sample_indices_]).max() == 0
    for name in ALL:
        with pytest.raises(ValueError, match="need a named metric"):
            DBSCAN(metric=metric, time_eps=1 if name == "time" else None).fit(given, **{name: np.arange(150)})
    with pytest.raises(ValueError, match="boxsize"):
        DBSCAN(metric=metric, boxsize=1).fit(given)


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("parameters", "keywords", "message"),
    [
        ({"time_eps": 1}, {}, "pass time="),
        ({}, {"time": range(6)}, "time_eps is None"),
        ({"time_eps": dt.timedelta(1)}, {"time": range(6)}, "numbers of unknown unit"),
        *[({"time_eps": bad}, {"time": range(6)}, "'time_eps'") for bad in (-1, np.nan, np.inf, 10**400, "1h", [1])],
        ({"time_eps": 1}, {"time": [0, 0, None, 0, 0, 0]}, "Row 2 has no time"),
        ({}, {"groups": [0, 0, 0, np.nan, 0, 0]}, "Row 3 has no group"),
        ({}, {"ids": ["a"] * 5 + [None]}, "Row 5 has no id"),
        ({}, {"ids": range(5)}, "5 values for 6 rows"),
        ({}, {"ids": range(6), "sample_weight": 1}, "cannot be used together"),
        ({"min_cluster_size": -1}, {}, "'min_cluster_size'"),
        ({"min_cluster_size": 3, "max_cluster_size": 2}, {}, "is above max_cluster_size"),
        *[({"boxsize": bad}, {}, "boxsize") for bad in (-1, np.nan, "1", [1, 1, 1], [[1, 1]])],
        ({"boxsize": 1, "metric": "geographic"}, {}, "boxsize"),
    ],
)
def test_refused(call, parameters, keywords, message):
    model = DBSCAN(**parameters)
    with pytest.raises(ValueError, match=message):
        getattr(model, call)(PILE, **keywords)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("call", ["partial_fit", "predict"])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time": None}, "time="),
        ({"groups": None}, "fitted with groups"),
        ({"time": [NOON] * 6}, "earlier times are numbers"),
        ({"groups": range(6)}, "earlier groups are text"),
        ({"time": [0.5] * 6}, "too large for a float"),
    ],
)
def test_later_rows_must_be_like_the_fitted_ones(call, changes, message):
    time = np.add(ALL["time"], 2**60)
    model = make().fit(PILE, **{**ALL, "time": time})
    with pytest.raises(ValueError, match=message):
        getattr(model, call)(PILE, **{**(NEW if call == "predict" else ALL), **changes})
    assert model.labels_.tolist() == model.predict(PILE, time=time, groups=ALL["groups"]).tolist() == LABELS


def test_time_eps_cannot_come_or_go_between_batches():
    with pytest.raises(ValueError, match="fitted without time"):
        DBSCAN().fit(PILE).set_params(time_eps=1).partial_fit(PILE, time=0)
    with pytest.raises(ValueError, match="fitted with time"):
        DBSCAN(time_eps=1).fit(PILE, time=0).set_params(time_eps=None).partial_fit(PILE)


def test_later_rows_cannot_bring_more():
    model = DBSCAN().fit(PILE).partial_fit(PILE)
    for call, name in [("predict", "time"), ("predict", "groups"), ("partial_fit", "groups"), ("partial_fit", "ids")]:
        with pytest.raises(ValueError, match=f"fitted without {name}"):
            getattr(model, call)(PILE, **{name: range(6)})
    with pytest.raises(ValueError, match="fitted with ids"):
        DBSCAN().fit(PILE, ids=range(6)).partial_fit(PILE, sample_weight=2)
    with pytest.raises(ValueError, match="too large for a float"):
        make().fit(PILE, time=0.5).partial_fit(PILE, time=1).partial_fit(PILE, time=2**60 + 1)


def test_a_pipeline_without_routing():
    pipeline = make_pipeline(FunctionTransformer(), make())
    assert pipeline.fit_predict(PILE, **{f"dbscan__{name}": ALL[name] for name in ALL}).tolist() == LABELS
    assert pipeline.predict(PILE, **NEW).tolist() == LABELS


def test_metadata_routing():
    with config_context(enable_metadata_routing=True):
        model = make().set_fit_request(time=True, groups=True, ids="bus").set_predict_request(time=True, groups=True)
        pipeline = clone(make_pipeline(FunctionTransformer(), model))
        assert pipeline.fit_predict(PILE, **NEW, bus=ALL["ids"]).tolist() == LABELS
        assert pipeline.fit(PILE, **NEW, bus=ALL["ids"]).predict(PILE, **NEW).tolist() == LABELS
        assert model.set_partial_fit_request(ids=True).get_metadata_routing().consumes("partial_fit", ALL) == {"ids"}
        with pytest.raises(TypeError, match="not routed"):
            make_pipeline(FunctionTransformer(), make()).fit(PILE, **ALL)


def test_groups_for_a_splitter_stay_with_the_splitter():
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(DBSCAN(), {"eps": [1]}, cv=GroupKFold(2), scoring=lambda model, X: 0)
        assert search.fit(PILE, groups=ALL["groups"]).best_estimator_.labels_.tolist() == [0] * 6


def test_a_subclass_with_only_the_parameters_of_scikit_learn():
    class Theirs(DBSCAN):
        def __init__(self, eps=0.5, min_samples=2):
            cluster.DBSCAN.__init__(self, eps, min_samples=min_samples)

    assert clone(Theirs()).fit_predict(PILE, groups=ALL["groups"], ids=ALL["ids"]).tolist() == [0, 0, 0, 0, -1, -1]


@pytest.mark.parametrize("unit", ["as", "fs", "ps"])
def test_a_time_eps_in_numpys_finest_units(unit):
    model = DBSCAN(1, min_samples=2, time_eps=np.timedelta64(2, unit))
    labels = model.fit_predict(np.zeros((4, 2)), time=np.array([0, 2, 5, 9], f"m8[{unit}]"))
    assert labels.tolist() == [0, 0, -1, -1]
