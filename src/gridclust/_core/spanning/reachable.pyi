from collections.abc import Callable

from ..._base.types import Floats, Rows
from ..._routes.kdtree import Tree

def find_matches(
    tree: Tree,
    norm: int,
    p: float,
    poll: Callable[[], None],
    core: Floats,
    points: Floats,
    rows: Rows,
    own_cores: Floats,
    matches: Rows,
    reaches: Floats,
    distances: Floats,
    start: int,
    stop: int,
) -> None: ...
