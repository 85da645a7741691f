from .._types import Floats, Keys, Rows

def place_on_plane(
    points: Floats, per_side: float, column: float, row: float, out: Floats, start: int, stop: int
) -> int: ...
def place_on_sphere(
    coordinates: Floats, turn: float, pole: float, n_bands: int, out: Floats, start: int, stop: int
) -> bool: ...
def describe_cells(places: Floats, starts: Rows, keys: Keys, records: Keys, first: int, last: int) -> None: ...
def total_known(keys: Keys, records: Keys, known_keys: Keys, known: Keys, places: Keys, totals: Keys) -> None: ...
def write_totals(places: Keys, totals: Keys, known: Keys) -> None: ...
def aggregate(
    keys: Keys, records: Keys, edges: Keys, n_bands: int, templates: Floats, sums: Floats, first: int, last: int
) -> None: ...
def count_in_reach(
    keys: Keys, records: Keys, edges: Keys, n_bands: int, cells: Keys, counts: Keys, first: int, last: int
) -> None: ...
def link_cells(
    keys: Keys, cells: Keys, records: Keys, edges: Keys, n_bands: int, parent: Rows, first: int, last: int
) -> None: ...
def mark_points(
    keys: Keys,
    starts: Rows,
    rows: Rows,
    core_keys: Keys,
    numbers: Rows,
    edges: Keys,
    n_bands: int,
    marks: Rows,
    first: int,
    last: int,
) -> None: ...
