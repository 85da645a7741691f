"""Names for the arrays that pass between the stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Keys = NDArray[np.int64]
Rows = NDArray[np.uint32]
Flags = NDArray[np.uint8]

# One number a row: a core row's cluster, a border row's cluster plus BORDER, or NOISE.
Marks = NDArray[np.uint32]
BORDER = np.uint32(0x80000000)
NOISE = np.uint32(0xFFFFFFFF)

MAX_ROWS = 2**31 - 2  # a mark has 31 bits for the cluster
