"""Small inputs that other tools got wrong, bad input, and data as users hold it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, TemplateDBSCAN
from gridclust._geometry.metrics import geometry_of
from gridclust._routes import choose
from oracle import unit_vectors as plain_unit_vectors


def column(*values):
    return np.array([values], float).T


GEOGRAPHIC = {"eps": 100, "min_samples": 2, "metric": "geographic"}
CASES = {
    "grid sized by the box": ([[0, 0], [0, 0.0005], [1e7, 1e7]], {"eps": 0.001, "min_samples": 2}, [0, 0, -1]),
    "many dimensions": ([np.zeros(40), np.eye(40)[3] / 2, np.ones(40)], {"eps": 1, "min_samples": 2}, [0, 0, -1]),
    "cancellation": (column(1e9, 1e9 + 1, 1e9 + 5), {"eps": 2, "min_samples": 2}, [0, 0, -1]),
    "at most eps": ([[0, 0], [3, 4], [6, 8.001]], {"eps": 5, "min_samples": 2}, [0, 0, -1]),
    "same cell": ([[0, 0], [0.8, 0.8]], {"eps": 1, "min_samples": 2}, [-1, -1]),
    "border as a link": (
        column(0, 0.25, 0.5, 1, 2, 2.875, 3.375, 3.625, 3.875),
        {"eps": 1, "min_samples": 4},
        [0, 0, 0, 0, 0, 1, 1, 1, 1],
    ),
    "numbering": (column(9, 0, 0.5, 1, 10, 10.5), {"eps": 1, "min_samples": 3}, [1, 0, 0, 0, 1, 1]),
    "duplicates": ([[2, 2]] * 4 + [[9, 9]], {"eps": 0.1, "min_samples": 4}, [0, 0, 0, 0, -1]),
    "no core points": (column(0, 10, 20), {"eps": 1, "min_samples": 2}, [-1, -1, -1]),
    "axis order": ([[80, 10], [80, 10.004]], GEOGRAPHIC, [0, 0]),
    "lon, lat frame": (pd.DataFrame({"Longitude": [10, 10.004], "id": ["a", "b"], "LAT": 80}), GEOGRAPHIC, [0, 0]),
    "words in names": (pd.DataFrame({"pickup_longitude": [10, 10.004], "pickup_lat": 80}), GEOGRAPHIC, [0, 0]),
    "named fields": (np.array([(10, 80), (10.004, 80)], [("lng", "f8"), ("lat", "f4")]), GEOGRAPHIC, [0, 0]),
    "antimeridian": ([[10, 179.9998], [10, -179.9998], [10, 179.99]], GEOGRAPHIC, [0, 0, -1]),
    "float32 pole": (np.float32([[np.pi / 2, 0], [np.pi / 2, 3]]), {"min_samples": 2, "metric": "haversine"}, [0, 0]),
    "antipodes": ([[37, 11], [-37, -169]], {**GEOGRAPHIC, "eps": 3e7}, [0, 0]),
    "zero rows": ([[0, 0], [0, 0], [1, 1], [2, 2]], {"eps": 0.9, "min_samples": 2, "metric": "cosine"}, [-1, -1, 0, 0]),
    "cosine tie": ([[1, 1, 0], [0, 1, 1]], {"min_samples": 2, "metric": "cosine"}, [0, 0]),
    "huge min_samples": ([[0], [0]], {"min_samples": 10**400}, [-1, -1]),
}


@pytest.mark.parametrize(("X", "parameters", "labels"), CASES.values(), ids=CASES)
def test_known_answers(X, parameters, labels):
    model = DBSCAN(**parameters).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == labels


@pytest.mark.parametrize("width", [0.1, 0])
@pytest.mark.parametrize("dim", [2, 5])
def test_one_crowd_of_200_000(width, dim):
    assert not DBSCAN(1).fit_predict(np.random.default_rng(0).random((200_000, dim)) * width).any()


@pytest.mark.parametrize(("min_samples", "labels"), [(2, [-1, 0, 0]), (3, [-1, -1, -1])])
def test_a_point_is_counted_once(min_samples, labels):
    distances = sparse.csr_matrix(([0.5, 0.5], ([1, 2], [2, 1])), shape=(3, 3))
    model = DBSCAN(1, min_samples=min_samples, metric="precomputed").fit(distances)
    assert model.labels_.tolist() == model.predict(distances).tolist() == labels


def test_a_negative_weight():
    model = DBSCAN(1, min_samples=3).fit(column(0, 0.25, 0.5, 1.375), sample_weight=[1, 1, 1, -5])
    assert (model.labels_.tolist(), model.core_sample_indices_.tolist()) == ([0, 0, 0, -1], [0, 1])


@pytest.mark.parametrize("weights", [0.1, [0.1] * 10, [0.1] * 9 + [np.nextafter(0.1, 1)]])
def test_weights_are_summed_exactly(weights):
    assert len(DBSCAN(min_samples=1).fit(np.ones((10, 2)), sample_weight=weights).core_sample_indices_) == 10
    assert len(DBSCAN(min_samples=1).fit(np.ones((10, 2)), sample_weight=0.1 - 1e-16).core_sample_indices_) == 0


@pytest.mark.parametrize("metric", ["euclidean", "geographic", "cosine", "canberra"])
def test_input_is_neither_changed_nor_kept(metric):
    X = blobs(500, 2)
    before, X.flags.writeable = X.copy(), False
    model = DBSCAN({"geographic": 2000, "cosine": 1e-5}.get(metric, 0.02), metric=metric).fit(X)
    assert X.tobytes() == before.tobytes()
    labels, X.flags.writeable = model.labels_.copy(), True
    X[:], model.labels_[:] = 0, 7
    assert_array_equal(model.predict(before), labels)
    assert_array_equal(model.components_, before[model.core_sample_indices_])


FORMS = {
    "list": lambda X: X.tolist(),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "pandas": lambda X: pd.DataFrame(X, columns=["a", "b"]),
    "nullable": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
    "Polars": lambda X: pl.DataFrame(X, schema=["a", "b"]),
    **{str(kind): lambda X, kind=kind: X.astype(kind) for kind in ("f2", "f4", ">f8", "g", "u1", "i8", "O")},
}


@pytest.mark.parametrize("estimator", [DBSCAN, TemplateDBSCAN])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_gives_the_labels_of_a_clean_array(form, estimator):
    X = np.round(blobs(600, 2).clip(0, 1) * 200)
    model, labels = estimator(3).fit(form(X)), estimator(3).fit_predict(X)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict(form(X)), labels)


def test_coordinates_may_change_order_and_case_between_calls():
    model = DBSCAN(**GEOGRAPHIC).fit(pd.DataFrame({"lon": [10, 10.004], "lat": [80, 80]}))
    assert model.feature_names_in_.tolist() == ["lat", "lon"]
    assert model.components_.tolist() == [[80, 10], [80, 10.004]]
    assert model.predict(pl.DataFrame({"Latitude": [80, 10], "LNG": [10, 80]})).tolist() == [0, -1]


@pytest.mark.parametrize("estimator", [DBSCAN, TemplateDBSCAN])
def test_unknown_names_must_keep_their_order(estimator):
    frame = pd.DataFrame({"north": [0.7, 0.7], "east": [-1.3, -1.3]})
    with pytest.raises(ValueError, match="same order"):
        estimator(metric="haversine").fit(frame).predict(frame[["east", "north"]])


def test_unit_vectors_match_numpy():
    degrees = np.random.default_rng(0).uniform([-90, -400], [90, 400], (5000, 2))
    expected = pytest.approx(plain_unit_vectors(degrees), abs=1.5e-15)
    assert geometry_of("geographic").positions(degrees) == expected
    assert geometry_of("haversine").positions(np.radians(degrees)) == expected
    wrapped = geometry_of("geographic").positions(np.array([[5, 180], [5, -180], [5, 180 + 360e9]]))
    assert (wrapped == wrapped[0]).all()


BAD = [
    ({}, [[0, 0], [np.nan, 0]], "NaN in row 1"),
    ({}, np.append(np.zeros((999, 2)), [[0, -np.inf]], axis=0), "infinity in row 999"),
    ({}, np.ma.masked_less([[1, 2], [-9, 2]], 0), "masked"),
    ({}, np.empty((0, 2)), "0 sample"),
    ({}, [1, 2, 3], "2D array"),
    ({}, np.zeros((2, 2, 2)), "dim 3"),
    ({}, [["a", "b"]], "strings|string"),
    ({}, [[1j, 0]], "Complex"),
    ({}, np.full((2, 2), "NaT", "datetime64[s]"), "NaT|numbers"),
    ({}, np.broadcast_to(0.0, (2**31, 2)), "over the limit"),
    ({"metric": "haversine"}, [[48, 11]], 'Row 0 .* metric="geographic"'),
    ({"metric": "haversine"}, [[0.5, 0.5], [2.5, 0.5]], "Row 1 .* swapped"),
    ({"metric": "geographic"}, [[30, 30], [-97, 30]], "Row 1 has latitude -97, .* swapped"),
    ({"metric": "geographic"}, [[5.4e6, 5e5]], "projected"),
    ({"metric": "geographic"}, [[30, np.inf]], "infinity"),
    ({"metric": "geographic"}, [[30, 30, 30]], "2 columns"),
    ({"metric": "geographic"}, pd.DataFrame({"lat": [1], "latitude": [1], "lon": [1]}), "Several columns"),
    *[({"eps": eps}, [[0, 0]], "'eps'") for eps in (0, -1, np.nan, np.inf, "1", None, 10**400)],
    *[({"min_samples": count}, [[0, 0]], "'min_samples'") for count in (0, 2.5, None)],
    ({"metric": "nearest"}, [[0, 0]], "'metric'"),
    ({"n_jobs": 0}, [[0, 0]], "'n_jobs'"),
]


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize("estimator", [DBSCAN, TemplateDBSCAN])
@pytest.mark.parametrize(("parameters", "X", "message"), BAD)
def test_bad_input_is_refused_and_changes_nothing(parameters, X, message, estimator, call):
    good = {"eps": 1, "min_samples": 2, "n_jobs": None, "metric": parameters.get("metric", "euclidean")}
    good["metric"] = good["metric"].replace("nearest", "euclidean")
    model = estimator(**good).fit([[0.1, 0.1], [0.1, 0.1]])
    with pytest.raises(ValueError, match=message):
        getattr(model.set_params(**parameters), call)(X)
    assert model.set_params(**good).labels_.tolist() == [0, 0]
    assert model.n_features_in_ == 2
    assert model.predict([[0.1, 0.1]]).tolist() == [0]


@pytest.mark.parametrize(
    ("parameters", "weights", "message"),
    [
        ({"algorithm": "grid"}, None, "'algorithm'"),
        ({"leaf_size": 0}, None, "'leaf_size'"),
        ({"p": -1}, None, "'p'"),
        ({"metric_params": 3}, None, "'metric_params'"),
        ({}, [1, np.nan], "sample_weight contains NaN in row 1"),
        ({}, [1, 2, 3], "one weight a row"),
    ],
)
def test_bad_options(parameters, weights, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**parameters).fit([[0], [1]], sample_weight=weights)


@pytest.mark.parametrize("estimator", [DBSCAN, TemplateDBSCAN])
def test_before_a_fit(estimator):
    assert not hasattr(estimator(), "labels_")
    with pytest.raises(NotFittedError):
        estimator().predict([[0, 0]])


@pytest.mark.parametrize("estimator", [DBSCAN, TemplateDBSCAN])
def test_verbose_shows_a_bar(estimator, capsys):
    estimator(0.01).fit(blobs(500, 2))
    assert capsys.readouterr().err == ""
    estimator(0.01, verbose=True).fit(blobs(500, 2))
    assert "done: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("least_rows", [0, 300])
def test_the_cases_on_the_grid_and_on_the_tree(monkeypatch, least_rows):
    monkeypatch.setattr(choose.grid_tuning, "LEAST_ROWS", least_rows)
    grids, on_grid = [], choose.cluster_on_grid
    monkeypatch.setattr(choose, "cluster_on_grid", lambda *given: grids.append(given) or on_grid(*given))
    for X, parameters, expected in CASES.values():
        assert_array_equal(DBSCAN(**parameters).fit_predict(X), expected)
    assert bool(grids) == (least_rows == 0)


def test_wide_sparse_rows_in_a_box():
    X = sparse.csr_matrix(([0.1, 9.9, 5], [70, 70, 70], [0, 1, 2, 3]), (3, 100))
    model = DBSCAN(0.3, min_samples=2, boxsize=10).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, -1]
    with pytest.raises(ValueError, match="over the limit"):
        model.fit(sparse.eye(20_000, format="csr"))
