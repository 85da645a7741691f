from ..._base.types import Floats, Rows

def condense(
    gaps: Floats,
    min_cluster_size: int,
    homes: Rows,
    exits: Floats,
    parents: Rows,
    sizes: Rows,
    deaths: Floats,
    stabilities: Floats,
) -> int: ...
