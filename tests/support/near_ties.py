"""Data whose result hangs on pairs that are just either side of eps.

The data is many small scenes, out of each other's reach. Each has an anchor, and one or more partners that lie
between one unit in the last place and 1e-3 of eps from the edge of the anchor's ball, or exactly on it. Companions make
up the weight of either end. They lie behind it, so they do not reach the other end:

    companions  anchor <-- about eps --> partner  companions

| Scene   | Weight at the anchor | At the partner  | The pair decides                                   |
| core    | min_samples - 1      | alone           | whether the anchor is core                         |
| spoiler | min_samples + 1      | alone, negative | the same, the other way round                      |
| border  | min_samples + 1      | alone           | whether the partner is a border point              |
| link    | min_samples + 1      | the same        | whether there are two clusters or one              |
| ring    | alone                | many, all round | with just enough inside, or one too few: core flag |
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np

import oracle
from gridclust._core.geometry.sphere import to_unit_vectors

SPACING = 6  # between scenes, in eps
RING_OUTSIDE = 3  # partners of a ring that are just outside


def _sites(n, dim, rng):
    """Places for scenes round the origin, in eps. The first is at the origin, within half of eps."""
    side = math.ceil(n ** (1 / dim))
    sites = np.indices([side] * dim).reshape(dim, -1).T - side // 2
    sites = sites[np.argsort(np.abs(sites).max(axis=1), kind="stable")[:n]]
    return sites * SPACING + rng.uniform(-0.5, 0.5, (n, dim))


@cache
def _tie_directions(dim, p):
    """Whole vectors of length exactly 30, such as (18, 24): with eps a multiple of 30, they give exact ties."""
    vectors = np.array(list(itertools.product(range(31), repeat=dim)), float)
    return vectors[np.abs(np.linalg.norm(vectors, p, axis=1) - 30) < 1e-9]


class Plane:
    """`offset` is in eps. `stretch` moves the scenes apart along the first axis."""

    def __init__(self, eps, dim=2, p=2, offset=0.0, stretch=1, dtype=np.float64):
        self.eps, self.dim, self.p, self.offset, self.stretch, self.dtype = eps, dim, p, offset, stretch, dtype
        self.radius = eps
        self.parameters = {"eps": eps, "metric": "minkowski", "p": p}

    def draw_anchors(self, n, rng):
        sites = _sites(n, self.dim, rng)
        sites[:, 0] *= self.stretch
        return (sites + self.offset * rng.uniform(0.5, 1, self.dim)) * self.eps

    def move(self, anchors, steps):
        """The rows at these steps, in eps, from the anchors."""
        return (anchors + steps * self.eps).astype(self.dtype)

    def embed(self, X):
        return X.astype(np.float64)


class Sphere:
    """The scenes are shared out among cities, each given by its latitude and longitude."""

    dim = p = 2

    def __init__(self, metres, cities, metric="geographic"):
        self.cities, self.in_degrees = np.array(cities, float), metric == "geographic"
        angle = metres / oracle.EARTH_RADIUS
        self.radius = 2 * math.sin(angle / 2)
        self.parameters = {"eps": metres if self.in_degrees else angle, "metric": metric}

    def draw_anchors(self, n, rng):
        city, place = np.arange(n) % len(self.cities), np.arange(n) // len(self.cities)
        return self._step(oracle.unit_vectors(self.cities)[city], _sites(place[-1] + 1, 2, rng)[place])

    def move(self, anchors, steps):
        x, y, z = self._step(anchors, steps).T
        radians = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        return np.degrees(radians) if self.in_degrees else radians

    def _step(self, vectors, steps):
        across = np.cross(vectors, [0.48, 0.6, 0.64])
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        moved = vectors + self.radius * (steps[:, :1] * across + steps[:, 1:] * np.cross(vectors, across))
        return moved / np.linalg.norm(moved, axis=1, keepdims=True)

    def embed(self, X):
        """The package's own unit vectors. NumPy's differ in the last place, which is enough to turn these pairs."""
        vectors = np.empty((len(X), 3))
        assert to_unit_vectors(np.ascontiguousarray(X), self.in_degrees, 91, vectors, 0, len(X))
        np.testing.assert_allclose(vectors, oracle.unit_vectors(X if self.in_degrees else np.degrees(X)), 0, 2e-15)
        return vectors


class Data(NamedTuple):
    X: np.ndarray
    weights: np.ndarray | None
    scenes: np.ndarray  # the scene of each row
    is_alone: np.ndarray  # for each row: is it a partner without companions?
    pairs: np.ndarray  # the rows of each anchor and partner


def are_near(space, A, B):
    """The oracle's test, row by row."""
    differences = space.embed(A) - space.embed(B)
    return oracle.neighbours(differences, np.zeros((1, differences.shape[1])), space.radius, space.p)[:, 0]


def _draw_directions(space, n, rng):
    directions, ties = rng.normal(size=(n, space.dim)), _tie_directions(space.dim, space.p)
    on_tie = rng.random(n) < 0.3
    directions[on_tie] = np.copysign(ties[rng.integers(0, len(ties), on_tie.sum())], directions[on_tie])
    return directions / np.linalg.norm(directions, space.p, axis=1, keepdims=True)


