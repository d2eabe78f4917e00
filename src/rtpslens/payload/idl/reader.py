"""Builds types from an IDL file. `_Reader` has a method for each kind of declaration, named as in the grammar."""

from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from .. import types
from ..types import Array, Bitmask, Enum, Extensibility, Map, Member, String, Struct, Type, Union
from .built_in import CORBA_SEQUENCES, PRIMITIVES
from .preprocessor import IncludeFinder, KeyPragma, Preprocessed
from .scopes import Scopes, identifier
from .statements import Statement, statements
from .syntax import parse

_EXTENSIBILITY: dict[str, Extensibility] = {
    "final": "final",
    "appendable": "appendable",
    "extensible": "appendable",
    "mutable": "mutable",
}
_LARGEST_ID = 0x0FFFFFFF

#: Each annotation's first argument, still to be evaluated, by the annotation's name. None if it has none.
Annotations = dict[str, Any]


class _NotData(InputError):
    """A declaration is or uses an interface or the like. That is valid IDL, but no sample has such a type."""


class IdlFile(NamedTuple):
    """What a file and its includes declare. A fault matters only once a type is needed that it touches."""

    types: dict[str, Struct | Union]
    broken: dict[str, InputError]
    """The declarations that have a fault, or that use one that has."""
    faults: list[InputError]
    """All of them, with those that belong to no name."""

    @property
    def names(self) -> list[str]:
        return [*self.types, *self.broken]


