"""Builds types from an IDL file. `_Reader` has a method for each kind of declaration, named as in the grammar."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from .. import types
from ..types import Array, Bitmask, Enum, Extensibility, Map, Member, String, Struct, Type, Union
from .preprocessor import Preprocessed
from .scopes import Scopes, identifier
from .syntax import parse

_PRIMITIVES = types.PRIMITIVES | {
    "short": types.INT16,
    "long": types.INT32,
    "long long": types.INT64,
    "unsigned short": types.UINT16,
    "unsigned long": types.UINT32,
    "unsigned long long": types.UINT64,
}
_EXTENSIBILITY: dict[str, Extensibility] = {
    "final": "final",
    "appendable": "appendable",
    "extensible": "appendable",
    "mutable": "mutable",
}
_LARGEST_ID = 0x0FFFFFFF

#: Each annotation's first argument, still to be evaluated, by the annotation's name. None if it has none.
Annotations = dict[str, Any]


def read_idl(file: Path, folders: Sequence[Path], elsewhere: Callable[[str], Type | None]) -> dict[str, Type]:
    """Return the types that a file and its includes declare. `elsewhere` is asked for names that they lack."""
    source = Preprocessed(file, folders)
    reader = _Reader(source, elsewhere)
    try:
        reader.definitions(parse(source).children)
    except RecursionError:
        raise InputError(f"{file}: its definitions nest too deeply") from None
    if name := next(iter(reader.forward.values()), None):
        raise reader.error(name, f"{name} is declared, and never defined")
    return {name: kind for name, kind in reader.declared.items() if isinstance(kind, (Struct, Union))}


def _annotations(*lists: Any) -> Annotations:
    found = {}
    for annotation in (annotation for each in lists for annotation in each.children):
        name, argument, *_ = annotation.children
        is_keyword = argument is not None and argument.data == "keyword_argument"
        found[name[1:].rpartition("::")[2].lower()] = argument.children[-1] if is_keyword else argument
    return found


def _word(argument: Any) -> str:
    """Return an annotation's argument that is a bare word, such as MUTABLE, in lower case."""
    return str(argument.children[0]).lower().removesuffix("_extensibility") if argument else ""


def _extensibility(annotations: Annotations) -> Extensibility:
    words = [_word(annotations.get("extensibility")), *annotations]
    return next((_EXTENSIBILITY[word] for word in words if word in _EXTENSIBILITY), None)


