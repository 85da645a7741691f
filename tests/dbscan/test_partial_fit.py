import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import oracle
from asv_benchmarks.benchmarks.hard_inputs import CASES
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN
from gridclust._dbscan import growing
from gridclust._incremental import route


def assert_as_one_fit(model, X, weights=None):
    whole = clone(model).fit(X, sample_weight=weights)
    oracle.assert_same(model, (whole.labels_, whole.core_sample_indices_))
    assert (model.components_ != whole.components_).sum() == 0


@pytest.mark.parametrize("seed", oracle.seeds(80))
def test_any_batches_reads_and_pickles(seed):
    rng = np.random.default_rng(seed)
    X, eps = oracle.awkward_points(rng, 500, int(rng.choice([1, 2, 2, 3, 5])))
    model = DBSCAN(
        eps, min_samples=int(rng.choice([1, 3, 6, 30])), metric="minkowski", p=rng.choice([2, 2, 1, np.inf, 3])
    )
    if rng.random() < 0.2:
        X = blobs(500, 2, seed, centers=6) / 10 + [60, 179.95]
        model.set_params(eps=100, metric="geographic")
    stop = 0
    while stop < len(X):
        start, stop = stop, stop + rng.choice([1, 3, 20, 20, 120])
        model.partial_fit(X[start:stop])
        if rng.random() < 0.7:
            queries = X[rng.integers(0, len(X), 40)]
            assert_array_equal(model.predict(queries), clone(model).fit(X[:stop]).predict(queries))
        if rng.random() < 0.1:
            model = pickle.loads(pickle.dumps(model))
        if rng.random() < 0.15:
            assert_as_one_fit(model, X[:stop])
    assert_as_one_fit(model, X)


@pytest.mark.parametrize("name", CASES)
def test_hard_inputs(name):
    X, eps, min_samples = CASES[name](6000)
    model, labels = (
        DBSCAN(eps, min_samples=min_samples).fit(X[:2000]),
        DBSCAN(eps, min_samples=min_samples).fit_predict(X),
    )
    for chunk in np.split(X[2000:], 40):
        model.partial_fit(chunk).predict(chunk[:1])
    assert_array_equal(np.concatenate([model.predict(chunk) for chunk in np.split(X, 20)]), labels)


def test_small_batches_need_no_refit(monkeypatch):
    X = blobs(6000, 2)
    model = DBSCAN(0.005).fit(X[:5000]).partial_fit(X[5000:5100])
    model.predict(X[:1])
    monkeypatch.setattr(route.BatchRoute, "mark", None)
    monkeypatch.setattr(type(model._model), "finished", None)
    found = [model.partial_fit(chunk).predict(X[:100]) for chunk in np.split(X[5100:], 9)]
    assert_array_equal(found[-1], DBSCAN(0.005).fit_predict(X)[:100])


def test_the_first_batch_waits_like_the_others(monkeypatch):
    X, fitted = blobs(3000, 2), []
    fit_model = growing.fit_model
    monkeypatch.setattr(growing, "fit_model", lambda *a, **k: fitted.append(len(a[1])) or fit_model(*a, **k))
    first, model = X[:1000].copy(), DBSCAN(0.01)
    model.partial_fit(first).partial_fit(X[1000:])
    first[:] = 0
    assert model.n_features_in_ == 2
    assert fitted == []
    assert_as_one_fit(model, X)
    assert fitted == [3000]


@pytest.mark.parametrize(
    ("metric", "row", "message"),
    [("euclidean", [np.nan, 0], "NaN"), ("geographic", [0, np.inf], "infinity"), ("geographic", [-91, 0], "latitude")],
)
def test_a_bad_first_batch_is_refused_at_once(metric, row, message):
    model = DBSCAN(metric=metric)
    with pytest.raises(ValueError, match=message):
        model.partial_fit([[0, 0], row])
    assert not hasattr(model, "n_features_in_")


def test_weights_sparse_rows_and_other_dtypes():
    X, weights = np.round(blobs(300, 2) * 100), np.arange(300) % 3 / 2
    weights[:100] = 1
    model = (
        DBSCAN(2).partial_fit(X[:100].astype(int)).partial_fit(sparse.csr_matrix(X[100:]), sample_weight=weights[100:])
    )
    assert_as_one_fit(model, X, weights)
    assert model.components_.dtype == np.float64
    rows = sparse.random(200, 100, 0.02, format="csr", random_state=0)
    assert_as_one_fit(DBSCAN(0.4, metric="cosine", min_samples=3).fit(rows[:50]).partial_fit(rows[50:]), rows)


def test_new_parameters_apply_to_all_rows():
    X = blobs(400, 2)
    assert_as_one_fit(DBSCAN(0.01).fit(X[:390]).set_params(eps=0.03).partial_fit(X[390:]), X)


def test_new_parameters_that_do_not_suit_the_old_rows_change_nothing():
    model = DBSCAN(min_samples=2).fit([[500, 0]]).partial_fit([[500, 0]])
    with pytest.raises(ValueError, match="latitude 500"):
        model.set_params(metric="geographic").partial_fit([[0, 0]])
    assert model.labels_.tolist() == [0, 0]


def test_a_batch_is_copied():
    batch = np.zeros((2, 2))
    model = DBSCAN(min_samples=3).fit([[0, 0]]).partial_fit(batch)
    batch += 9
    assert model.labels_.tolist() == [0, 0, 0]


def test_precomputed_distances_cannot_grow():
    with pytest.raises(ValueError, match="precomputed"):
        DBSCAN(metric="precomputed").partial_fit(np.zeros((2, 2)))
    model = DBSCAN(metric="precomputed", min_samples=2).fit([[0, 9], [9, 0]]).set_params(metric="euclidean")
    with pytest.raises(ValueError, match="precomputed"):
        model.partial_fit([[0, 0]])


@pytest.mark.parametrize("metric", ["euclidean", "geographic", "cosine", "seuclidean", "canberra"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X.repeat(2, axis=1)[:, ::2]])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.int64, np.float64])
def test_a_model_keeps_a_copy_of_its_rows_in_their_own_dtype(dtype, layout, metric):
    wide = np.random.default_rng(0).integers(-40, 40, (700, 2)).astype(float)
    eps = {"euclidean": 3, "geographic": 3e5, "cosine": 1e-4}.get(metric, 0.12)
    X, expected = layout(wide.astype(dtype)), DBSCAN(eps, metric=metric).fit(wide)
    model = DBSCAN(eps, metric=metric).fit(X[:600]).partial_fit(X[600:])
    whole = DBSCAN(eps, metric=metric).fit(X)
    X[:] = 0
    for kept in (model, whole, pickle.loads(pickle.dumps(whole))):
        assert_array_equal(kept.predict(wide), expected.labels_)
        assert_array_equal(kept.components_, expected.components_)
        assert kept._finished().table.dtype == kept.components_.dtype == dtype
    assert len(pickle.dumps(whole)) < X.nbytes + 20 * len(X) + 2000 + whole.components_.nbytes


def test_a_pickle_that_holds_narrow_rows_as_float64_opens_narrow():
    X = np.random.default_rng(0).random((50, 2), np.float32)
    state, model = DBSCAN(0.2).fit(X).__getstate__(), DBSCAN()
    state["_model"]["table"] = X.astype(float)
    model.__setstate__(state)
    assert model.components_.dtype == np.float32
    assert_array_equal(model.partial_fit(X).labels_, DBSCAN(0.2).fit_predict(np.vstack([X, X])))
