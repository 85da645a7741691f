from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")

def call_locked(lock: Any, function: Callable[..., _T], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> _T: ...
