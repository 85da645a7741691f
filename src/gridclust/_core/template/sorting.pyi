from ..._base.types import Array, Keys, Rows

MOST_BUCKETS: int

def choose_buckets(items: Keys, cuts: Keys, buckets: Array, counts: Keys, start: int, stop: int) -> None: ...
def fill_buckets(items: Keys, buckets: Array, dealt: Keys, firsts: Keys, start: int, stop: int) -> None: ...
def sort_buckets(items: Keys, bucket_starts: Keys, first: int, last: int) -> int: ...
def list_cells(
    items: Keys,
    subtotals: Keys | None,
    keys: Keys,
    records: Keys,
    stops: Rows,
    sources: Rows,
    first_cell: int,
    start: int,
    stop: int,
) -> None: ...
def group_rows(cell_of_row: Array, starts: Rows, rows: Rows) -> None: ...
