from ..._base.types import Floats, Rows
from ..._routes.kdtree import Work
from ..._routes.nearest import Space
from ..._routes.spanning_forest import Forest

def find_edges(
    space: Space,
    node_components: Rows,
    node_floors: Floats,
    state: Forest,
    resting: int,
    mixed: bool,
    first: int,
    last: int,
) -> Work: ...
def link_in_leaves(space: Space, state: Forest, first: int, last: int) -> int: ...
def describe_leaves(state: Forest, node_components: Rows, node_floors: Floats, first: int, last: int) -> None: ...
def describe_nodes(node_components: Rows, node_floors: Floats) -> None: ...
