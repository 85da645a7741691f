from ..._base.types import Floats, Rows
from ..._routes.bits import Packed

def find_pairs(
    own_rows: Packed,
    query_rows: Packed,
    divisor: int,
    eps: float,
    first_query: int,
    last_query: int,
    out: Rows,
    start: int,
    stop: int,
) -> tuple[int, int]: ...
def find_kth(
    own_rows: Packed, divisor: int, k: int, places: Rows, distances: Floats, start: int, stop: int
) -> None: ...