class _Reader(Scopes):
    def __init__(self, source: Preprocessed, elsewhere: Callable[[str], Type | None]) -> None:
        super().__init__(source)
        self.elsewhere = elsewhere
        self.forward: dict[Type, Any] = {}
        """The types that are declared and not yet defined, each with the token of its name."""

    def definitions(self, definitions: list[Any]) -> None:
        for node in definitions:
            if node.data == "module":
                _, name, *inner = node.children
                self.modules.append(identifier(name))
                self.definitions(inner)
                self.modules.pop()
            elif node.data == "keylist":
                self.keylist(*node.children)
            elif node.data == "definition":
                before, declaration, after = node.children
                self.declaration(declaration, _annotations(before, after))

    def declaration(self, node: Any, annotations: Annotations) -> Any:
        return getattr(self, node.data)(annotations, *node.children)

    def keylist(self, name: Any, *keys: str) -> None:
        if not isinstance(struct := self.find(name), Struct):
            raise self.undeclared(name)
        types.add_keys(struct, (".".join(map(identifier, key.split("::"))) for key in keys))

    def const(self, _: Annotations, kind: Any, name: str, expression: Any) -> None:
        self.declared[self.qualified(name)] = self.value(expression)

    def typedef(self, annotations: Annotations, kind: Any, declarators: Any) -> None:
        is_declaration = kind.data in ("struct", "union", "enum")
        aliased = self.declaration(kind, annotations) if is_declaration else self.type(kind)
        for name, *sizes in (declarator.children for declarator in declarators.children):
            self.declared[self.qualified(name)] = self.sized(aliased, sizes)

    def sized(self, kind: Type, sizes: list[Any]) -> Type:
        return Array(kind, tuple(self.integer(size, least=1) for size in sizes)) if sizes else kind

    def type(self, node: Any) -> Type:
        if node.data == "primitive":
            return _PRIMITIVES[" ".join(node.children)]
        if node.data == "named":
            return self.named(*node.children)
        *parts, limit = node.children
        bound = max(self.integer(limit, least=-1), 0) if limit else 0  # Connext writes -1 for none
        if node.data == "string":
            return String(bound, wide=parts == ["wstring"])
        inner = [self.type(part) for part in parts if part.data != "annotations"]
        return Map(inner[0], inner[1], bound) if node.data == "map" else types.Sequence(inner[0], bound)

    def named(self, name: Any) -> Type:
        found = _PRIMITIVES.get(name) or self.find(name) or self.elsewhere(identifier(name).removeprefix("::"))
        if not isinstance(found, Type):
            raise self.undeclared(name) if found is None else self.error(name, f"{name} is not a type")
        return found

    def aggregate(self, blank: Struct | Union, name: Any, is_definition: bool) -> Any:
        """Return the type to fill in, which an earlier declaration may have made."""
        earlier: Any = self.declared.get(blank.name)
        if not isinstance(earlier, type(blank)) or (is_definition and earlier not in self.forward):
            self.declared[blank.name], self.forward[blank] = blank, name
        return self.declared[blank.name]

    def struct(self, annotations: Annotations, name: Any, base: Any, members: Any) -> Struct:
        struct: Struct = self.aggregate(Struct(self.qualified(name), []), name, members is not None)
        if members is None:
            return struct
        struct.extensibility = _extensibility(annotations)
        if base:
            if not isinstance(parent := self.named(base), Struct) or parent in self.forward:
                raise self.error(base, f"{base} is not a struct that has been defined")
            struct.base, struct.extensibility = parent, struct.extensibility or parent.extensibility
        hashes_ids = "autoid" in annotations and _word(annotations["autoid"]) != "sequential"
        inherited = struct.all_members
        for member in members.children:
            earlier = struct.members or inherited
            struct.members += self.members(member, {}, earlier[-1].id + 1 if earlier else 0, hashes_ids)
        del self.forward[struct]
        return struct

    def members(self, node: Any, outer: Annotations, next_id: int, hashes_ids: bool) -> list[Member]:
        before, kind, declarators, after = node.children
        annotations, members = outer | _annotations(before, after), list[Member]()
        for token, *sizes in (declarator.children for declarator in declarators.children):
            name, number = identifier(token), next_id + len(members)
            if annotations.get("id"):
                number = self.integer(annotations["id"], most=_LARGEST_ID)
            elif hashes_ids or "hashid" in annotations:
                given = self.value(annotations["hashid"]) if annotations.get("hashid") else ""
                number = types.hashed_id(str(given) or name)
            key, optional = self.is_set(annotations, "key"), self.is_set(annotations, "optional")
            members.append(Member(name, self.sized(self.type(kind), sizes), number, key, optional))
        return [] if self.is_set(annotations, "non_serialized") else members

    def is_set(self, annotations: Annotations, name: str) -> bool:
        return name in annotations and (annotations[name] is None or bool(self.value(annotations[name])))

    def union(self, annotations: Annotations, name: Any, of_switch: Any, switch: Any, cases: Any) -> Union:
        union: Union = self.aggregate(Union(self.qualified(name), types.INT32, []), name, cases is not None)
        if cases is None:
            return union
        union.extensibility, union.discriminator = _extensibility(annotations), self.type(switch)
        union.keyed = self.is_set(_annotations(of_switch), "key")
        for before, labels, declaration in (case.children for case in cases.children):
            values = [label for label in labels.children if label.data != "default"]
            for member in self.members(declaration, _annotations(before), len(union.members), hashes_ids=False):
                member.labels = tuple(self.label(value, union.discriminator) for value in values)
                member.is_default = len(values) < len(labels.children)
                union.members.append(member)
        del self.forward[union]
        return union

    def label(self, expression: Any, discriminator: Type) -> int:
        if isinstance(discriminator, Enum) and expression.data == "constant":  # compilers take it without its module
            literal = identifier(expression.children[0]).rpartition("::")[2]
            if found := [value for value, name in discriminator.literals.items() if name == literal]:
                return found[0]
        return self.integer(expression, least=-(2**63), most=2**64)

    def numbered(self, literals: Any, annotation: str, scope: str) -> dict[int, str]:
        """Return an enum's literals by value, or a bitmask's flags by position, and declare them as constants."""
        found, number = {}, -1
        for before, name, assigned in (literal.children for literal in literals.children):
            given = assigned or _annotations(before).get(annotation)
            number = self.integer(given, least=-(2**31), most=2**32 - 1) if given else number + 1
            found[number] = identifier(name)
            value = number if annotation == "value" else 1 << number % 64
            self.declared[self.qualified(name)] = self.declared[self.qualified(f"{scope}::{name}")] = value
        return found

    def bit_bound(self, annotations: Annotations, most: int) -> int:
        return self.integer(annotations["bit_bound"], 1, most) if annotations.get("bit_bound") else 32

    def enum(self, annotations: Annotations, name: str, literals: Any) -> Enum:
        by_value = self.numbered(literals, "value", name)
        enum = Enum(self.qualified(name), by_value, self.bit_bound(annotations, 32), _extensibility(annotations))
        self.declared[enum.name] = enum
        return enum

    def bitmask(self, annotations: Annotations, name: str, flags: Any) -> None:
        bitmask = Bitmask(self.qualified(name), self.numbered(flags, "position", name), self.bit_bound(annotations, 64))
        self.declared[bitmask.name] = bitmask

    def bitset(self, _: Annotations, name: str, base: Any, *fields: Any) -> None:
        """A bitset is read as the number that holds its fields."""
        inherited = self.named(base) if base else None
        bits = sum(self.integer(width, 1, 64) for _, width, *_ in (field.children for field in fields))
        bits += inherited.bit_bound if isinstance(inherited, Bitmask) else 0
        self.declared[self.qualified(name)] = Bitmask(self.qualified(name), {0: f"{name}_FIRST_BIT"}, min(bits, 64))
