from collections.abc import Callable

from ..._base.types import Floats, Rows
from ..._routes.kdtree import Tree, Work

def find_kth(
    tree: Tree,
    norm: int,
    p: float,
    poll: Callable[[], None],
    k: int,
    distances: Floats,
    places: Rows | None,
    start: int,
    stop: int,
) -> Work: ...
def find_kth_of_new(
    tree: Tree,
    norm: int,
    p: float,
    poll: Callable[[], None],
    k: int,
    points: Floats,
    rows: Rows,
    distances: Floats,
    start: int,
    stop: int,
) -> None: ...
def put_by_row(by_place: Floats, rows: Rows, by_row: Floats, start: int, stop: int) -> None: ...
