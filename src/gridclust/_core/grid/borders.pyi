from collections.abc import Callable

from ..._base.types import Marks, Rows
from ..._routes.grid.frame import Layout
from ..._routes.grid.points import Grid
from ..._routes.grid.stages import Runs

def attach_borders(
    queries: Grid,
    cores: Grid,
    layout: Layout,
    runs: Runs,
    numbers: Marks,
    marks: Marks,
    crowd: int,
    poll: Callable[[], None],
    start: int,
    stop: int,
) -> None: ...
def mark_cores(rows: Rows, run_of_point: Rows, numbers: Marks, marks: Marks, start: int, stop: int) -> None: ...
