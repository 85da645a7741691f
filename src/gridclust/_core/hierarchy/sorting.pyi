from ..._base.types import Array, Keys, Rows

def count_buckets(keys: Array, low: int, high: int, shift: int, counts: Keys, start: int, stop: int) -> None: ...
def fill_buckets(
    keys: Array,
    first: Rows,
    second: Rows,
    low: int,
    high: int,
    shift: int,
    edges: Array,
    heads: Keys,
    start: int,
    stop: int,
) -> None: ...
def sort_buckets(edges: Array, starts: Keys, start: int, stop: int) -> None: ...
