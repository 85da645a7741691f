from typing import Any

from ..._base.types import Array
from ..._incremental.route import BatchRoute
from ..._stream.settings import Schema, Settings
from ..incremental.engine import Engine
from .batch import Batch
from .outbox import Outbox

class Window:
    settings: Settings
    schema: Schema
    engine: Engine
    is_in_call: bool
    def __init__(self, settings: Settings, route: BatchRoute, schema: Schema, outbox: Outbox) -> None: ...
    def __len__(self) -> int: ...
    @property
    def numbers(self) -> dict[str, Any]: ...
    @property
    def next_due(self) -> float: ...
    @property
    def is_sparse(self) -> bool: ...
    def update(
        self, batch: Batch, now: float, is_given: bool, schema: Schema, n_invalid: int, n_unnamed: int
    ) -> None: ...
    def remove(self, slots: Array) -> None: ...
    def roll_back(self) -> None: ...
