"""outlines, and to_geojson and to_geodataframe on top of it."""

import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay, cKDTree
from scipy.spatial.distance import pdist, squareform

import oracle
from gridclust import DBSCAN, outlines, summarize, to_geodataframe, to_geojson

WORLD = shapely.box(-180, -90, 180, 90)
KINDS = ["ring", "arc", "spiral", "roads", "line", "axis", "pile", "piles", "normal", "square", "lattice", "few"]


def on_circle(angles):
    return np.column_stack([np.cos(angles), np.sin(angles)])


def make(kind, rng, n=None):
    """Points of one kind, within about 1 of the origin."""
    n = n or int(rng.choice([8, 40, 300, 1200]))
    along = rng.random(n) if rng.random() < 0.5 else np.arange(n) / n
    jitter = rng.normal(0, rng.choice([0, 0.002, 0.02]), (n, 2))
    if kind in ("ring", "arc"):
        return on_circle(along * np.pi * (2 if kind == "ring" else 1.5)) + jitter
    if kind == "spiral":
        return on_circle(along * 20) * along[:, None] + jitter
    if kind == "roads":
        ends = rng.uniform(-0.7, 0.7, (6, 2, 2))[rng.integers(0, 6, n)]
        return ends[:, 0] + (ends[:, 1] - ends[:, 0]) * along[:, None] + jitter / 5
    return {
        "line": lambda: along[:, None] * on_circle(rng.uniform(0, 7, 1)),
        "axis": lambda: along[:, None] * rng.permutation([1, 0]),
        "pile": lambda: np.zeros((n, 2)),
        "piles": lambda: rng.uniform(-0.7, 0.7, (4, 2))[rng.integers(0, 4, n)],
        "normal": lambda: rng.normal(0, 0.25, (n, 2)),
        "square": lambda: rng.uniform(-0.7, 0.7, (n, 2)),
        "lattice": lambda: rng.integers(-10, 11, (n, 2)) / 16,
        "few": lambda: rng.uniform(-0.7, 0.7, (rng.integers(1, 6), 2)),
    }[kind]()


def around(points, lat, lon):
    """Latitudes and longitudes at these offsets, in radians east and north, from a place."""
    up, north = oracle.unit_vectors([[lat, lon], [lat + 90, lon]])
    angles = np.linalg.norm(points, axis=1, keepdims=True)
    x, y, z = (np.cos(angles) * up + np.sinc(angles / np.pi) * points @ [np.cross(north, up), north]).T
    return np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T


def to_arc(chord):
    return 2 * np.arcsin(min(chord / 2, 1))


def allowed_distance(points, on_sphere):
    """1/50 of the width or the longest step, from all pairs."""
    distances = pdist(np.unique(points, axis=0))
    if len(distances) == 0:
        return 0
    step = minimum_spanning_tree(squareform(distances / distances.min())).max() * distances.min()
    if on_sphere:
        return max(to_arc(distances.max()) / 50, to_arc(step))
    return max(np.ptp(points, axis=0).max() / 50, step)


def longest_step_of_many(X):
    points = np.unique(X, axis=0)
    if len(points) < 10:
        return allowed_distance(points, on_sphere=False)
    jittered = points + np.random.default_rng(0).normal(0, 1e-5, points.shape)  # a line has no triangles
    starts, others = Delaunay(jittered).vertex_neighbor_vertices
    lengths = np.linalg.norm(points.repeat(np.diff(starts), axis=0) - points[others], axis=1)
    return minimum_spanning_tree(sparse.csr_matrix((lengths, others, starts), (len(points),) * 2)).max()


def furthest_from(points, outline, on_sphere):
    """From the nearest member, among many points of the outline's boundary and interior."""
    samples = []
    for part in shapely.get_parts(outline):
        west, south, east, north = part.bounds
        grid = np.random.default_rng(0).uniform([west, south], [east, north], (20_000 if part == outline else 2000, 2))
        samples += [grid[shapely.contains_xy(part, *grid.T)]]
        samples += [shapely.get_coordinates(shapely.segmentize(part, part.length / 2000))]
    samples = np.vstack(samples)
    furthest = cKDTree(points).query(oracle.unit_vectors(samples[:, ::-1]) if on_sphere else samples)[0].max()
    return to_arc(furthest) if on_sphere else furthest


def check_cover(outline, X, on_sphere=False):
    assert outline.geom_type in ("Polygon", "MultiPolygon") and outline.area > 0
    assert outline.is_valid, shapely.is_valid_reason(outline)
    if on_sphere:
        assert WORLD.covers(outline)
        for part in shapely.get_parts(outline):
            assert part.exterior.is_ccw and not any(hole.is_ccw for hole in part.interiors)
        assert shapely.intersects_xy(outline, X[:, 1], X[:, 0]).all()
        X = X[(np.abs(X) < [90, 180]).all(axis=1), ::-1]
    assert shapely.contains_xy(outline, *X.T).all()


