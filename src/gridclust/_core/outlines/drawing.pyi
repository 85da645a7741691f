from ..._base.types import Floats, Keys

def sort_by_cluster(points: Floats, cluster_of: Keys, axes: Floats | None, places: Keys, in_order: Floats) -> None: ...
def trace_outlines(
    points: Floats,
    starts: Keys,
    least_pixels: Floats,
    step: float,
    on_sphere: bool,
    concavity: float,
    pixels: Floats,
) -> tuple[Floats, Keys]: ...
