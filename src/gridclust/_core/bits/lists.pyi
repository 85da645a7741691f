from ..._base.types import Floats, Rows
from ..._routes.bits import Lists

def find_pairs(
    rows_of_column: Lists,
    sizes: Rows,
    columns_of_query: Lists,
    later_only: bool,
    eps: float,
    out: Rows,
    start: int,
    stop: int,
) -> tuple[int, int]: ...
def find_kth(
    rows_of_column: Lists,
    sizes: Rows,
    columns_of_row: Lists,
    k: int,
    rows: Rows,
    distances: Floats,
    start: int,
    stop: int,
) -> None: ...