def check_distance(outline, X, on_sphere=False):
    points = oracle.unit_vectors(X) if on_sphere else X
    least = 0.003 / oracle.EARTH_RADIUS if on_sphere else 2e-12 * (np.abs(X).max() or 1)  # a pile has an area too
    assert furthest_from(points, outline, on_sphere) <= max(allowed_distance(points, on_sphere), 4 * least)


def in_one_call(clusters, rng, **options):
    """Shuffled together with noise, under labels with gaps."""
    X = np.vstack([*clusters, np.zeros((3, 2))])
    labels = np.repeat([*range(1, 2 * len(clusters), 2), -1], [*map(len, clusters), 3])
    order = rng.permutation(len(X))
    return zip(outlines(X[order], labels[order], **options), clusters, strict=True)


@pytest.mark.parametrize("seed", oracle.seeds(4))
def test_on_the_plane(seed):
    rng = np.random.default_rng(seed)
    clusters = [(make(kind, rng) + rng.choice([0, 3, -1e7])) * rng.choice([1, 1e-9, 1e12]) for kind in KINDS]
    for outline, X in in_one_call(clusters, rng):
        check_cover(outline, X)
        check_distance(outline, X)
        assert outline.geom_type == "Polygon"
    for concavity in (0, rng.random(), 1):
        for outline, X in in_one_call(clusters, rng, concavity=concavity):
            check_cover(outline, X)


@pytest.mark.parametrize("seed", oracle.seeds(2))
@pytest.mark.parametrize("place", [(0, 0), (48, 11), (-17, 180), (70, -179.99), (90, 0), (-90, 30), (89.9, 100)])
def test_on_the_sphere(place, seed):
    rng = np.random.default_rng([seed, int(place[0] + 90)])
    clusters = [around(make(kind, rng) * rng.choice([1e-6, 1e-4, 0.003, 0.1, 0.8, 1.7]), *place) for kind in KINDS]
    for outline, X in in_one_call(clusters, rng, metric="geographic"):
        check_cover(outline, X, on_sphere=True)
        check_distance(outline, X, on_sphere=True)
    for concavity in (0, rng.random(), 1):
        for outline, X in in_one_call(clusters, rng, metric="geographic", concavity=concavity):
            check_cover(outline, X, on_sphere=True)