def read_idl(
    file: Path, find_include: IncludeFinder, elsewhere: Callable[[str], Type | None], predefined: Mapping[str, int]
) -> IdlFile:
    """`elsewhere` is asked for the names that the file lacks. `predefined` are the macros of its compiler."""
    try:
        return _Reader(elsewhere).read(Preprocessed(file, find_include, predefined))
    except InputError as error:
        return IdlFile({}, {}, [error])
    except RecursionError:
        return IdlFile({}, {}, [InputError(f"{file}: its definitions nest too deeply")])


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
    def __init__(self, elsewhere: Callable[[str], Type | None]) -> None:
        super().__init__()
        self.elsewhere = elsewhere
        self.unfinished: dict[Type, InputError] = {}
        """The types that are declared and not defined so far, each with what to say if it stays so."""
        self.hashes_ids = [False]
        """For the file and for each open module: whether the ids of members are hashes of their names by default."""
        self.faults: list[InputError] = []

    def read(self, source: Preprocessed) -> IdlFile:
        coming = deque(source.key_pragmas)
        pragmas: list[tuple[list[str], KeyPragma]] = []  # with the modules around each. It may precede its struct.
        for statement in statements(source):
            while coming and coming[0][0] <= statement.last_line:
                pragmas.append((list(self.modules), coming.popleft()[1]))
            self.take(statement)
        if self.modules:
            self.faults.append(source.places[-1].error(f"the file ends in the middle of {'::'.join(self.modules)}"))
        if source.open_braces:
            return IdlFile({}, {}, self.faults)  # a brace is missing somewhere, so any name may be in the wrong module
        for modules, pragma in [*pragmas, *(([], pragma) for _, pragma in coming)]:
            self.modules = modules
            self.keylist(pragma)
        return self.result()

    def result(self) -> IdlFile:
        faults = dict.fromkeys([*self.faults, *self.unfinished.values()])
        read = IdlFile({}, {}, [fault for fault in faults if not isinstance(fault, _NotData)])
        for name, kind in self.declared.items():
            if isinstance(kind, InputError):
                read.broken[name] = kind
            elif isinstance(kind, (Struct, Union)):
                parts = types.walk(kind) if self.unfinished else ()
                if fault := next(filter(None, map(self.unfinished.get, parts)), None):
                    read.broken[name] = fault
                else:
                    read.types[name] = kind
        return read

    def take(self, statement: Statement) -> None:
        self.statement, name, depth = statement, statement.name, len(self.modules)
        if statement.kind == "close":
            del self.modules[-1], self.hashes_ids[-1]
        elif statement.kind in ("module", "interface"):
            annotations = _annotations(parse(statement, statement.annotations, "annotations"))
            self.hashes_ids.append(self.has_hashed_ids(annotations))
            if statement.kind == "interface":
                self.declare_interface(name)
            self.modules.append(identifier(name or ""))
        elif statement.kind == "other":
            self.declare_interface(name)
        else:
            try:
                before, declaration, after = parse(statement, statement.text, "definition").children
                self.declaration(declaration, _annotations(before, after))
            except InputError as fault:
                del self.modules[depth:]
                self.broken(name, fault)

    def declare_interface(self, name: str | None) -> None:
        if name:
            self.declared[self.qualified(name)] = self.no_data(name, line=1)

    def no_data(self, name: str, line: int) -> InputError:
        return _NotData(*self.statement.place(line).error(f"{name} is not a type of DDS data").args)

    def broken(self, name: str | None, fault: InputError) -> None:
        self.faults.append(fault)
        if name:
            if (earlier := self.declared.get(self.qualified(name))) in self.unfinished:
                self.unfinished[earlier] = fault
            self.declared[self.qualified(name)] = fault

    def declaration(self, node: Any, annotations: Annotations) -> Any:
        return getattr(self, node.data)(annotations, *node.children)

    def keylist(self, pragma: KeyPragma) -> None:
        try:
            struct = self.find(pragma.struct)
        except InputError:  # its fault is known
            return
        if not isinstance(struct, Struct):
            self.faults.append(pragma.place.error(f"{pragma.struct} is not a struct that is declared"))
            return
        paths = [".".join(map(identifier, key.split("."))) for key in pragma.keys]
        if unknown := next((path for path in paths if not types.member_at(struct, path)), None):
            self.unfinished[struct] = pragma.place.error(f"the key {unknown} is not a member of {struct.name}")
        types.add_keys(struct, paths)

    def const(self, _: Annotations, kind: Any, name: str, expression: Any) -> None:
        self.declared[self.qualified(name)] = self.value(expression)

    def typedef(self, annotations: Annotations, inner: Any, kind: Any, declarators: Any) -> None:
        aliased = self.type(kind, annotations | _annotations(inner))
        for name, *sizes in (declarator.children for declarator in declarators.children):
            self.declared[self.qualified(name)] = self.sized(aliased, sizes)

    def sized(self, kind: Type, sizes: list[Any]) -> Type:
        return Array(kind, tuple(self.integer(size, least=1) for size in sizes)) if sizes else kind

    def type(self, node: Any, annotations: Annotations | None = None) -> Type:
        if node.data in ("struct", "union", "enum"):
            declared: Type = self.declaration(node, annotations or {})
            return declared
        if node.data == "fixed":  # CDR packs two decimal digits into an octet, and the sign after the last
            return Array(types.OCTET, (self.integer(node.children[0], 1, 31) // 2 + 1,))
        if node.data == "primitive":
            return PRIMITIVES[" ".join(node.children)]
        if node.data == "named":
            return self.named(*node.children)
        *parts, limit = node.children
        bound = max(self.integer(limit, least=-1), 0) if limit else 0  # Connext writes -1 for none
        if node.data == "string":
            return String(bound, wide=parts == ["wstring"])
        inner = [self.type(part) for part in parts if part.data != "annotations"]
        return Map(inner[0], inner[1], bound) if node.data == "map" else types.Sequence(inner[0], bound)

    def named(self, name: Any) -> Type:
        whole_name = identifier(name).removeprefix("::")
        found = PRIMITIVES.get(name) or self.find(name) or CORBA_SEQUENCES.get(whole_name) or self.elsewhere(whole_name)
        if found is None and name in ("any", "Object", "ValueBase"):
            raise self.no_data(name, name.line)
        if not isinstance(found, Type):
            raise self.undeclared(name) if found is None else self.error(name, f"{name} is not a type")
        return found

    def aggregate(self, blank: Struct | Union, name: Any, is_definition: bool) -> Any:
        """Return the type to fill in, which an earlier declaration may have made."""
        earlier: Any = self.declared.get(blank.name)
        if not isinstance(earlier, type(blank)) or (is_definition and earlier not in self.unfinished):
            self.declared[blank.name] = blank
            self.unfinished[blank] = self.error(name, f"{name} is declared, and never defined")
        return self.declared[blank.name]

    def struct(self, annotations: Annotations, name: Any, base: Any, members: Any) -> Struct:
        struct: Struct = self.aggregate(Struct(self.qualified(name), []), name, members is not None)
        if members is None:
            return struct
        struct.extensibility = _extensibility(annotations)
        if base:
            if not isinstance(parent := self.named(base), Struct) or parent in self.unfinished:
                raise self.error(base, f"{base} is not a struct that has been defined")
            struct.base, struct.extensibility = parent, struct.extensibility or parent.extensibility
        hashes_ids, inherited = self.has_hashed_ids(annotations), struct.all_members
        self.modules.append(identifier(name))  # a member's type may be declared in place
        for member in members.children:
            earlier = struct.members or inherited
            struct.members += self.members(member, {}, earlier[-1].id + 1 if earlier else 0, hashes_ids)
        del self.modules[-1], self.unfinished[struct]
        return struct

    def has_hashed_ids(self, annotations: Annotations) -> bool:
        return _word(annotations["autoid"]) != "sequential" if "autoid" in annotations else self.hashes_ids[-1]

    def members(self, node: Any, outer: Annotations, next_id: int, hashes_ids: bool) -> list[Member]:
        before, kind, declarators, after = node.children
        annotations, members = outer | _annotations(before, after), list[Member]()
        if self.is_set(annotations, "non_serialized"):
            return []
        element = self.type(kind)
        for token, *sizes in (declarator.children for declarator in declarators.children):
            name, number = identifier(token), next_id + len(members)
            if annotations.get("id"):
                number = self.integer(annotations["id"], most=_LARGEST_ID)
            elif hashes_ids or "hashid" in annotations:
                given = self.value(annotations["hashid"]) if annotations.get("hashid") else ""
                number = types.hashed_id(str(given) or name)
            key, optional = self.is_set(annotations, "key"), self.is_set(annotations, "optional")
            members.append(Member(name, self.sized(element, sizes), number, key, optional))
        return members

    def is_set(self, annotations: Annotations, name: str) -> bool:
        return name in annotations and (annotations[name] is None or bool(self.value(annotations[name])))

    def union(self, annotations: Annotations, name: Any, body: Any) -> Union:
        union: Union = self.aggregate(Union(self.qualified(name), types.INT32, []), name, body is not None)
        if body is None:
            return union
        of_switch, switch, cases = body.children
        self.modules.append(identifier(name))
        union.extensibility, union.discriminator = _extensibility(annotations), self.type(switch)
        union.keyed = self.is_set(_annotations(of_switch), "key")
        for before, labels, declaration in (case.children for case in cases.children):
            values = [label for label in labels.children if label.data != "default"]
            for member in self.members(declaration, _annotations(before), len(union.members), hashes_ids=False):
                member.labels = tuple(self.label(value, union.discriminator) for value in values)
                member.is_default = len(values) < len(labels.children)
                union.members.append(member)
        del self.modules[-1], self.unfinished[union]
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
