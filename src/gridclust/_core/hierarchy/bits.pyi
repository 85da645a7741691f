from ..._base.types import Array, Floats

def measure_bits(
    rows: Array,
    others: Array,
    n_columns: int,
    above: tuple[int, int, int],
    below: tuple[int, int, int],
    distances: Floats,
) -> None: ...