@pytest.mark.parametrize("seed", oracle.seeds(1))
@pytest.mark.parametrize("kind", KINDS)
def test_large_clusters(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X = make(kind, rng, int(rng.choice([5000, 30_000])))
    for concavity in (0.3, 0.7, 1):
        check_cover(outlines(X, np.zeros(len(X)), concavity=concavity)[0], X)
    allowed = max(np.ptp(X, axis=0).max() / 50, longest_step_of_many(X), 1e-11)
    assert furthest_from(X, outlines(X, np.zeros(len(X)))[0], on_sphere=False) <= allowed


@pytest.mark.parametrize("seed", oracle.seeds(2))
@pytest.mark.parametrize("kind", ["globe", "belt", "meridians", "antipodes"])
def test_clusters_round_the_world(kind, seed):
    rng = np.random.default_rng(seed)
    X = {
        "globe": np.column_stack([np.degrees(np.arcsin(rng.uniform(-1, 1, 900))), rng.uniform(-180, 180, 900)]),
        "belt": rng.uniform([-1, -180], [1, 180], (900, 2)),
        "meridians": np.column_stack([rng.uniform(-90, 90, 900), rng.choice([0, 180], 900)]),
        "antipodes": np.array([[90.0, 0], [-90, 0]]),
    }[kind]
    (outline,) = outlines(X, np.zeros(len(X)), "geographic")
    check_cover(outline, X, on_sphere=True)
    check_distance(outline, X, on_sphere=True)
    if kind == "belt":
        assert outline.geom_type == "Polygon" and outline.bounds[::2] == (-180, 180)


@pytest.mark.parametrize("lon", [0, 90, 180])
def test_a_cluster_that_holds_both_poles(lon):
    points = np.random.default_rng(0).uniform(-1.7, 1.7, (20_000, 2))
    X = around(points[np.linalg.norm(points, axis=1) < 1.7], 0, lon)
    (outline,) = outlines(X, np.zeros(len(X)), "geographic")
    check_cover(outline, X, on_sphere=True)
    assert shapely.intersects_xy(outline, [5, 5, lon - 180], [90, -90, 0]).tolist() == [True, True, False]


@pytest.mark.parametrize("pole", [90, -90])
def test_a_disc_on_a_pole_is_a_cap_and_a_ring_round_it_is_not(pole):
    rng = np.random.default_rng(0)
    disc = np.vstack([around(make("square", rng, 2000) * 0.01, pole, 0), [pole, 77]])
    ring = around(on_circle(np.arange(300) / 300 * 2 * np.pi) * 0.01, pole, 0)
    (cap, _), (band, _) = in_one_call([disc, ring], rng, metric="geographic")
    assert cap.covers(shapely.LineString([(-180, pole), (180, pole)]))
    assert band.bounds[::2] == (-180, 180) and band.distance(shapely.Point(0, pole)) > 0.5


@pytest.mark.parametrize("metric", ["euclidean", "geographic"])
@pytest.mark.parametrize(("turn", "n_holes"), [(0.75, 0), (1, 1)])
def test_a_ring_is_clear_of_the_cluster_at_its_centre(turn, n_holes, metric):
    centre = np.random.default_rng(0).normal(0, 10, (20, 2))
    X = np.vstack([on_circle(np.arange(300) / 300 * 2 * np.pi * turn) * 1000, centre])
    X = around(X / oracle.EARTH_RADIUS, 48, 11) if metric == "geographic" else X
    ring, middle = outlines(X, DBSCAN(60, min_samples=4, metric=metric).fit_predict(X), metric)
    assert ring.disjoint(middle) and len(ring.interiors) == n_holes


def test_concavity_runs_from_the_convex_hull_to_the_tightest_outline():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    shapes = [outlines(X, np.zeros(len(X)), concavity=concavity)[0] for concavity in (0, 0.6, 0.7, 1)]
    for shape in shapes:
        check_cover(shape, X)
    assert shapes[0].equals(shapes[0].convex_hull)
    assert shapes[0].area == pytest.approx(shapely.MultiPoint(X).convex_hull.area, rel=0.02)
    assert (np.diff(shapely.area(shapes)) < 0).all()


def test_a_wide_network_leaves_out_a_small_cluster_between_its_roads():
    along = np.linspace(0, 30_000, 60_000)
    roads = [np.column_stack([along, np.full_like(along, y)]) for y in (0, 200)]
    X = np.vstack([*roads, [[0, y] for y in range(0, 200, 10)], [[15_000, 100]] * 5])
    network, stop = outlines(X, DBSCAN(20).fit_predict(X))
    check_cover(network, X[:-5])
    assert network.disjoint(stop)


def test_the_order_of_the_rows_changes_nothing():
    rng = np.random.default_rng(0)
    X = make("roads", rng, 3000)
    first, second = (outlines(rows, np.zeros(len(X)))[0] for rows in (X, rng.permutation(X)))
    assert first.symmetric_difference(second).area < 0.01 * first.area


def test_radians_and_longitudes_past_180_give_the_same_degrees():
    X = around(make("arc", np.random.default_rng(0), 300) * 0.01, 20, -100)
    (expected,) = outlines(X, np.zeros(300), "geographic")
    for given, metric in ((np.radians(X), "haversine"), (X + np.array([0, 360]), "geographic")):
        assert outlines(given, np.zeros(300), metric)[0].hausdorff_distance(expected) < 1e-9


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, 0, 0, 0]], {}, "2 or 3 columns"),
        ([[0, 1e300]], {}, "up to 1e"),
        ([[0, 0]], {"concavity": 1.5}, "concavity"),
        ([[0, 0]], {"concavity": float("nan")}, "concavity"),
        ([[0, 0]], {"concavity": "tight"}, "concavity"),
        ([[0]], {"metric": "precomputed"}, "coordinates"),
    ],
)
@pytest.mark.parametrize("function", [outlines, to_geodataframe])
def test_bad_input(function, X, options, message):
    with pytest.raises(ValueError, match=message):
        function(X, [0], **options)


@pytest.mark.parametrize("metric", ["euclidean", "geographic"])
def test_no_clusters(metric):
    assert len(outlines([[0, 0]], [-1], metric)) == len(to_geodataframe([[0, 0]], [-1], metric)) == 0
    points = geopandas.GeoSeries.from_xy([0], [0], crs=3857)
    assert to_geodataframe(points, [-1], metric).crs == 3857


