"""Changing the import changes nothing else, but for what scikit-learn leaves to the order of the rows."""

import inspect
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn import cluster
from sklearn.cluster.tests import test_hdbscan as their_tests
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import HDBSCAN
from hdbscan_cases import in_order_of_rows

NOT_FOR_US = {
    "test_hdbscan_default_copy_warning",  # X is never written to, so no default of `copy` can matter
}

# scikit-learn's own tests, collected from the installed package.
globals().update(
    {
        f"test_their_{name[5:]}": test
        for name, test in vars(their_tests).items()
        if name.startswith("test_") and name not in NOT_FOR_US
    }
)


@pytest.fixture(autouse=True)
def our_name(monkeypatch, request):
    if request.node.name == "test_their_hdbscan_algorithms[haversine-ball_tree]":
        reason = "it passes latitudes beyond the poles, which are refused"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=ValueError, strict=True))
    if "precomputed_copy" in request.node.name and not request.node.callspec.params["copy"]:
        reason = "it demands that X is overwritten"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    if "disconnected" in request.node.name and "perfomed" in inspect.getsource(request.function):
        pytest.skip("scikit-learn 1.6 matches its own misspelt message")
    monkeypatch.setattr(their_tests, "HDBSCAN", HDBSCAN)


@parametrize_with_checks([HDBSCAN(), HDBSCAN(metric="manhattan", n_jobs=2, store_centers="both")])
@pytest.mark.usefixtures("threaded")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("HDBSCAN", HDBSCAN())


def test_parameters_and_defaults():
    assert HDBSCAN().get_params() == {**cluster.HDBSCAN().get_params(), "verbose": False}
    assert [*inspect.signature(HDBSCAN).parameters] == [*inspect.signature(cluster.HDBSCAN).parameters, "verbose"]
    assert isinstance(HDBSCAN(), cluster.HDBSCAN)


def test_the_defaults_give_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        HDBSCAN().fit(blobs(100, 2))


def test_labels_are_nearly_theirs():
    X = blobs(3000, 2, centers=8)
    assert adjusted_rand_score(HDBSCAN(20).fit_predict(X), cluster.HDBSCAN(20, copy=True).fit_predict(X)) > 0.98


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "canberra", "sqeuclidean"])
def test_without_ties_every_attribute_is_theirs(metric):
    X, options = blobs(1500, 3, centers=3), {"metric": metric, "store_centers": "both", "copy": True}
    ours, theirs = HDBSCAN(15, 1, **options).fit(X), cluster.HDBSCAN(15, 1, **options).fit(X)
    order = [*dict.fromkeys(theirs.labels_[theirs.labels_ >= 0])]
    assert_array_equal(ours.labels_, in_order_of_rows(theirs.labels_))
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    assert_allclose(ours.centroids_, theirs.centroids_[order])
    assert_array_equal(ours.medoids_, theirs.medoids_[order])
    assert_array_equal(ours.dbscan_clustering(0.01), in_order_of_rows(theirs.dbscan_clustering(0.01)))
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(dir(ours))
    assert (ours.labels_.dtype, ours._single_linkage_tree_.dtype) == (
        theirs.labels_.dtype,
        theirs._single_linkage_tree_.dtype,
    )
    assert not hasattr(ours.set_params(store_centers=None).fit(X), "centroids_")


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_rows_that_are_not_finite(kind):
    X = np.hstack([blobs(200, 2, centers=3), np.zeros((200, 30))])
    X[[0, 1, 7, 8, 199], :2] = [[np.nan, 1], [np.inf, 1], [np.inf, np.nan], [np.inf, -np.inf], [-np.inf, -np.inf]]
    ours = HDBSCAN(5, 1, store_centers="both").fit(kind(X))
    with np.errstate(invalid="ignore"):
        theirs = cluster.HDBSCAN(5, 1, copy=True).fit(X)
    assert_array_equal(ours.labels_, in_order_of_rows(theirs.labels_))
    assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-6)
    assert_array_equal(ours.predict(kind(X)), ours.labels_)
    assert_array_equal(ours.predict(kind(X[:2])), [-3, -2])
    assert_array_equal(ours.outlier_scores_[:2], [np.nan, 1])
    clean = HDBSCAN(5, 1, store_centers="both").fit(X[ours.labels_ >= -1])
    assert_allclose(ours.centroids_, clean.centroids_)
    assert_allclose(ours.medoids_, clean.medoids_)


def test_scipy_reads_the_single_linkage_tree():
    X = blobs(300, 2, centers=3)
    X[[3, 9]] = np.nan
    model = HDBSCAN().fit(X)
    linkage = np.array(model._single_linkage_tree_.tolist())
    assert hierarchy.is_valid_linkage(linkage) and linkage[-1, 3] == len(X)
    flat = hierarchy.fcluster(linkage, 0.02, "distance")
    flat[[3, 9]] = -3
    assert_array_equal(in_order_of_rows(flat), model.dbscan_clustering(0.02, 1))
