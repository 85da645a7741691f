"""plot.clusters. Many of these look at the pixels that were drawn."""

import io
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib import dates, pyplot
from matplotlib.text import Text
from sklearn.metrics import adjusted_rand_score

from gridclust import DBSCAN, ClusterStream, plot
from gridclust.plot import _artists
from gridclust.plot._colours import GREY


def to_bytes(colour):
    return np.round(np.array(colour[:3]) * 255)


def colour_of(label):
    return to_bytes(pyplot.get_cmap("tab20")(2 * label))


def look(ax, x, y, reach=15):
    """The pixels round a place."""
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3]
    column, line = ax.transData.transform([x, y]).astype(int)
    return pixels[line - reach : line + reach + 1, column - reach : column + reach + 1].copy()


def count(pixels, colour):
    return (pixels == colour).all(axis=2).sum()


@pytest.mark.parametrize("n", [1000, 100_000])
def test_a_map_keeps_its_proportions_and_greys_the_noise(n, ax):
    X = np.random.default_rng(0).uniform([59.5, 179], [60.5, 181], (n, 2))
    labels = np.where(X[:, 1] > 180, 4, -1)
    X[:, 1] -= 360 * (X[:, 1] > 180)
    X[0] = 0
    assert plot.clusters(X, labels, "geographic", ax) is ax
    assert ax.get_aspect() == pytest.approx(2, rel=0.01)
    assert np.ptp(ax.get_xlim()) < 2.3
    assert ax.texts[0].get_text() == "1 far point not shown"
    assert (look(ax, 179.5, 60.3) == to_bytes(GREY)).all(axis=2).any()
    assert (look(ax, 180.5, 60.3) == colour_of(4)).all(axis=2).any()
    assert not (look(ax, 179.5, 60.3) == colour_of(4)).all(axis=2).any()


@pytest.mark.parametrize("metric", ["euclidean", "geographic"])
def test_an_empty_snapshot_gives_empty_axes(metric, ax):
    snapshot = ClusterStream(metric=metric).snapshot()
    for X in (snapshot[["x", "y"]] if metric == "euclidean" else snapshot, np.empty((0, 2)), []):
        assert plot.clusters(X, snapshot["label"], metric, ax) is ax
    assert not ax.has_data()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_many_columns_are_drawn_as_a_labelled_projection(metric, ax):
    X, labels = np.random.default_rng(0).normal(0, 0.1, (600, 384)), np.repeat([0, 1, 2], 200)
    X[np.arange(600), 100 + labels] += 5
    plot.clusters(X, labels, metric, ax)
    assert ax.get_xlabel().startswith("principal component 1 of 384 columns (")
    assert ax.get_ylabel().startswith("principal component 2")
    drawn = np.asarray(ax.collections[0].get_offsets())
    assert adjusted_rand_score(labels, DBSCAN(np.ptp(drawn) / 10).fit_predict(drawn)) == 1


@pytest.mark.parametrize("n_rows", [1, 5])
def test_one_spot_in_many_columns_is_drawn(n_rows, ax):
    plot.clusters(np.ones((n_rows, 9)), np.zeros(n_rows), ax=ax)
    assert ax.collections[0].get_offsets().shape == (n_rows, 2)


