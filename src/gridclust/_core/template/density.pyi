from ..._base.types import Floats, Keys

def aggregate(
    keys: Keys, records: Keys, n_bands: int, templates: Floats, sums: Floats, first: int, last: int
) -> None: ...
def count_in_reach(
    keys: Keys, records: Keys, n_bands: int, centres: Keys, counts: Keys, first: int, last: int
) -> None: ...
