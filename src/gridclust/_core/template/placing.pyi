from ..._base.types import Floats, Keys

NO_KEY: int

class Placer:
    def list_points(self, points: Floats, items: Keys, start: int, stop: int) -> None: ...

class PlanePlacer(Placer):
    def __init__(self, per_side: float, column: float, row: float) -> None: ...

class RepeatingPlacer(Placer):
    def __init__(self, per_side: float) -> None: ...

class SpherePlacer(Placer):
    def __init__(self, turn: float, pole: float, n_bands: int) -> None: ...
