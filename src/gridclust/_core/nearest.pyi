from .._ball import Ball
from .._tree import Tree
from .._types import Floats, Rows

def find_kth(tree: Tree, ball: Ball, k: int, places: Rows, out: Floats, start: int, stop: int) -> None: ...
