from ..._base.types import Floats, Rows
from ..._routes.kdtree import Tree, Work
from ..._routes.spanning_forest import Forest

def find_edges(
    tree: Tree,
    norm: int,
    p: float,
    node_components: Rows,
    node_cores: Floats,
    state: Forest,
    resting: int,
    first: int,
    last: int,
) -> Work: ...
def fill_node_components(components: Rows, node_components: Rows) -> None: ...
def fill_node_cores(core: Floats, node_cores: Floats) -> None: ...
