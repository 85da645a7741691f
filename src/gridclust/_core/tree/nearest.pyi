from ..._base.types import Floats, Rows
from ..._routes.kdtree import Tree, Work

def find_kth(tree: Tree, norm: int, k: int, distances: Floats, places: Rows, start: int, stop: int) -> Work: ...
