from ..._base.types import Floats, Keys, Rows
from ..._routes.kdtree import Work
from ..._routes.tree import RangeSearch
from ..._stages.density import Tally

def find_cores(
    range_search: RangeSearch,
    tally: Tally,
    gains: Keys | None,
    losses: Keys | None,
    places: Rows,
    start: int,
    stop: int,
) -> Work: ...
def link_cores(range_search: RangeSearch, parent: Rows, is_joined: Rows, start: int, stop: int) -> Work: ...
def attach_borders(
    range_search: RangeSearch,
    numbers: Rows,
    lowest: Rows,
    points: Floats,
    marks: Rows,
    rows: Rows,
    start: int,
    stop: int,
) -> Work: ...
def share_measured(range_search: RangeSearch, points: Floats) -> float: ...
