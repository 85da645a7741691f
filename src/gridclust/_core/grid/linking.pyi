from collections.abc import Callable

from ..._base.types import Rows
from ..._routes.grid.frame import Layout
from ..._routes.grid.points import Grid
from ..._routes.grid.stages import Runs

def link_runs(
    cores: Grid, layout: Layout, runs: Runs, parent: Rows, crowd: int, poll: Callable[[], None], start: int, stop: int
) -> None: ...
