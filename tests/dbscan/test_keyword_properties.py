"""Every mix of time, groups, ids, a box and size limits gives the oracle's answer, under every family of metrics."""

import itertools
import pickle
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oracle
from gridclust import DBSCAN
from gridclust._dbscan import model as models
from scenes import FAMILIES, MINKOWSKI, MIXES, Scene

EVERY_MIX = [mix for size in range(1, 6) for mix in itertools.combinations(MIXES, size)]
CASES = [
    pytest.param(family, mix, id=f"{family}-{'+'.join(mix)}")
    for family in FAMILIES
    for mix in EVERY_MIX
    if "box" not in mix or family in MINKOWSKI
]
SEARCHES = {"seuclidean": "Scaled", "weighted": "Scaled", "mahalanobis": "Scaled", "bits": "Bit", "searched": "General"}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")


def draw(family, mix, seed, n_rows=None):
    return Scene(np.random.default_rng([seed, zlib.crc32(repr((family, mix)).encode())]), family, mix, n_rows)


def check(model, scene, n_fitted):
    fitted, predicted = scene.answer(n_fitted)
    oracle.assert_same(model, fitted)
    assert model.components_.shape[0] == len(fitted[1])
    for start, stop in ((n_fitted - 1, n_fitted), (0, n_fitted), (0, scene.n_rows)):
        X, keywords = scene.rows(start, stop, is_fit=False)
        assert_array_equal(model.predict(X, **keywords), predicted[start:stop])
    assert_array_equal(predicted[:n_fitted], fitted[0])


def fit(scene, **parameters):
    X, keywords = scene.rows(0, scene.n_fitted)
    return DBSCAN(**scene.parameters, **parameters).fit(X, **keywords)


@pytest.mark.parametrize(("family", "mix"), CASES)
def test_fit_and_predict(family, mix):
    for seed in oracle.seeds(3 if family in ("plane", "space", "sphere") else 1):
        scene = draw(family, mix, seed)
        check(fit(scene), scene, scene.n_fitted)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", oracle.seeds(3))
def test_on_threads(family, seed, threaded):
    mixes = [case.values[1] for case in CASES if case.values[0] == family]
    for place in np.random.default_rng(seed).choice(len(mixes), 2):
        scene = draw(family, mixes[place], 1000 + seed, n_rows=900)
        check(fit(scene, n_jobs=3), scene, scene.n_fitted)
    threaded.assert_shared()


@pytest.mark.parametrize(("family", "mix"), CASES[::5])
def test_batches_and_pickles(family, mix):
    for seed in oracle.seeds(1):
        scene = draw(family, mix, 2000 + seed, n_rows=120)
        model, stops = DBSCAN(**scene.parameters), [0, *np.unique(scene.rng.integers(2, 90, 3)), 100]
        for start, stop in itertools.pairwise(stops):
            X, keywords = scene.rows(start, stop)
            model.partial_fit(X, **keywords)
            if scene.rng.random() < 0.3:
                check(model, scene, stop)
            if scene.rng.random() < 0.5:
                model = pickle.loads(pickle.dumps(model))
        check(model, scene, 100)
        check(pickle.loads(pickle.dumps(model)), scene, 100)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_scenes_reach_their_search_and_each_keyword_matters(family, monkeypatch):
    chosen, choose_search = set(), models.choose_search
    monkeypatch.setattr(models, "choose_search", lambda *given: chosen.add(type(s := choose_search(*given))) or s)
    changes = {"time": "time_eps", "groups": None, "ids": None, "limits": "min_cluster_size", "box": "boxsize"}
    for name in MIXES if family in MINKOWSKI else set(MIXES) - {"box"}:
        for seed in range(20):
            scene = draw(family, (name,), seed, n_rows=60)
            labels = fit(scene).labels_
            scene.keywords.pop(name, None)
            scene.parameters.pop(changes[name], None)
            if not np.array_equal(fit(scene).labels_, labels):
                break
        else:
            pytest.fail(f"{name} changed no label")
    assert f"{SEARCHES.get(family, 'Kernel')}Search" in {search.__name__ for search in chosen}
