from ..._base.types import Floats, Rows
from ..._routes.kdtree import Tree, Work

def find_kth(
    tree: Tree, norm: int, p: float, k: int, distances: Floats, places: Rows | None, start: int, stop: int
) -> Work: ...
def find_kth_of_new(
    tree: Tree, norm: int, p: float, k: int, points: Floats, rows: Rows, distances: Floats, start: int, stop: int
) -> None: ...
