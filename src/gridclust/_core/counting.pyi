from collections.abc import Callable

from .._ball import Ball
from .._density import Tally
from .._grid.cells import Cells
from .._grid.stencil import Stencil
from .._types import Keys

def find_cores(
    cells: Cells,
    stencil: Stencil,
    ball: Ball,
    tally: Tally,
    gains: Keys | None,
    losses: Keys | None,
    enough_to_try: int,
    poll: Callable[[], None],
    first: int,
    last: int,
) -> None: ...