def _steps_to_edge(space, anchors, directions, inside, rng):
    """Bisection finds the last row inside and the first outside. Two in three then move a little further."""
    centres = space.move(anchors, 0 * directions)
    low, high = np.full(len(anchors), 0.9), np.full(len(anchors), 1.1)
    for _ in range(52):
        middle = (low + high) / 2
        near = are_near(space, centres, space.move(anchors, directions * middle[:, None]))
        low, high = np.where(near, middle, low), np.where(near, high, middle)
    exponents = [np.full(len(low), -np.inf), rng.uniform(-15, -5, len(low)), rng.uniform(-5, -3, len(low))]
    gaps = 10 ** np.choose(rng.integers(0, 3, len(low)), exponents)
    return directions * np.where(inside, low - gaps, high + gaps)[:, None]


def _plan(n_rows, min_samples, weighing, rng):
    """For each pair: its scene, its kind, whether it is inside, and the companions of its anchor and its partner."""
    kinds = ["core", "border", "link", "ring"] + ["spoiler"] * (weighing == "signed")
    plan = []
    for scene in itertools.count():
        kind = kinds[scene % len(kinds)]
        if kind == "ring":
            sides = [True] * (min_samples - rng.integers(1, 3)) + [False] * RING_OUTSIDE
            plan += [(scene, kind, side, 0, 0) for side in sides]
            n_rows -= 1 + len(sides)
        else:
            companions = min_samples - 2 * (kind == "core"), min_samples * (kind == "link")
            plan.append((scene, kind, rng.random() < 0.5, *companions))
            n_rows -= 2 + sum(companions)
        if n_rows <= 0:
            return map(np.array, zip(*plan, strict=True))


def draw(space, n_rows, min_samples, rng, weighing=None):
    """About n_rows rows, shuffled. `weighing` is None, "whole", "fractions" or "signed"."""
    scenes, kinds, inside, at_anchor, at_partner = _plan(n_rows, min_samples, weighing, rng)
    n_scenes, n_pairs = scenes[-1] + 1, len(scenes)
    anchors = space.draw_anchors(n_scenes, rng)
    directions = _draw_directions(space, n_pairs, rng)
    to_partners = _steps_to_edge(space, anchors[scenes], directions, inside, rng)
    steps, owners = [np.zeros((n_scenes, space.dim)), to_partners], [np.arange(n_scenes), scenes]
    is_alone = at_partner == 0
    weights = [np.ones(n_scenes), np.ones(n_pairs)]
    if weighing in ("fractions", "signed"):  # with room for the rounding of the companions' weights
        weights[1][kinds == "core"], weights[1][kinds == "spoiler"] = 1.5, -1.5
    for counts, start, away in [(at_anchor, 0 * directions, -directions), (at_partner, to_partners, directions)]:
        pair = np.repeat(np.arange(n_pairs), counts)
        widths = rng.choice([0, 1e-9, 1e-4, 0.01, 0.2, 0.9, 0.9], n_pairs) / space.dim
        steps.append(start[pair] + np.copysign(rng.random((len(pair), space.dim)), away[pair]) * widths[pair, None])
        owners.append(scenes[pair])
        weights.append(_weigh_companions(pair, weighing, rng))
    owners = np.concatenate(owners)
    X = space.move(anchors[owners], np.concatenate(steps))
    is_alone = np.isin(np.arange(len(X)), n_scenes + np.flatnonzero(is_alone))
    order = rng.permutation(len(X))
    pairs = np.argsort(order)[np.column_stack([scenes, n_scenes + np.arange(n_pairs)])]
    return Data(X[order], np.concatenate(weights)[order] if weighing else None, owners[order], is_alone[order], pairs)


def _weigh_companions(groups, weighing, rng):
    """Each passes some weight to the next of its group, which keeps the group's total."""
    amounts = {None: [0], "whole": [0, 1], "fractions": [0.1, 0.3, 0.7], "signed": [-2.1, 0, 0.3, 3]}[weighing]
    passed = rng.choice(amounts, len(groups)) * (groups == np.r_[groups[1:], -1])
    return 1.0 - passed + np.roll(passed, 1)


def _batches(scenes):
    """Ranges of scene numbers that hold a few hundred rows each."""
    step = max(1, 200 * (scenes.max() + 1) // len(scenes))
    return [(first, first + step) for first in range(0, scenes.max() + 1, step)]


def expect(space, data, fitted, min_samples):
    """The labels of all rows, and the core rows, of a fit of the rows that `fitted` flags.

    It is the all-pairs oracle on a few scenes at a time. A cluster goes by its first core row until all are known.
    """
    points, first_rows, is_core = space.embed(data.X), np.full(len(data.X), -1), np.zeros(len(data.X), bool)
    for low, high in _batches(data.scenes):
        rows = np.flatnonzero((low <= data.scenes) & (data.scenes < high))
        own = rows[fitted[rows]]
        near = oracle.neighbours(points[rows], points[own], space.radius, space.p)
        weights = None if data.weights is None else data.weights[own]
        labels, cores = oracle.cluster(near[fitted[rows]], min_samples, weights)
        firsts = own[cores[np.unique(labels[cores], return_index=True)[1]]]
        first_rows[rows] = np.append(firsts, -1)[oracle.lowest_label(near, labels, cores)]
        is_core[own[cores]] = True
    labels = np.unique(np.append(first_rows, -1), return_inverse=True)[1][:-1] - 1
    return labels, np.flatnonzero(is_core[fitted])
