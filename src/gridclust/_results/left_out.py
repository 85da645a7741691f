"""Rows that HDBSCAN left out, since they hold NaN or infinity."""

from __future__ import annotations

import numpy as np

from .._base.types import Floats, Keys
from .._hdbscan.rows import INFINITE


def cover_left_out(table: Floats, labels: Keys) -> Floats:
    """Those rows become copies of a finite row. They are in no cluster, so no figure changes and no plot shows them."""
    if labels.min(initial=0) > INFINITE:
        return table
    is_finite = np.isfinite(table).all(axis=1)
    return np.where((~is_finite & (labels <= INFINITE))[:, None], table[is_finite.argmax()], table)
