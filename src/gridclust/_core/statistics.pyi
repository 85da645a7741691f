from .._base.types import Floats, Keys

def add_up(points: Floats, groups: Keys, sizes: Keys, sums: Floats) -> None: ...
def spread_out(
    table: Floats,
    points: Floats,
    groups: Keys,
    centres: Floats,
    meridians: Floats | None,
    turn: float,
    found: Floats,
    medoids: Keys,
) -> None: ...
def count_distinct(groups: Keys, names: Keys, counts: Keys) -> None: ...
