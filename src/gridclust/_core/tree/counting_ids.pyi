from ..._base.types import Flags, Rows
from ..._routes.kdtree import Tree
from ..._routes.tree import IdLists, RangeSearch

def list_ids(tree: Tree, id_lists: IdLists, need: int, is_met: Flags) -> None: ...
def find_cores(
    range_search: RangeSearch,
    id_lists: IdLists,
    need: int,
    states: Flags,
    places: Rows,
    is_met: Flags,
    start: int,
    stop: int,
) -> None: ...
