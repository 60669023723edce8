"""A bounded cache of values that take long to make."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import cachetools

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the values that were used last. Making one holds up only the threads that ask for the same."""

    def __init__(self, limit: int) -> None:
        self._values = cachetools.LRUCache[Hashable, T](limit)
        self._changed = threading.Condition()
        self._find = cachetools.cached(self._values, key=_first, condition=self._changed)(_make)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        value: T = self._find(key, make)
        return value

    def values(self) -> list[T]:
        """In the order in which they were made. Looking at them does not count as a use."""
        with self._changed:
            return [cachetools.Cache.__getitem__(self._values, key) for key in self._values]


def _first(key: Hashable, make: object) -> Hashable:
    return key


def _make(key: Hashable, make: Callable[[], T]) -> T:
    return make()
