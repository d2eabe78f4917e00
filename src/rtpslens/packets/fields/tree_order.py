"""The order of the detail tree's lines that start at the same byte. It does not depend on the order of imports."""

from bisect import bisect
from collections.abc import Iterator
from typing import Generic, TypeVar

_T = TypeVar("_T")

#: The modules that add lines to the tree. The lines of an earlier module come first.
MODULES = (
    "frame_fields",
    "network_layers",
    "transport_layers",
    "control_layers",
    "layer_chain",
    "framing",
    "data",
    "statistics",
    "bodies",
    "names",
    "payloads",
    "expert",
    "scapy_layers",
)
_current = [0]


def begin_lines(module: str) -> None:
    """A module in `MODULES` calls this with its `__name__`, after its imports and before it adds any line."""
    _current[0] = MODULES.index(module.rpartition(".")[2])


class InTreeOrder(Generic[_T]):
    """A list that is sorted by the module that added each item, and then by when it was added."""

    def __init__(self) -> None:
        self._ranks: list[int] = []
        self._items: list[_T] = []

    def add(self, item: _T) -> _T:
        place = bisect(self._ranks, _current[0])
        self._ranks.insert(place, _current[0])
        self._items.insert(place, item)
        return item

    def __iter__(self) -> Iterator[_T]:
        return iter(self._items)
