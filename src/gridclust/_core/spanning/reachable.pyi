from ..._base.types import Floats, Rows
from ..._routes.nearest import Space

def find_matches(
    space: Space, core: Floats, points: Floats, own_cores: Floats, matches: Rows, reaches: Floats, distances: Floats
) -> None: ...
