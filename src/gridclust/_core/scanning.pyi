from .._ball import Ball
from .._grid.cells import Cells
from .._grid.stencil import Stencil
from .._types import Rows

def scan_pairs(
    queries: Cells, cells: Cells, stencil: Stencil, ball: Ball, most_pairs: int, first: int, last: int
) -> Rows | None: ...
