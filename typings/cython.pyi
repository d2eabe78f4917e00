"""The part of Cython's pure-Python mode that the scanner uses, as mypy should see it."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar
from typing import final as final

_T = TypeVar("_T")

compiled: bool
longlong: TypeAlias = int
ulonglong: TypeAlias = int
bint: TypeAlias = bool
p_uchar: TypeAlias = Any
p_ulonglong: TypeAlias = Any

class _Qualifier:
    def __getitem__(self, kind: type[_T]) -> type[_T]: ...

const: _Qualifier

def declare(kind: type[_T], value: Any = ..., *, visibility: str = ...) -> _T: ...
def cast(kind: type[_T], value: object) -> _T: ...
def cclass(decorated: _T) -> _T: ...
def cfunc(decorated: _T) -> _T: ...
def ccall(decorated: _T) -> _T: ...
def inline(decorated: _T) -> _T: ...
def exceptval(value: int = ..., *, check: bool = ...) -> Callable[[_T], _T]: ...
