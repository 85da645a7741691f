"""Summaries, outlines and plots of clusters in a periodic box."""

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import cKDTree

import oracle
from gridclust import outlines, plot, summarize, to_geodataframe


def scatter_clusters(rng, dim, boxsize):
    """Clusters narrower than half the box, many of them across a face, in one piece and with whole periods added."""
    labels = rng.integers(-1, 12, 600)
    centres = rng.choice([0, 0.02, 0.5, 0.99], (13, dim)) * 10
    whole = centres[labels] + rng.uniform(-1, 1, (600, dim)) * rng.choice([0, 0.1, 2], (13, 1))[labels]
    return whole, whole + rng.integers(-2, 3, whole.shape) * np.array(boxsize), labels


@pytest.mark.parametrize("seed", oracle.seeds(4))
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize(("dim", "boxsize"), [(1, 10), (2, [0, 10]), (3, 10)])
def test_a_summary_is_that_of_the_cluster_in_one_piece(seed, metric, dim, boxsize):
    rng = np.random.default_rng(seed)
    whole, X, labels = scatter_clusters(rng, dim, boxsize)
    weights = rng.random(len(X)) if seed % 2 else None
    ours = summarize(X, labels, metric, boxsize=boxsize, sample_weight=weights)
    expected = summarize(whole, labels, metric, sample_weight=weights)
    assert ours["radius"] == pytest.approx(expected["radius"], abs=1e-9)
    assert whole[ours["medoid_row"]] == pytest.approx(whole[expected["medoid_row"]])
    for axis, period in zip("xyz", np.broadcast_to(boxsize, dim), strict=False):
        for name in (f"center_{axis}", f"min_{axis}", f"max_{axis}"):
            errors = ours[name] - expected[name]
            assert ((errors + 5) % 10 - 5 if period else errors) == pytest.approx(0, abs=1e-9)
            assert not period or ((ours[name] >= 0) & (ours[name] < period)).all()


def test_bounds_across_a_face():
    (row,) = summarize([[9.5], [0.25], [-1]], [0, 0, 0], boxsize=10)
    assert row[["min_x", "max_x", "medoid_row"]].tolist() == (9, 0.25, 0)
    assert row[["center_x", "radius"]].tolist() == pytest.approx((10 - 1.25 / 3, 2 / 3))


def check_outline(shape, members, boxsize):
    """It is valid, covers its members, and keeps the documented distance from them."""
    assert shape.is_valid and shape.geom_type in ("Polygon", "MultiPolygon")
    assert shapely.intersects_xy(shape, members).all()
    tree = cKDTree(members, boxsize=boxsize)
    step = minimum_spanning_tree(tree.sparse_distance_matrix(tree, np.inf).toarray()).max()
    probes = np.random.default_rng(0).random((20_000, 2)) * 10
    probes = probes[shapely.contains_xy(shape, probes)]
    assert tree.query(probes)[0].max(initial=0) <= max(step, 10 * 2**0.5 / 50)


@pytest.mark.parametrize("seed", oracle.seeds(6))
def test_a_cluster_across_a_face_is_outlined_in_its_pieces(seed):
    whole, X, labels = scatter_clusters(np.random.default_rng(seed), 2, 10)
    shapes, in_one_piece = outlines(X, labels, boxsize=10), outlines(whole, labels)
    assert shapely.area(shapes) == pytest.approx(shapely.area(in_one_piece), rel=0.1, abs=1e-9)
    assert shapely.get_num_geometries(shapes).max() > 1
    for label, shape in enumerate(shapes):
        check_outline(shape, X[labels == label] % 10, 10)
    assert to_geodataframe(X, labels, boxsize=10).geometry.tolist() == shapes.tolist()


@pytest.mark.parametrize(("turns", "slope"), [(1, 0), (1, 1), (0.8, 0.3), (2.5, 0.37), (3, 1 / 3)])
def test_a_cluster_round_the_box_is_not_bridged(turns, slope):
    rng = np.random.default_rng(0)
    along = 3 + np.linspace(0, 10 * turns, 900)
    X = (np.column_stack([along, slope * along]) + rng.uniform(-0.1, 0.1, (900, 2))) % 10
    (shape,) = outlines(X, np.zeros(900), boxsize=10)
    check_outline(shape, X, 10)
    assert shapely.intersects_xy(shape, np.column_stack([along, slope * along]) % 10).mean() > 0.95


@pytest.mark.parametrize("concavity", [0, 0.7, 1])
def test_outlines_of_columns_y_and_x(concavity):
    X = pd.DataFrame({"y": [1, 2, 1, 2, 0], "x": [99, 99, 1, 1, 0]})
    (shape,) = outlines(X, [0] * 5, boxsize=[10, 100], concavity=concavity)
    assert shapely.intersects_xy(shape, X["x"], X["y"]).all() and shape.area < 5


def test_the_plot_shows_the_pieces_and_a_hot_spot_on_a_corner():
    X, labels = np.random.default_rng(0).normal(0, 1e-4, (100, 3)), np.zeros(100)
    ax = plot.clusters(X, labels, ax=Figure().subplots(), boxsize=10, outlines=True, time=np.zeros(100))
    ax.figure.draw_without_rendering()
    points, dots, rings = ax.collections
    assert np.asarray(points.get_offsets()) == pytest.approx(X[:, :2] % 10)
    assert len(dots.get_offsets()) == 1
    assert len(rings.get_segments()) >= 4 and max(map(np.max, (np.ptp(ring, 0) for ring in rings.get_segments()))) < 0.1


@pytest.mark.parametrize("function", [summarize, outlines, to_geodataframe, plot.clusters])
@pytest.mark.parametrize(
    ("metric", "boxsize", "message"),
    [("euclidean", [1, 2, 3], "3 lengths"), ("euclidean", -1, "'boxsize'"), ("geographic", 1, "Minkowski")],
)
def test_a_bad_box(function, metric, boxsize, message):
    with pytest.raises(ValueError, match=message):
        function([[0, 0]], [0], metric, boxsize=boxsize)


@pytest.mark.parametrize("labels", [[], [-1]])
def test_no_clusters_in_a_box(labels):
    assert len(to_geodataframe(np.ones((len(labels), 2)), labels, boxsize=1)) == 0
