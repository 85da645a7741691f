from ..._base.types import Array, Floats, Keys, Rows
from ..._routes.grid.frame import Frame
from ..._routes.grid.points import Grid

def group_by_bucket(
    points: Floats,
    groups: Rows | None,
    frame: Frame,
    batch_size: int,
    low: int,
    shift: int,
    table: Array,
    records: Keys,
    piece_starts: Array,
    first: int,
    last: int,
) -> None: ...
def sort_buckets(
    records: Keys, batch_size: int, piece_starts: Array, bucket_starts: Keys, grid: Grid, first: int, last: int
) -> None: ...
def find_keys(points: Floats, frame: Frame, groups: Rows | None = None) -> Keys: ...
