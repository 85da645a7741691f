from ..._base.types import Floats, Rows
from ..._geometry.ball import Ball
from ..._routes.tree import Tree

def find_kth(tree: Tree, ball: Ball, k: int, places: Rows, out: Floats, start: int, stop: int) -> None: ...
