"""Short ways to write the layouts of type descriptions, and what building a type from any of them has in common."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from msgspec import Struct as Record

from ..types import MAX_DEPTH, Extensibility, Member, Struct, Type, Union, UnusableType


class Optional(Record, frozen=True):
    type: Type


def _members(members: dict[str, Type | Optional]) -> list[Member]:
    return [
        Member(name, kind.type, number, optional=True) if isinstance(kind, Optional) else Member(name, kind, number)
        for number, (name, kind) in enumerate(members.items())
    ]


def final(name: str, /, **members: Type | Optional) -> Struct:
    return Struct(name, _members(members), "final")


def appendable(name: str, /, **members: Type | Optional) -> Struct:
    return Struct(name, _members(members), "appendable")


def mutable(name: str, /, **members: tuple[int, Type]) -> Struct:
    """Each member is its id and its type. Any of them may be absent."""
    return Struct(
        name, [Member(member, kind, number, optional=True) for member, (number, kind) in members.items()], "mutable"
    )


def cases(**members: tuple[tuple[int, ...], Type]) -> list[Member]:
    """Return a union's members, each given as its labels and its type. One with no labels is the default."""
    return [Member(name, kind, labels=labels, is_default=not labels) for name, (labels, kind) in members.items()]


def union(
    name: str, discriminator: Type, extensibility: Extensibility, /, **members: tuple[tuple[int, ...], Type]
) -> Union:
    return Union(name, discriminator, cases(**members), extensibility)


class Builder:
    """Builds a type from descriptions that refer to each other, perhaps in a circle."""

    def __init__(self) -> None:
        self.built: dict[Hashable, Type] = {}
        self._open: list[Hashable] = []

    @contextmanager
    def nested(self, key: Hashable) -> Iterator[None]:
        if len(self._open) >= MAX_DEPTH:
            raise UnusableType(f"it nests deeper than {MAX_DEPTH}")
        self._open.append(key)
        yield
        self._open.pop()

    def inherit(self, struct: Struct, base: Type) -> None:
        ancestor: Type | None = base
        for _ in range(MAX_DEPTH):
            if not isinstance(ancestor, Struct) or ancestor is struct:
                break
            ancestor = ancestor.base
        if ancestor is not None or not isinstance(base, Struct):
            raise UnusableType(f"the base of {struct.name} is not a struct that it can derive from")
        struct.base = base
