"""A list that is appended to in constant time, and never changed: the old list stays valid beside the new one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Chain(Generic[T]):
    __slots__ = ("earlier", "last")

    def __init__(self, last: T, earlier: Chain[T] | None = None) -> None:
        self.last, self.earlier = last, earlier

    def __reversed__(self) -> Iterator[T]:
        link: Chain[T] | None = self
        while link is not None:
            yield link.last
            link = link.earlier

    def __iter__(self) -> Iterator[T]:
        return reversed(list(reversed(self)))
