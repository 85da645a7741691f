from ..._base.types import Flags, Floats, Rows
from ..._routes.grid.cells import Cells

def move_cores_forward(
    points: Floats, rows: Rows, starts: Rows, is_core: Flags, core_stops: Rows, first: int, last: int
) -> int: ...
def list_core_cells(
    cells: Cells,
    core_stops: Rows,
    rows: Rows,
    cores: Cells,
    first_rows: Rows,
    first: int,
    last: int,
    out: int,
    out_stop: int,
) -> None: ...
