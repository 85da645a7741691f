from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")

def call_locked(lock: Any, function: Callable[..., _T], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> _T: ...

class Turns:
    def __init__(self, is_reentrant: bool) -> None: ...
    def call(self, function: Callable[..., _T], *arguments: Any, **keywords: Any) -> _T: ...
