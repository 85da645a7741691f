from collections.abc import Callable

from ..._base.types import Rows
from ..._geometry.ball import Ball
from ..._routes.grid.cells import Cells
from ..._routes.grid.stencil import Stencil

def attach_borders(
    queries: Cells,
    cores: Cells,
    numbers: Rows,
    stencil: Stencil,
    ball: Ball,
    marks: Rows,
    poll: Callable[[], None],
    first: int,
    last: int,
) -> None: ...
def mark_cores(cores: Cells, numbers: Rows, marks: Rows, first: int, last: int) -> None: ...
