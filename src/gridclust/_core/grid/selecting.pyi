from ..._base.types import Flags
from ..._routes.grid.points import Grid

def select_points(grid: Grid, is_chosen: Flags, target: Grid, start: int, stop: int, place: int) -> None: ...
