"""Each geometry answers for its metric, and no other code asks which metric it has."""

import ast
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_distances

import gridclust
from gridclust._base.threads import SERIAL
from gridclust._geometry.base import Geometry
from gridclust._geometry.metrics import METRICS, geometry_of

PACKAGE = Path(gridclust.__file__).parent
MAY_ASK = ("_geometry/", "_routes/grid/")  # the grid lays its cells out by Ball.on_sphere


def kinds_of(kind):
    return {name for child in kind.__subclasses__() for name in {child.__name__, *kinds_of(child)}}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None) or ""


def is_about_the_metric(node):
    if isinstance(node, (ast.Tuple, ast.List, ast.Set)):
        return any(map(is_about_the_metric, node.elts))
    if isinstance(node, ast.Subscript):
        return getattr(node.slice, "value", None) == "metric"
    if isinstance(node, ast.Constant):
        return node.value in METRICS
    return name_of(node) == "metric" or name_of(node) in kinds_of(Geometry)


def find_metric_tests(source):
    """The lines that compare a metric, look one up, test a geometry's class, or read `on_sphere`."""
    lines = set()
    for node in ast.walk(ast.parse(source)):
        asked = []
        if isinstance(node, ast.Compare):
            asked = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and name_of(node.func) in ("callable", "isinstance", "get"):
            asked = node.args
        elif isinstance(node, ast.Dict):
            asked = [key for key in node.keys if key is not None]
        elif isinstance(node, ast.Match):
            asked = [node.subject]
        if any(map(is_about_the_metric, asked)) or (isinstance(node, ast.Attribute) and node.attr == "on_sphere"):
            lines.add(node.lineno)
    return sorted(lines)


def test_only_geometries_ask_which_metric_it_is():
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    assert len(files) > 50
    found = [
        f"{name}:{line}"
        for name, path in files.items()
        if not name.startswith(MAY_ASK)
        for line in find_metric_tests(path.read_text(encoding="utf-8"))
    ]
    assert found == [], "Ask the geometry instead: add a method or an attribute to _geometry/base.py."


@pytest.mark.parametrize(
    "line",
    [
        'name == "cosine"',
        "self.metric in SOME",
        'options["metric"] != other',
        'name in ("l1", "l2")',
        "callable(geometry.metric)",
        "isinstance(geometry, Sphere)",
        "UNITS.get(metric)",
        '{"haversine": 1}',
        "ball.on_sphere",
    ],
)
def test_each_way_of_asking_is_found(line):
    assert find_metric_tests(f'fit(metric="cosine")\n{line}') == [2]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "sqeuclidean", "cosine", "haversine"])
def test_points_and_ball_stand_for_the_metric(metric):
    table, geometry = np.random.default_rng(0).uniform(-1.5, 1.5, (40, 2)), geometry_of(metric)
    expected, points = pairwise_distances(table, metric=metric), geometry.embed(table, 0.7, SERIAL)[0]
    reduced = np.linalg.norm(points[:, None] - points, geometry.p, axis=2) ** (2 if geometry.p == 2 else 1)
    assert geometry.to_distances(reduced.ravel()) == pytest.approx(expected.ravel(), abs=1e-7)
    assert ((reduced <= geometry.ball(0.7, 2).limit) == (expected <= 0.7)).all()


def test_geometries_are_the_same_if_metric_and_parameters_are():
    def weighted(w, p=2):
        return geometry_of("minkowski", p, {"w": np.array(w)})

    assert weighted([1, 2]).is_same(weighted([1, 2], None))
    assert not weighted([1, 2]).is_same(weighted([1, 3]))
    assert not weighted([1, 2]).is_same(weighted([1, 2], 3))
    assert not geometry_of("geographic").is_same(geometry_of("haversine"))


def test_the_sphere_refuses_wide_sparse_rows():
    with pytest.raises(ValueError, match="needs 2 columns"):
        gridclust.DBSCAN(metric="haversine").fit(sparse.eye(40, format="csr"))
