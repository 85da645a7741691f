from collections.abc import Callable

from .._ball import Ball
from .._grid.cells import Cells
from .._grid.stencil import Stencil
from .._types import Rows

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
