"""Where the values of a decoded sample lie in its bytes."""

from typing import Any

import cython
from cython import longlong as i64

#: Spans are kept for this many elements of a collection.
SHOWN_ELEMENTS = 16


@cython.final
@cython.cclass
class MemberPath:
    """A member as a place in a type, which the values of all samples share. So do the elements of a collection."""

    names = cython.declare(tuple, visibility="readonly")  # of the members that lead to it
    type = cython.declare(object, visibility="readonly")
    depth = cython.declare(i64, visibility="readonly")
    children: dict[str | None, "MemberPath"]

    def __init__(self, names: tuple[str, ...] = (), kind: Any = None, depth: i64 = -1) -> None:
        self.names, self.type, self.depth, self.children = names, kind, depth, {}

    @cython.cfunc
    def child(self, name: Any, kind: Any) -> Any:
        key = name if isinstance(name, str) else None
        path = self.children.get(key)
        if path is None:
            path = self.children[key] = MemberPath((*self.names, key) if key else self.names, kind, self.depth + 1)
        return path


@cython.final
@cython.cclass
class Span:
    """Where a value lies in a payload. `name` is a member's name, or an element's index."""

    name = cython.declare(object, visibility="readonly")
    path = cython.declare(MemberPath, visibility="readonly")
    start = cython.declare(i64, visibility="readonly")
    end = cython.declare(i64, visibility="readonly")
    value = cython.declare(object, visibility="readonly")

    @property
    def type(self) -> Any:
        return self.path.type

    @property
    def depth(self) -> int:
        return self.path.depth
