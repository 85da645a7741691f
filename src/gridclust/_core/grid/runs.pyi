from ..._base.types import Flags, Rows
from ..._routes.grid.frame import Layout
from ..._routes.grid.points import Grid

def find_runs(cores: Grid, layout: Layout, begins_run: Flags, start: int, stop: int) -> None: ...
def list_runs(
    begins_run: Flags,
    rows: Rows,
    run_of_point: Rows,
    starts: Rows,
    first_rows: Rows,
    start: int,
    stop: int,
    first_run: int,
) -> None: ...
