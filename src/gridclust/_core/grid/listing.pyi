from ..._base.types import Rows
from ..._routes.grid.frame import Layout
from ..._routes.grid.points import Grid

LANES_IN_USE: str

def list_pairs(grid: Grid, layout: Layout, pairs: Rows, start: int, stop: int) -> int: ...
