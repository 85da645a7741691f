from collections.abc import Callable

from ..._base.types import Floats, Rows
from ..._geometry.ball import Ball
from ..._routes.kdtree import Tree

def shorten_by_periods(
    tree: Tree, ball: Ball, poll: Callable[[], None], k: int, distances: Floats, places: Rows, start: int, stop: int
) -> None: ...
