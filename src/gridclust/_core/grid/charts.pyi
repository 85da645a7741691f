from ..._base.types import Floats, Rows

TILES_A_SIDE: int
PATCHES_SHAPE: tuple[int, int]

def mark_tiles(vectors: Floats, is_occupied: Rows, start: int, stop: int) -> None: ...
def project(vectors: Floats, chart_of_tile: Rows, charts: Floats, places: Floats, start: int, stop: int) -> None: ...
def mark_patches(angles: Floats, in_degrees: bool, pole: float, is_occupied: Rows, start: int, stop: int) -> bool: ...
def project_angles(
    angles: Floats,
    in_degrees: bool,
    pole: float,
    chart_of_patch: Rows,
    charts: Floats,
    places: Floats,
    start: int,
    stop: int,
) -> tuple[tuple[float, float], tuple[float, float]]: ...
