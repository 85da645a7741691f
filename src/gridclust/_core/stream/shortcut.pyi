from collections.abc import Callable
from typing import Any

from ..._stream.settings import Schema
from .window import Window

MANY_WINDOWS: int

class Shortcut:
    schema: Schema
    def __init__(self, window: Window, read_time: Callable[[Any], Any]) -> None: ...
    def update(self, positions: Any, ids: Any, time: Any, active: Any, now: Any) -> bool: ...
