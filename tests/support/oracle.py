"""The definition of a result, on all pairs."""

import math
import os

import numpy as np
from scipy.sparse.csgraph import connected_components

EARTH_RADIUS = 6_371_008.8


def neighbours(A, B, eps, p=2, boxsize=0):
    total = np.zeros((len(A), len(B)))
    with np.errstate(over="ignore"):
        lengths = np.broadcast_to(np.asarray(boxsize, float), np.shape(A)[1])
        for a, b, length in zip(np.asarray(A, float).T, np.asarray(B, float).T, lengths, strict=True):
            if length:
                difference = np.abs(np.mod(a, length)[:, None] - np.mod(b, length)[None, :])
                difference = np.minimum(difference, length - difference)
            else:
                difference = np.abs(a[:, None] - b[None, :])
            total = np.maximum(total, difference) if p == np.inf else total + _power(difference, p)
        return total <= (eps if p == np.inf else _power(np.float64(eps), p))


def _power(values, p):
    return values if p == 1 else values * values if p == 2 else np.float_power(values, p)


def unit_vectors(degrees):
    lat, lon = np.radians(np.asarray(degrees, float)).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def geographic_neighbours(A, B, metres):
    return neighbours(unit_vectors(A), unit_vectors(B), 2 * math.sin(min(metres / EARTH_RADIUS, math.pi) / 2))


def near_in_time(first, second, time_eps):
    """Floats are compared as float64. Integers, or dates and a timedelta in one unit, as Python's integers."""
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind == "M":
        first, second, time_eps = first.view(np.int64), second.view(np.int64), int(time_eps.astype(np.int64))
    if first.dtype.kind != "f" and second.dtype.kind != "f":
        first, second = first.astype(object), second.astype(object)
    return np.abs(first[:, None] - second[None, :]) <= time_eps


def in_same_group(first, second):
    """Each is one column, or an array of several."""
    first, second = (np.asarray(groups).reshape(len(groups), -1) for groups in (first, second))
    return (first[:, None] == second[None, :]).all(axis=2)


def lowest_label(near, labels, core_rows):
    offers = np.where(near[:, core_rows], labels[core_rows], len(labels)).min(axis=1, initial=len(labels))
    return np.where(offers == len(labels), -1, offers)


def cluster(near, min_samples, weights=None, ids=None):
    """The labels and the core rows."""
    if ids is not None:
        sums = np.array([len(set(np.asarray(ids)[row].tolist())) for row in near])
    elif weights is None:
        sums = near.sum(axis=1)
    else:
        sums = np.array([math.fsum(np.asarray(weights, float)[row]) for row in near])
    core_rows = np.flatnonzero(sums >= min_samples)
    labels = np.full(len(near), -1)
    if len(core_rows):
        groups = connected_components(near[np.ix_(core_rows, core_rows)], directed=False)[1]
        labels[core_rows] = np.unique(np.unique(groups, return_index=True)[1][groups], return_inverse=True)[1]
    return lowest_label(near, labels, core_rows), core_rows


def limit_sizes(labels, weights=None, least=None, most=None):
    """Rule 5: the new label of each cluster, and last that of noise. So it can be indexed by the old labels."""
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    new_labels, n_kept = [], 0
    for label in range(labels.max() + 1):
        size = math.fsum(weights[labels == label])
        is_kept = (least is None or size >= least) and (most is None or size <= most)
        new_labels.append(n_kept if is_kept else -1)
        n_kept += is_kept
    return np.array([*new_labels, -1])


def dbscan(X, eps, min_samples, weights=None, p=2):
    return cluster(neighbours(X, X, eps, p), min_samples, weights)


def assert_same(model, expected):
    np.testing.assert_array_equal(model.core_sample_indices_, expected[1])
    np.testing.assert_array_equal(model.labels_, expected[0])


def seeds(count):
    """GRIDCLUST_SEEDS=10 runs each property test on ten times as many."""
    return range(count * int(os.environ.get("GRIDCLUST_SEEDS", 1)))


def awkward_points(rng, n, dim):
    """Points and an eps, with ties, duplicates, piles, large offsets and tiny scales."""
    X = rng.random((n, dim)) * (n / rng.choice([0.5, 3, 30, 300])) ** (1 / dim) / (1 + dim // 4)
    if rng.random() < 0.5:
        X[: n // 2] = X[rng.integers(0, 3, n // 2) % n] + rng.normal(0, rng.choice([0, 0.02, 0.4]), (n // 2, dim))
    if rng.random() < 0.4:
        X = np.round(X * (steps := rng.choice([1, 2, 4, 10]))) / steps
    scale = rng.choice([1, 1, 1, 0.1, 3, 1e-9, 1e12])
    X = (X + rng.choice([0, 0, -7, 1e9])) * scale
    if rng.random() < 0.2:
        X[rng.integers(0, n, 1 + n // 20), rng.integers(0, dim)] = rng.choice([0, -9999, 1e30, -1e300])
    return rng.permutation(X), float(scale)
