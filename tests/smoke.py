"""Checks an installed gridclust that has only its required dependencies. Run it as a script."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn import cluster

import gridclust

folder = Path(gridclust.__file__).parent
assert "site-packages" in folder.parts and find_spec("_core") is None
assert (folder / "py.typed").exists() and (folder / "_core" / "grid" / "sorting.pyi").exists()
for n_columns, eps in ((2, 0.005), (5, 0.1), (20, 1.0)):
    X = np.random.default_rng(0).random((40_000 if n_columns < 20 else 1500, n_columns))
    assert np.array_equal(gridclust.DBSCAN(eps, n_jobs=2).fit_predict(X), cluster.DBSCAN(eps).fit_predict(X))
crowd = np.zeros((5, 2))
assert gridclust.ClusterStream(50, metric="geographic").update(crowd)[0].size == 5
assert gridclust.summarize(crowd, gridclust.TemplateDBSCAN().fit_predict(crowd))["size"].tolist() == [5]
