"""Changing the import changes nothing else."""

import pickle
import warnings
from unittest import mock

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import clone, cluster, config_context
from sklearn.cluster.tests import test_dbscan as their_tests
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import faults
import grid_settings
import gridclust
from asv_benchmarks.benchmarks.workloads import blobs, embeddings
from gridclust import DBSCAN
from gridclust._base import threads as _threads
from gridclust._dbscan.fitted_rows import FittedRows
from gridclust._geometry.ball import Ball
from gridclust._inputs.tables import find_bounds
from gridclust._routes.grid.route import cluster_on_grid
from gridclust._stages.density import Density
from gridclust._stages.numbering import read_marks

# scikit-learn's own tests, collected from the installed package.
globals().update(
    {f"test_their_{name[5:]}": test for name, test in vars(their_tests).items() if name.startswith("test_")}
)


@pytest.fixture(autouse=True)
def our_names(monkeypatch):
    monkeypatch.setattr(their_tests, "DBSCAN", gridclust.DBSCAN)
    monkeypatch.setattr(their_tests, "dbscan", gridclust.dbscan)


@parametrize_with_checks([DBSCAN(), DBSCAN(metric="manhattan", n_jobs=2)])
@pytest.mark.usefixtures("threaded")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("DBSCAN", DBSCAN())


def test_parameters_and_defaults():
    added = dict.fromkeys(["time_eps", "boxsize", "min_cluster_size", "max_cluster_size"])
    assert DBSCAN().get_params() == {**cluster.DBSCAN().get_params(), **added, "verbose": False}


def assert_as_theirs(X, weights=None, n_jobs=None, **parameters):
    theirs = cluster.DBSCAN(**parameters).fit(X, sample_weight=weights)
    ours = DBSCAN(**parameters, n_jobs=n_jobs).fit(X, sample_weight=weights)
    for name in ("labels_", "core_sample_indices_", "components_"):
        a, b = getattr(ours, name), getattr(theirs, name)
        assert (type(a), a.dtype) == (type(b), b.dtype)
        assert_array_equal(*[values.toarray() if sparse.issparse(values) else values for values in (a, b)])
    assert 0 < len(theirs.core_sample_indices_) < X.shape[0]
    return ours


def assert_predicts_its_labels(model, X):
    """By the distances alone, without recognising the rows."""
    with mock.patch.object(FittedRows, "mark", lambda self, table, by_rule, scope=None: by_rule()):
        assert_array_equal(model.predict(X), model.labels_)


def eps_between_distances(X, metric, **parameters):
    distances = np.unique(pairwise_distances(X, metric=metric, **parameters).round(6))
    return distances[len(distances) // 40 :][1:3].mean()


NUMERIC = (
    "euclidean l1 l2 cityblock chebyshev minkowski sqeuclidean cosine canberra braycurtis correlation nan_euclidean"
)
BOOLEAN = "hamming jaccard dice rogerstanimoto sokalsneath yule"


@pytest.mark.parametrize("dim", [3, 8, 40])
@pytest.mark.parametrize("metric", [*NUMERIC.split(), *BOOLEAN.split()])
def test_every_metric(metric, dim):
    X = blobs(300, dim, centers=5) + 0.5
    if metric in BOOLEAN:
        X = blobs(300, dim + 9, centers=5, noise=0.3) < 0.5
    options = {"eps": eps_between_distances(X, metric), "metric": metric, "min_samples": 9}
    model = assert_as_theirs(X, np.arange(300) % 3, **options, p=2 if metric == "minkowski" else None)
    assert_predicts_its_labels(model, X)


@pytest.mark.filterwarnings("ignore:Mind that for 0 < p < 1")
@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        ("minkowski", {"p": 0.5}),
        ("minkowski", {"p": 3, "w": np.arange(1, 5)}),
        ("seuclidean", {"V": np.arange(1.0, 5)}),
        ("mahalanobis", {"VI": np.eye(4) + 0.3}),
    ],
)
def test_metric_parameters(metric, parameters):
    X = blobs(300, 4, centers=5)
    eps = np.quantile(pdist(X, metric, **parameters), 0.03)
    model = assert_as_theirs(X, eps=eps, metric=metric, metric_params=parameters)
    assert_predicts_its_labels(model, X)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sparse_rows(metric, container):
    rng = np.random.default_rng(0)
    X = (rng.random((8, 500)) < 0.02)[rng.integers(0, 8, 300)] * rng.uniform(0.5, 1, (300, 500))
    X[::50] = 0
    model = assert_as_theirs(container(X), eps=eps_between_distances(X, metric), metric=metric, min_samples=7)
    assert_predicts_its_labels(model, X)
    assert_array_equal(DBSCAN(**model.get_params()).fit(X).predict(container(X)), model.labels_)


