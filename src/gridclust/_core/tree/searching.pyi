from ..._base.types import Flags, Floats, Keys, Rows
from ..._geometry.ball import Ball
from ..._routes.kdtree import Work
from ..._routes.tree import RangeSearch
from ..._stages.density import Tally

def flag_small_boxes(boxes: Floats, ball: Ball, is_small: Flags) -> None: ...
def find_cores(
    range_search: RangeSearch,
    tally: Tally,
    gains: Keys | None,
    losses: Keys | None,
    places: Rows,
    start: int,
    stop: int,
) -> Work: ...
def link_cores(
    range_search: RangeSearch, parent: Rows, is_joined: Rows, places: Rows, start: int, stop: int
) -> Work: ...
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
