from ..._base.types import Floats, Keys

def group_points(points: Floats, groups: Keys, axes: Floats | None, places: Keys, grouped: Floats) -> None: ...
def trace_outlines(
    points: Floats,
    starts: Keys,
    least_pixels: Floats,
    step: float,
    on_sphere: bool,
    concavity: float,
    pixels: Floats,
) -> tuple[Floats, Keys]: ...