def test_dates_count_in_their_unit():
    assert_as_theirs(np.array([[0], [1], [2], [50], [101], [102]], "datetime64[s]"), eps=2, min_samples=2)


def test_a_distance_that_is_no_metric_is_searched_in_full():
    X = np.random.default_rng(0).exponential(size=(3000, 3))
    expected = cluster.DBSCAN(0.08, metric="braycurtis", algorithm="brute").fit_predict(X)
    assert_array_equal(DBSCAN(0.08, metric="braycurtis").fit_predict(X), expected)


def test_a_covariance_serves_a_few_core_points():
    X = np.random.default_rng(0).random((200, 3))
    model = assert_as_theirs(X, eps=0.4, metric="mahalanobis", metric_params={"V": np.cov(X.T)})
    assert_predicts_its_labels(model, X)


def test_a_large_sparse_column_needs_no_rechecks(monkeypatch):
    X = sparse.hstack([sparse.random(300, 500, 0.004, random_state=0), np.full((300, 1), 2024.0)]).tocsr()
    monkeypatch.setattr("gridclust._routes.products.ProductFinder._recheck", None)
    assert_as_theirs(X, eps=0.1)


def test_embeddings():
    assert_as_theirs(embeddings(2500), eps=0.25, metric="cosine")


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8])
def test_components_keep_the_dtype(dtype):
    assert_as_theirs((blobs(400, 2).clip(0, 1) * 200).astype(dtype), eps=2.5)


def test_distances_that_are_not_symmetric():
    X = blobs(150, 2, centers=4)
    distances = cdist(X, X) * np.random.default_rng(0).uniform(0.3, 3, (150, 150))
    assert_as_theirs(distances, eps=0.01, metric="precomputed")
    assert_as_theirs(X, eps=0.01, metric=lambda a, b: abs(a[0] - b[0]) + max(a[1] - b[1], 0), algorithm="brute")


@pytest.mark.parametrize("metric", ["precomputed", lambda a, b: np.abs(a - b).sum()])
def test_predict_by_given_distances(metric):
    X = blobs(120, 2, centers=4)
    rows = cdist(X, X[:90], "cityblock") if metric == "precomputed" else X
    expected = DBSCAN(0.02, metric="l1").fit(X[:90]).predict(X)
    assert_array_equal(DBSCAN(0.02, metric=metric).fit(rows[:90]).predict(rows), expected)


def test_it_is_a_subclass():
    class Theirs(DBSCAN):
        def __init__(self, eps=0.5, min_samples=2):
            cluster.DBSCAN.__init__(self, eps, min_samples=min_samples)

        def fit(self, X, y=None, sample_weight=None):
            super().fit(X, y, sample_weight)
            self.labels_ = self.labels_ + 1
            return self

    assert isinstance(DBSCAN(), cluster.DBSCAN)
    assert clone(Theirs(1)).fit_predict([[0], [1], [5]]).tolist() == [1, 1, 0]
    assert Theirs(1).fit([[0], [1], [5]]).partial_fit([[6]]).predict([[5]]).tolist() == [1]


def with_gaps(n_columns):
    X = blobs(300, n_columns, centers=5)
    X[np.arange(0, 300, 7), np.arange(43) % n_columns] = np.nan
    return X


def far_pairs_infinite():
    distances = cdist(*[blobs(200, 2, centers=4)] * 2)
    return np.where(distances > 0.05, np.inf, distances)


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (with_gaps(4), "nan_euclidean"),
        (far_pairs_infinite(), "precomputed"),
        (with_gaps(4)[:120], lambda a, b: np.nanmax(np.abs(a - b))),
    ],
)
def test_assume_finite(X, metric):
    options = {"eps": 0.03, "metric": metric, "algorithm": "brute"}
    with config_context(assume_finite=True):
        model = assert_as_theirs(X, **options)
        assert_predicts_its_labels(model, X)
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        DBSCAN(**options).fit(X)
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.predict(X)


