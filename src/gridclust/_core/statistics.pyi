from .._base.types import Floats, Keys

def sum_by_cluster(points: Floats, cluster_of: Keys, sizes: Keys, firsts: Floats, offsets: Floats) -> None: ...
def measure_extents(
    table: Floats,
    points: Floats,
    cluster_of: Keys,
    centres: Floats,
    meridians: Floats | None,
    turn: float,
    extents: Floats,
    medoids: Keys,
) -> None: ...
def count_distinct(cluster_of: Keys, names: Keys, counts: Keys) -> None: ...
