from collections.abc import Callable

from ..._base.types import Floats, Rows
from ..._routes.kdtree import Tree, Work
from ..._routes.spanning_forest import Forest

def find_edges(
    tree: Tree,
    norm: int,
    p: float,
    poll: Callable[[], None],
    node_components: Rows,
    node_floors: Floats,
    state: Forest,
    resting: int,
    mixed: bool,
    first: int,
    last: int,
) -> Work: ...
def link_in_leaves(
    tree: Tree, norm: int, p: float, poll: Callable[[], None], state: Forest, first: int, last: int
) -> int: ...
def describe_leaves(state: Forest, node_components: Rows, node_floors: Floats, first: int, last: int) -> None: ...
def describe_nodes(node_components: Rows, node_floors: Floats) -> None: ...
