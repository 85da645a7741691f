from ..._base.types import Floats, Rows
from ..._routes.spanning_matrix import Products

def find_kth(products: Products, k: int, core: Floats, start: int, stop: int) -> None: ...
def add_points(
    products: Products, core: Floats, outside: Rows, nearest: Rows, weight: Floats, start: int, stop: int
) -> None: ...