def test_axes_are_titled_by_their_columns_as_plain_text(ax):
    plot.clusters(pd.DataFrame({"$ in_$": [0, 1], "b": [0, 1], "c": [0, 1]}), [0, 0], ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$ in_$", "b")


@pytest.mark.parametrize(("width", "is_image"), [(0.8, True), (0.01, False)])
@pytest.mark.parametrize("is_inverted", [False, True])
def test_zooming_redraws_sharply(width, is_image, is_inverted, ax):
    """A square of points, and a pile so far away that the square is a few pixels wide at first."""
    X = np.random.default_rng(0).random((400_000, 2))
    labels = (X.sum(axis=1) > 1).astype(int)
    X[:20_000], labels[:20_000] = 100, -1
    plot.clusters(X, labels, ax=ax).figure.canvas.draw()
    limits = (0.5 - width / 2, 0.5 + width / 2)[:: -1 if is_inverted else 1]
    ax.set(xlim=limits, ylim=limits)
    pixels = look(ax, 0.5, 0.5, 150)[:: -1 if is_inverted else 1, :: -1 if is_inverted else 1]
    assert (len(ax.collections[0].get_offsets()) == 0) == is_image
    blur = 2 if is_image else 9
    for label, side in enumerate([-1, 1]):
        lines, columns = np.nonzero((pixels == colour_of(label)).all(axis=2))
        assert len(lines) > 100
        assert (side * (lines + columns - 300)).min() >= -blur


def test_a_large_plot_follows_a_logarithmic_axis(ax):
    X = 10 ** np.random.default_rng(0).uniform(0, 2, (200_000, 2))
    plot.clusters(X, (X[:, 0] > 10).astype(int), ax=ax).set(aspect="auto", xscale="log", xlim=(1, 100))
    assert [count(look(ax, x, 5, 5), colour_of(1)) > 0 for x in (8, 12)] == [False, True]


@pytest.mark.parametrize("n", [50_000, 200_000])
def test_a_small_hot_spot_stays_visible_until_it_needs_no_dot(n, ax):
    X, labels = np.random.default_rng(0).random((n, 2)), np.full(n, -1)
    X[:30], labels[:30] = 0.5 + X[:30] * 1e-5, 3
    plot.clusters(X, labels, ax=ax)
    assert count(look(ax, 0.5, 0.5), colour_of(3)) > 30
    ax.set(xlim=(0.49998, 0.50003), ylim=(0.49998, 0.50003))
    ax.figure.canvas.draw()
    assert len(ax.collections[1].get_offsets()) == 0


@pytest.mark.parametrize("n", [30_000, 300_000])
def test_a_small_cluster_lies_on_a_large_one(n, ax):
    X = np.random.default_rng(0).random((n, 2))
    labels = ((np.abs(X - 0.5) < 0.1).all(axis=1) & (np.arange(n) < n / 2)).astype(int)
    pixels = look(plot.clusters(X, labels, ax=ax), 0.5, 0.5)
    assert count(pixels, colour_of(1)) > 1.5 * count(pixels, colour_of(0))


def test_the_largest_clusters_in_view_are_labelled_clear_of_each_other(ax):
    labels = np.repeat([7, 8, 9, 10, 11], [1200, 40, 30, 20, 10])
    X = np.array([[0, 0], [5, 5], [5.01, 5], [5, 5.01], [10, 10]])[labels - 7]
    plot.clusters(X, labels, ax=ax, annotate=3).figure.canvas.draw()
    assert [note.get_text() for note in ax.artists[0].notes] == ["7 (1,200)", "8 (40)", "9 (30)"]
    ax.set(xlim=(4, 11), ylim=(4, 11))
    ax.figure.canvas.draw()
    assert [note.get_text() for note in ax.artists[0].notes] == ["8 (40)", "9 (30)", "10 (20)"]
    boxes = [Text.get_window_extent(note) for note in ax.artists[0].notes]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(("metric", "shift"), [("euclidean", 0), ("geographic", 0), ("geographic", 179.5)])
def test_outlines_enclose_the_points_as_they_are_drawn(metric, shift, ax):
    X = pd.DataFrame(np.random.default_rng(0).random((500, 2)) + [40, shift], columns=["lat", "lon"])
    plot.clusters(X, np.zeros(500), metric, ax, outlines=True)
    enclosed = shapely.union_all([shapely.Polygon(ring) for ring in ax.collections[2].get_segments()])
    assert shapely.intersects_xy(enclosed, np.asarray(ax.collections[0].get_offsets())).all()
    assert np.ptp(ax.get_xlim()) < 1.2
    assert not any(ring[:, 0].max() == 180 for ring in ax.collections[2].get_segments())


def test_clusters_on_one_spot_come_apart_in_time_and_by_group(ax):
    X, labels = np.random.default_rng(0).random((200, 2)), np.repeat([0, 18], 100)  # which share a colour by default
    time = pd.Series(pd.date_range("2027", periods=200, freq="h", tz="Asia/Tokyo"))
    assert plot.clusters(X, labels, ax=ax, time=time, groups=np.repeat(["z $_$", "a"], 100)) is ax
    ax.figure.canvas.draw()
    _, in_time, by_group = ax.figure.axes
    assert in_time.get_xlabel() == "time (Asia/Tokyo)"
    assert [tick.get_text() for tick in by_group.get_xticklabels() if tick.get_text()] == ["a", r"z \$_\$"]
    assert np.asarray(in_time.collections[0].get_offsets())[:, 0] == pytest.approx(dates.date2num(time), abs=1e-6)
    assert np.round(by_group.collections[0].get_offsets()[:, 0]).tolist() == [1] * 100 + [0] * 100
    assert len(np.unique(ax.collections[0].get_facecolor(), axis=0)) == 2
    assert by_group.bbox.intervaly == pytest.approx(ax.bbox.intervaly)
    ax.set_xlim(0, 0.5)
    ax.figure.canvas.draw()
    assert len(in_time.collections[0].get_offsets()) == (X[:, 0] <= 0.5).sum()


@pytest.mark.parametrize("labels", [[-1, -1], [0, 0]])
@pytest.mark.parametrize("time", [[1, 1], np.array([1, 2], "m8[h]"), np.array([1, 2], "M8[D]")])
def test_panels_of_one_spot(labels, time, ax):
    plot.clusters([[1, 1], [1, 1]], labels, ax=ax, time=time, groups=time, outlines=True, annotate=2)
    assert [len(axes.collections[0].get_offsets()) for axes in ax.figure.axes] == [2, 2, 2]


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_pickled_figure_is_saved_in_any_format(kind, ax, monkeypatch):
    monkeypatch.setattr(_artists, "MOST_MARKERS", 10)
    X = np.random.default_rng(0).random((6000, 2))
    plot.clusters(X, X[:, 0] // 0.3, "geographic", ax, groups=X[:, 0] // 0.3, annotate=2, outlines=True)
    copy, file = pickle.loads(pickle.dumps(ax.figure)), io.BytesIO()
    copy.savefig(file, format=kind, dpi=200, bbox_inches="tight")
    pyplot.close(copy)
    assert {"png": b"IDAT", "pdf": b"/Subtype /Image", "svg": b"<image"}[kind] in file.getvalue()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"annotate": -1}, "'annotate'"), ({"outlines": [1]}, "True or False"), ({"time": [1, 2]}, "2 values for 1 rows")],
)
def test_bad_options_draw_nothing(keywords, message, ax):
    with pytest.raises(ValueError, match=message):
        plot.clusters([[0, 0]], [0], ax=ax, **keywords)
    assert not ax.has_data() and len(ax.figure.axes) == 1


@pytest.mark.parametrize(
    ("X", "metric"),
    [([[30.15, -97.865], [30.48, -97.64]], "geographic"), ([[1_513_450, 5_402_650], [1_513_870, 5_403_283]], "l2")],
)
def test_the_ticks_of_a_narrow_plot_are_written_in_full_and_apart(X, metric, ax):
    plot.clusters(X, [0, 1], metric, ax).figure.canvas.draw()
    left, right = ax.get_xlim()
    boxes = [text.get_window_extent() for text in ax.get_xticklabels() if left <= text.get_position()[0] <= right]
    assert len(boxes) >= 2 and not any(one.padded(5).overlaps(other) for one, other in combinations(boxes, 2))
    assert ax.xaxis.get_offset_text().get_text() == ""


def test_3d_axes_are_refused(ax):
    with pytest.raises(ValueError, match="2-D axes"):
        plot.clusters([[0, 0, 0]], [0], ax=ax.figure.add_subplot(projection="3d"))
