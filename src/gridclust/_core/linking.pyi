from collections.abc import Callable

from .._ball import Ball
from .._grid.cells import Cells
from .._grid.stencil import Stencil
from .._types import Flags, Rows

def link_cells(
    cores: Cells,
    stencil: Stencil,
    ball: Ball,
    parent: Rows,
    put_off: Flags,
    thorough: bool,
    poll: Callable[[], None],
    first: int,
    last: int,
) -> None: ...
