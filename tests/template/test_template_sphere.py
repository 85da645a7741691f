"""The filter's kernels on bands of latitude, against dictionaries. Small globes are all poles and antimeridian."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oracle
from gridclust._base.threads import SERIAL
from gridclust._core.template import density, labels, linking
from gridclust._routes.grid.cells import with_sentinels
from gridclust._stages.numbering import Forest
from gridclust._template import filter
from gridclust._template.far import COLUMN_BITS, FINE


class Globe:
    """Some of the cells of a globe, each a (band, column), with random records."""

    def __init__(self, seed):
        rng = self.rng = np.random.default_rng(seed)
        self.n_bands = int(rng.choice([1, 2, 3, 5, 8, 16]))
        self.widths = [
            round(2 * self.n_bands * math.sin(math.pi * (band + 0.5) / self.n_bands)) for band in range(self.n_bands)
        ]
        share = rng.choice([0.15, 0.4, 1])
        every = [(band, column) for band, width in enumerate(self.widths) for column in range(width)]
        self.cells = [cell for cell in every if rng.random() < share] or every[:1]
        self.index = {cell: i for i, cell in enumerate(self.cells)}
        self.keys = with_sentinels([band << COLUMN_BITS | column for band, column in self.cells])
        counts = rng.integers(1, 50, (len(self.cells), 1))
        self.records = np.hstack([counts, rng.integers(0, FINE * counts, (len(counts), 2))])

    def in_line(self, cell, up):
        band, column = cell
        return int((column + 0.5) * self.widths[band + up] / self.widths[band])

    def around(self, cell, reach):
        """(index, across, up) for each cell under the stencil, once, by the shorter way round."""
        for i, (band, column) in enumerate(self.cells):
            if abs(up := band - cell[0]) <= reach:
                step = column - self.in_line(cell, up)
                across = min(step, step - self.widths[band], step + self.widths[band], key=abs)
                if abs(across) <= reach:
                    yield i, across, up


@pytest.mark.parametrize("seed", oracle.seeds(25))
def test_sums_and_counts(seed):
    globe, sums, counts = Globe(seed), [], []
    for cell, (count, x_sum, y_sum) in zip(globe.cells, globe.records, strict=True):
        template = filter.derive_templates()[int(2 * y_sum >= count * FINE), int(2 * x_sum >= count * FINE)]
        sums.append(sum(template[1 + up, 1 + across] * globe.records[i, 0] for i, across, up in globe.around(cell, 1)))
        counts.append(sum(globe.records[i, 0] for i, _, _ in globe.around(cell, 2)))
    assert_array_equal(filter.aggregate(globe.keys, globe.records, globe.n_bands, SERIAL), sums)
    n = len(globe.cells)
    found = np.empty(n, np.int64)
    density.count_in_reach(globe.keys, globe.records, globe.n_bands, np.arange(n), found, 0, n)
    assert_array_equal(found, counts)


@pytest.mark.parametrize("seed", oracle.seeds(25))
def test_links(seed):
    globe = Globe(seed)
    n, centroids = len(globe.cells), globe.records[:, 1:] / (FINE * globe.records[:, :1])
    near = np.eye(n, dtype=bool)
    for ours, (band, column) in enumerate(globe.cells):
        for theirs, across, up in globe.around((band, column), 2):
            if up <= 0:
                x = (column + centroids[ours, 0]) * globe.widths[band + up] / globe.widths[band]
                start = x - globe.in_line((band, column), up), centroids[ours, 1]
                if max(abs(across), -up) <= 1 or math.dist(start, centroids[theirs] + (across, up)) <= 2:
                    near[ours, theirs] = near[theirs, ours] = True
    forest = Forest(np.arange(n, dtype=np.uint32))
    linking.link_cells(globe.keys, np.arange(n), globe.records, globe.n_bands, forest.parent, 0, n)
    assert_array_equal(forest.number(n, SERIAL), oracle.cluster(near, 1)[0])


@pytest.mark.parametrize("seed", oracle.seeds(25))
def test_borders(seed):
    globe = Globe(seed)
    numbers = globe.rng.integers(0, 99, len(globe.cells), np.uint32)
    cells = [(band, column) for band, width in enumerate(globe.widths) for column in range(width)]
    expected = [
        numbers[globe.index[cell]]
        if cell in globe.index
        else min((numbers[i] for i, _, _ in globe.around(cell, 1)), default=-1)
        for cell in cells
    ]
    keys, found = np.array([band << COLUMN_BITS | column for band, column in cells]), np.empty(len(cells), np.int32)
    labels.label_cells(keys, globe.keys, numbers, globe.n_bands, found, 0, len(cells))
    assert_array_equal(found, expected)
