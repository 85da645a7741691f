from ..._base.types import Floats, Rows

TILES_A_SIDE: int
PATCHES_SHAPE: tuple[int, int]

def mark_tiles(vectors: Floats, is_occupied: Rows, start: int, stop: int) -> None: ...
def project(vectors: Floats, chart_of_tile: Rows, charts: Floats, places: Floats, start: int, stop: int) -> None: ...
def mark_patches(angles: Floats, in_degrees: bool, pole: float, is_occupied: Rows, start: int, stop: int) -> bool: ...
def find_images(
    angles: Floats, in_degrees: bool, chart_of_patch: Rows, along: float, across: Floats, start: int, stop: int
) -> Rows: ...
def project_angles(
    angles: Floats,
    in_degrees: bool,
    pole: float,
    chart_of_patch: Rows,
    charts_of_images: Rows,
    charts: Floats,
    places: Floats,
    start: int,
    stop: int,
) -> tuple[tuple[float, float], tuple[float, float]]: ...
