"""A property that the tracker's objects work out each time, and that their copies in a snapshot remember."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class derived(Generic[_T]):
    """A property that is computed at each use, but cached once the object's `is_snapshot` says that the object can
    no longer change.
    """

    def __init__(self, find: Callable[[Any], _T]) -> None:
        self._find, self._name, self.__doc__ = find, find.__name__, find.__doc__

    def __get__(self, instance: Any, owner: object = None) -> _T:
        value = self._find(instance)
        if instance.is_snapshot:
            setattr(instance, self._name, value)
        return value
