from ..._base.types import Array, Floats, Keys, Rows
from ..._routes.grid.frame import Frame

def choose_buckets(
    points: Floats,
    frame: Frame,
    low: int,
    shift: int,
    table: Array,
    buckets: Array,
    counts: Rows,
    start: int,
    stop: int,
) -> None: ...
def plan_buckets(counts: Rows, bucket_starts: Rows) -> None: ...
def fill_buckets(
    points: Floats, buckets: Array, dealt: Floats, rows: Rows, first_places: Rows, start: int, stop: int
) -> None: ...
def sort_buckets(
    points: Floats, rows: Rows, frame: Frame, boxes: Floats | None, bucket_starts: Rows, first: int, last: int
) -> tuple[Keys, Rows]: ...
