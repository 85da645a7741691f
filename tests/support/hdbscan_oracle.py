"""The three rules of HDBSCAN, on all pairs, from the top down and with no spanning tree."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree


def reachabilities(distances, min_samples, alpha=1.0):
    """Rule 1."""
    core = np.sort(distances, axis=1)[:, min_samples - 1]
    return np.maximum(np.maximum.outer(core, core), distances / alpha)


def total_weight(reach):
    """Of a minimum spanning tree. SciPy would take a length of 0 for no edge, so it gets their ranks."""
    lengths, ranks = np.unique(reach, return_inverse=True)
    return math.fsum(lengths[minimum_spanning_tree(ranks.reshape(reach.shape) + 1).data.astype(int) - 1])


def density(distance):
    return 1 / distance if distance else math.inf


@dataclass(eq=False)
class Cluster:
    rows: np.ndarray
    birth: float
    parent: "Cluster | None" = None
    death: float = math.nan
    children: list = field(default_factory=list)
    exits: dict = field(default_factory=dict)  # the rows that fall out of it, with the distance at which each does

    def stability(self):
        ends = [*self.exits.values()] + [self.death] * (len(self.rows) - len(self.exits))
        return math.fsum(density(end) - density(self.birth) for end in ends)

    def family(self):
        return [self] + [cluster for child in self.children for cluster in child.family()]


def cut_longest(reach, rows):
    """The least distance that connects the rows, and their parts under shorter edges."""
    inner = reach[np.ix_(rows, rows)]
    joined = inner[0].copy()  # for each row, the least that the longest edge of a path from the first can be
    while not np.array_equal(joined, shorter := np.minimum(joined, np.maximum(inner, joined).min(axis=1))):
        joined = shorter
    level = joined[1:].max()
    n_parts, parts = connected_components(inner < level, directed=False)
    return level, [rows[parts == part] for part in range(n_parts)]


def condense(reach, min_cluster_size, cluster=None):
    """Rule 2. Returns the root."""
    cluster = cluster or Cluster(np.arange(len(reach)), math.inf)
    large = [cluster.rows]
    while len(large) == 1:
        cluster.death, parts = cut_longest(reach, large[0])
        large = [part for part in parts if len(part) >= min_cluster_size]
        cluster.exits.update({row: cluster.death for part in parts if len(part) < min_cluster_size for row in part})
    cluster.children = [condense(reach, min_cluster_size, Cluster(part, cluster.death, cluster)) for part in large]
    return cluster


def by_mass(cluster, most, allow_single_cluster):
    """The best total stability at or below a cluster, and the clusters that have it."""
    below = [by_mass(child, most, allow_single_cluster) for child in cluster.children]
    total, is_root = math.fsum(value for value, _ in below), cluster.parent is None
    size = sum(len(child.rows) for child in cluster.children) if is_root else len(cluster.rows)
    if total > cluster.stability() * (1 + 1e-12) or size > most or (is_root and not allow_single_cluster):
        return total, [chosen for _, clusters in below for chosen in clusters]
    return cluster.stability(), [cluster]


def raised(cluster, epsilon, allow_single_cluster):
    if cluster.birth >= epsilon:
        return cluster
    while cluster.parent.parent is not None:
        cluster = cluster.parent
        if cluster.birth > epsilon:
            return cluster
    return cluster.parent if allow_single_cluster else cluster


def choose(
    root, cluster_selection_method="eom", cluster_selection_epsilon=0, max_cluster_size=None, allow_single_cluster=False
):
    """Rule 3. Returns a function from a row, and a distance at which it still has to be in it, to its cluster."""
    if cluster_selection_method == "eom":
        chosen = by_mass(root, max_cluster_size or math.inf, allow_single_cluster)[1]
    else:
        chosen = [cluster for cluster in root.family()[1:] if not cluster.children]
    chosen = {raised(cluster, cluster_selection_epsilon, allow_single_cluster) for cluster in chosen}
    homes = {row: cluster for cluster in root.family() for row in cluster.exits}

    def owner_of(row, reach=0):
        owner, level = homes[row], max(homes[row].exits[row], reach)
        while owner is not root and (owner not in chosen or level >= owner.birth):
            owner = owner.parent
        if owner is root and (chosen != {root} or level > (cluster_selection_epsilon or root.death)):
            return None
        return owner

    return owner_of


def number(root, owner_of):
    owners = dict.fromkeys(owner for row in root.rows if (owner := owner_of(row)))
    return {None: -1} | {owner: label for label, owner in enumerate(owners)}


def select(root, **selection):
    """The labels and the probabilities."""
    owner_of, probabilities = choose(root, **selection), np.zeros(len(root.rows))
    for cluster in root.family():
        for row, level in cluster.exits.items():
            if owner := owner_of(row):
                probabilities[row] = 1 if level <= owner.death else density(level) / density(owner.death)
    labels = number(root, owner_of)
    return np.array([labels[owner_of(row)] for row in root.rows]), probabilities


def predict(root, own_distances, new_distances, min_samples, alpha, **selection):
    owner_of, core = choose(root, **selection), np.sort(own_distances, axis=1)[:, min_samples - 1]
    labels, found = number(root, owner_of), []
    for distances in new_distances:
        cores = np.maximum(core, np.sort(distances)[min_samples - 1])
        row = np.lexsort([distances, np.maximum(cores, distances)])[0]
        found.append(labels[owner_of(row, max(cores[row], distances[row] / alpha))])
    return found


def outlier_scores(root):
    scores = np.zeros(len(root.rows))
    for cluster in root.family():
        levels = [level for member in cluster.family() for level in (member.death, *member.exits.values())]
        last = min((level for level in levels if level > 0), default=0)
        for row, level in cluster.exits.items():
            scores[row] = 0 if level <= last else 1 - last / level
    return scores


def cluster(distances, min_cluster_size=5, min_samples=None, alpha=1.0, **selection):
    """The labels and the probabilities."""
    reach = reachabilities(distances, min_samples or min_cluster_size, alpha)
    return select(condense(reach, min_cluster_size), **selection)
