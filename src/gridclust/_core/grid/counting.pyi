from collections.abc import Callable

from ..._base.types import Keys
from ..._geometry.ball import Ball
from ..._routes.grid.cells import Cells
from ..._routes.grid.stencil import Stencil
from ..._stages.density import Tally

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
