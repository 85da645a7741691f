from typing import Any

from ..._base.types import Flags, Floats

def all_valid(coordinates: Floats, times: Floats, pole: float) -> bool: ...

class Batch:
    def __init__(
        self, coordinates: Floats | None = ..., names: Any = ..., times: Floats | None = ..., active: Flags | None = ...
    ) -> None: ...
