from collections.abc import Callable

from ..._base.types import Array, Flags, Rows
from ..._routes.grid.frame import Layout
from ..._routes.grid.points import Grid
from ..._routes.grid.tuning import CountingIds
from ..._stages.density import Tally

LEAST_JOURNAL: int

def find_cores(
    grid: Grid,
    layout: Layout,
    tally: Tally,
    is_in_reach: Flags,
    thresholds: CountingIds,
    poll: Callable[[], None],
    entries: Array,
    journal: Rows,
    start: int,
    stop: int,
) -> None: ...
