from ..._base.types import Rows
from ..._geometry.ball import Ball
from ..._routes.grid.cells import Cells
from ..._routes.grid.stencil import Stencil

def scan_pairs(
    queries: Cells, cells: Cells, stencil: Stencil, ball: Ball, most_pairs: int, first: int, last: int
) -> Rows | None: ...