def test_assume_finite_holds_for_work_that_was_put_off():
    X = with_gaps(4)
    with config_context(assume_finite=True):
        model = DBSCAN(0.03, metric="nan_euclidean").fit(X[:100]).partial_fit(X[100:])
        expected = cluster.DBSCAN(0.03, metric="nan_euclidean").fit_predict(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).labels_, expected)
    assert_array_equal(model.predict(X[1:7]), expected[1:7])


def test_assume_finite_keeps_nan_out_of_ball_trees():
    X = np.round(with_gaps(8) * 3)
    with config_context(assume_finite=True):
        expected = cluster.DBSCAN(0.1, metric="hamming", algorithm="brute").fit_predict(X)
        assert_array_equal(DBSCAN(0.1, metric="hamming").fit_predict(X), expected)
        assert DBSCAN(0.1, metric="hamming").fit(X[1:7].repeat(5, axis=0)).predict(X[:2]).tolist() == [-1, 0]


@pytest.mark.parametrize("call", ["fit", "partial_fit", "predict"])
def test_assume_finite_lets_no_nan_into_our_kernels(call):
    with config_context(assume_finite=True), pytest.raises(ValueError, match="NaN"):
        getattr(DBSCAN().fit([[0, 0]]), call)([[0, np.nan]])


def test_threads_share_no_scratch_memory():
    X = np.random.default_rng(0).normal(size=(6000, 8))
    options = {"eps": 1.5, "metric": "mahalanobis", "metric_params": {"VI": np.linalg.inv(np.cov(X.T))}}
    one = DBSCAN(**options).fit(X)
    with mock.patch.object(
        _threads.HelperThreads, "share", autospec=True, side_effect=_threads.HelperThreads.share
    ) as share:
        assert_array_equal(DBSCAN(**options, n_jobs=2).fit_predict(X), one.labels_)
    assert share.called
    queries = X[:2000] + 0.01
    expected = one.predict(queries)
    for labels in faults.at_once(*[lambda: one.predict(queries)] * 2):
        assert_array_equal(labels, expected)


def test_pipeline_and_grid_search():
    X = blobs(600, 2, centers=2, noise=0.02)
    truth = DBSCAN(0.05).fit_predict(X)
    pipeline = make_pipeline(StandardScaler(), DBSCAN())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        search = GridSearchCV(pipeline, {"dbscan__eps": [1e-5, 0.3, 100]}, scoring="adjusted_rand_score", cv=3)
        assert search.fit(X, truth).best_params_ == {"dbscan__eps": 0.3}


def test_parallel_config_sets_the_threads():
    with joblib.parallel_config(n_jobs=3), _threads.ThreadPool(None, 10**6) as pool:
        assert pool.n_threads == 3
    assert _threads.ThreadPool(None, 10**6).n_threads == 1


def check_real(X, eps, min_samples):
    labels = assert_as_theirs(X, eps=eps, min_samples=min_samples, algorithm="kd_tree").labels_
    X, ball = np.ascontiguousarray(X), Ball(eps, X.shape[1])
    with _threads.ThreadPool(3, 10**6) as pool, pytest.MonkeyPatch.context() as monkeypatch:
        for setting in grid_settings.SETTINGS:
            grid_settings.tune(monkeypatch, *setting)
            marks, _ = cluster_on_grid(X, find_bounds(X, pool), ball, Density(min_samples), pool)
            assert_array_equal(read_marks(marks, pool)[0], labels)


def test_chameleon(real):
    for X, eps, min_samples in real.chameleon().values():
        check_real(X, eps, min_samples)


@pytest.mark.parametrize("name", ["buses", "lidar"])
def test_buses_and_lidar(real, name):
    X, eps, min_samples = real.GRID[name]()
    check_real(X, eps / 5 if name == "buses" else eps, min_samples)  # at 50 m, scikit-learn takes several GB


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_earthquakes(real, n_jobs, threaded):
    degrees = real.real("earthquakes", ["lat", "lon"])
    model = assert_as_theirs(np.radians(degrees), None, n_jobs, eps=1e5 / 6_371_008.8, metric="haversine")
    assert_array_equal(DBSCAN(1e5, metric="geographic", n_jobs=n_jobs).fit_predict(degrees), model.labels_)
    if n_jobs > 1:
        threaded.assert_shared()
