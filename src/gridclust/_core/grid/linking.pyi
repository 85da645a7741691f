from collections.abc import Callable

from ..._base.types import Flags, Rows
from ..._geometry.ball import Ball
from ..._routes.grid.cells import Cells
from ..._routes.grid.stencil import Stencil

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
