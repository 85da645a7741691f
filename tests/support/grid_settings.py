"""The ways that the grid can be tuned. None may change a label."""

import math

from gridclust._routes.grid import tuning

# Strips to an eps, halvings of the cells along x, the size of a crowd, and whether sparse data has its pairs listed.
SETTINGS = [
    (1, 0, 128, True),
    (1, 0, 128, False),
    (1, 1, 8, False),
    (2, 1, 128, True),
    (3, 0, 8, False),
    (4, 0, 16, False),
]


def tune(monkeypatch, n_strips, n_halvings, crowd, lists_pairs):
    choices = [(math.inf, n_strips, n_halvings)]
    monkeypatch.setattr(tuning, "STRIPS_BY_LOAD", {2: choices, 3: choices})
    monkeypatch.setattr(tuning, "CROWD", crowd)
    monkeypatch.setattr(tuning, "LEAST_ROWS_TO_LIST", 0 if lists_pairs else math.inf)
    monkeypatch.setattr(tuning, "PAIRS_A_POINT", {2: 20, 3: 20})