def test_geojson_holds_the_outlines_and_the_summary():
    rng = np.random.default_rng(0)
    X = np.vstack([around(make("ring", rng, 300) * 0.01, *place) for place in [(10, 10), (-17, 180), (90, 0)]])
    labels, ids = np.repeat([7, 2, 4], 300), rng.integers(0, 50, 900)
    features = json.loads(json.dumps(to_geojson(X, labels, ids=ids), allow_nan=False))["features"]
    assert [feature["id"] for feature in features] == [2, 4, 7]
    summary = pd.DataFrame(summarize(X, labels, "geographic", ids))
    assert [feature["properties"] for feature in features] == summary.to_dict("records")
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapes == outlines(X, labels, "geographic").tolist()
    assert shapes[0].geom_type == "MultiPolygon"
    assert to_geojson(X[:300], labels[:300])["features"][0]["geometry"] == features[2]["geometry"]


@pytest.mark.parametrize(
    ("crs", "place", "metric"),
    [
        (4326, (69, 19), "geographic"),
        (32634, (69, 19), "geographic"),
        (32634, (69, 19), "euclidean"),
        (3857, (-17, 180), "geographic"),
        (3832, (-17, 180), "geographic"),  # a Mercator whose seam is elsewhere
        (3031, (-90, 0), "geographic"),
        (2263, (40.7, -74), "haversine"),  # in feet
    ],
)
def test_a_geodataframe_is_in_the_crs_of_its_points(crs, place, metric):
    rng = np.random.default_rng(0)
    clusters = [make("ring", rng, 300) * 0.02, make("few", rng) * 0.05, make("lattice", rng, 900) * 1e-4]
    X = around(np.vstack([*clusters, [0, 0]]), *place)
    labels = np.repeat([0, 1, 2, 2], [*map(len, clusters), 1])
    points = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(X[:, 1], X[:, 0], crs=4326)).to_crs(crs)
    found = to_geodataframe(points, labels, metric)
    assert found.crs == crs and found.is_valid.all()
    assert shapely.covers(found.geometry.array[labels], points.geometry.array).all()
    assert not found.geometry[0].intersects(found.geometry[2])
    pd.testing.assert_frame_equal(found.drop(columns="geometry"), pd.DataFrame(summarize(points, labels, metric)))


def test_a_geodataframe_from_plain_rows():
    assert to_geodataframe([[1, 2]], [0]).crs is None
    found = to_geodataframe(pd.DataFrame({"lon": [2, 2], "lat": [1, 1]}), [0, 0], "geographic", ids=["a", "b"])
    assert found.crs == 4326 and found.contains(shapely.Point(2, 1)).all() and found["objects"].tolist() == [2]


@pytest.mark.parametrize(("name", "eps", "min_samples"), [("ais_ny_harbor", 100, 10), ("bus_austin", 50, 30)])
def test_real_clusters(name, eps, min_samples, real):
    X = real.real(name, ["lat", "lon"])
    labels = DBSCAN(eps, min_samples=min_samples, metric="geographic").fit_predict(X)
    shapes = outlines(X, labels, "geographic")
    for label, outline in enumerate(shapes):
        check_cover(outline, X[labels == label], on_sphere=True)
    for label in np.argsort(shapely.area(shapes))[-3:]:
        members = X[labels == label]
        width = np.ptp(np.radians(members), axis=0) * [1, np.cos(np.radians(members[0, 0]))]
        allowed = max(width.max() / 50, eps / oracle.EARTH_RADIUS)
        assert furthest_from(oracle.unit_vectors(members), shapes[label], on_sphere=True) <= allowed


@pytest.mark.parametrize(("x", "y"), [("x", "y"), ("X", "Y"), ("stop_lon", "stop_lat")])
def test_planar_outlines_follow_the_names_of_the_columns(x, y):
    table = pd.DataFrame({y: [10, 11, 12], x: [50, 52, 50]})
    for X in (table, table[[x, y]]):
        assert shapely.contains_xy(outlines(X, [0, 0, 0])[0], table[x], table[y]).all()
        assert to_geodataframe(X, [0, 0, 0]).total_bounds == pytest.approx([50, 10, 52, 12], abs=0.1)


@pytest.mark.parametrize(("boxsize", "flat_box"), [(None, None), ([0.5, 0, 2], [0.5, 0]), ([0, 0, 2], None)])
def test_clusters_in_space_get_their_footprints(boxsize, flat_box):
    X, labels = np.random.default_rng(0).random((200, 3)), np.arange(200) % 3 - 1
    assert outlines(X, labels, boxsize=boxsize).tolist() == outlines(X[:, :2], labels, boxsize=flat_box).tolist()


def test_a_geodataframe_of_points_with_heights_has_footprints_and_heights():
    X = np.random.default_rng(0).random((50, 3))
    frame = to_geodataframe(geopandas.GeoSeries.from_xy(*X.T, crs=32632), np.zeros(50))
    assert frame.geometry.tolist() == outlines(X[:, :2], np.zeros(50)).tolist()
    assert (frame["max_z"][0], frame.crs.to_epsg()) == (X[:, 2].max(), 32632)
