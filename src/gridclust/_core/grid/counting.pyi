from collections.abc import Callable

from ..._base.types import Flags, Keys
from ..._routes.grid.frame import Layout
from ..._routes.grid.points import Grid
from ..._routes.grid.tuning import Counting
from ..._stages.density import Tally

def find_cores(
    grid: Grid,
    layout: Layout,
    tally: Tally,
    is_alone: Flags,
    gains: Keys | None,
    losses: Keys | None,
    thresholds: Counting,
    poll: Callable[[], None],
    start: int,
    stop: int,
) -> None: ...
