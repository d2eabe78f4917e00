"""Writes types as IDL that compilers accept. Names come from captures, so each is made an identifier first."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .. import types
from ..comparison import digest
from ..types import Array, Bitmask, Enum, Map, Member, Sequence, Struct, Type, Union

_KEYWORDS = re.compile(
    "abstract|alias|any|attribute|bitfield|bitmask|bitset|boolean|case|char|component|connector|const|consumes|context|"
    "custom|default|double|emits|enum|eventtype|exception|factory|false|finder|fixed|float|getraises|getter|home|"
    "import|in|inout|u?int(8|16|32|64)|interface|local|long|manages|map|mirrorport|module|multiple|native|object|octet|"
    "oneway|out|port|porttype|primarykey|private|provides|public|publishes|raises|readonly|sequence|setraises|setter|"
    "short|string|struct|supports|switch|true|truncatable|typedef|typeid|typename|typeprefix|union|unsigned|uses|"
    "valuebase|valuetype|void|wchar|wstring",
    re.IGNORECASE,
)
Named = Struct | Union | Enum | Bitmask


def _key_step(step: str) -> str:
    name, index = types.name_and_index(step)
    return _identifier(name) + ("" if index is None else f"[{index}]")


def _identifier(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", name)
    if not name[:1].isalpha():
        return f"x{name}"
    return f"_{name}" if _KEYWORDS.fullmatch(name) else name


class IdlWriter:
    """Gives the text of one type after another, and declares each of their parts once."""

    def __init__(self) -> None:
        self._digests: dict[str, str] = {}
        """The digest of each type that has been declared, by its name."""
        self._root: list[str] = []
        self._typedefs = 0

    def lines(self, whole: Struct | Union) -> list[str]:
        """Return the declarations that a type adds.

        If its names are already taken, it is declared in a module `version_2`.
        """
        named = {part: digest(part) for part in types.walk(whole) if isinstance(part, Named)}
        self._root, version = [], 1
        while any(self._digests.get(self.name(part), hashed) != hashed for part, hashed in named.items()):
            version += 1
            self._root = [f"version_{version}"]
        new = {self.name(part): part for part in named if self.name(part) not in self._digests}
        self._digests.update({name: named[part] for name, part in new.items()})
        blocks: list[tuple[Named, list[str]]] = []
        pending = set(new.values())
        for part in new.values():
            for ahead in dict.fromkeys(map(types.innermost, types.parts(part))):
                if isinstance(ahead, (Struct, Union)) and ahead in pending:  # the type is recursive
                    keyword = "union" if isinstance(ahead, Union) else "struct"
                    blocks.append((ahead, [f"{keyword} {self._path(ahead)[-1]};"]))
            blocks.append((part, self._declaration(part, pending)))
            pending.remove(part)
        return list(self._in_modules(blocks))

    def _path(self, kind: Named) -> list[str]:
        return self._root + [_identifier(part) for part in kind.name.removeprefix("::").split("::")]

    def name(self, kind: Named) -> str:
        """Return the full name under which a part of the latest type is declared."""
        return "::" + "::".join(self._path(kind))

    def _in_modules(self, blocks: list[tuple[Named, list[str]]]) -> Iterator[str]:
        opened: list[str] = []
        for modules, lines in [*((self._path(kind)[:-1], lines) for kind, lines in blocks), ([], [])]:
            while opened != modules[: len(opened)]:
                opened.pop()
                yield "  " * len(opened) + "};"
            for module in modules[len(opened) :]:
                yield "  " * len(opened) + f"module {module} {{"
                opened.append(module)
            yield from ("  " * len(opened) + line for line in lines)

    def _declaration(self, kind: Named, pending: set[Named]) -> list[str]:
        name = self._path(kind)[-1]
        if isinstance(kind, (Enum, Bitmask)):
            return _enumeration(kind, name)
        typedefs: list[str] = []
        heading = f"@{kind.extensibility} " if kind.extensibility else ""
        if isinstance(kind, Union):
            switch = ("@key " if kind.keyed else "") + self._spelled(kind.discriminator, typedefs)
            heading, next_id = f"{heading}union {name} switch ({switch})", 0
        else:
            heading += f"struct {name} : {self.name(kind.base)}" if kind.base else f"struct {name}"
            inherited = kind.base.all_members if kind.base else []
            next_id = inherited[-1].id + 1 if inherited else 0
        lines, keylist = [], kind.keylist if isinstance(kind, Struct) else ()
        for member in _in_order(kind):
            shows_id = member.id != next_id and (isinstance(kind, Struct) or kind.extensibility == "mutable")
            notes = {"@key": member.key and not keylist, "@optional": member.optional, f"@id({member.id})": shows_id}
            notes["@external"] = member.type in pending
            words = [*self._labels(kind, member), *(note for note, holds in notes.items() if holds)]
            lines.append(f"  {' '.join([*words, self._declarator(member.type, member.name, typedefs)])};")
            next_id = member.id + 1
        keys = " ".join(".".join(map(_key_step, path.split("."))) for path in keylist)
        return [*typedefs, f"{heading} {{", *lines, "};", *([f"#pragma keylist {name} {keys}"] if keys else [])]

    def _labels(self, kind: Struct | Union, member: Member) -> Iterator[str]:
        if member.is_default:
            yield "default:"
            return
        switch = kind.discriminator if isinstance(kind, Union) else None
        for label in member.labels:
            if isinstance(switch, Enum) and label in switch.literals:
                yield f"case {self.name(switch).rpartition('::')[0]}::{_identifier(switch.literals[label])}:"
            elif switch is types.BOOLEAN:
                yield "case TRUE:" if label else "case FALSE:"
            else:
                yield f"case '\\x{label & 0xFF:02x}':" if switch is types.CHAR else f"case {label}:"

    def _declarator(self, kind: Type, name: str, typedefs: list[str]) -> str:
        if not isinstance(kind, Array):
            return f"{self._spelled(kind, typedefs)} {_identifier(name)}"
        sizes = "".join(f"[{size}]" for size in kind.dimensions)
        return f"{self._spelled(kind.element, typedefs)} {_identifier(name)}{sizes}"

    def _spelled(self, kind: Type, typedefs: list[str]) -> str:
        """An array inside another collection has no spelling, so it is given a name, in `typedefs`."""
        if isinstance(kind, Named):
            return self.name(kind)
        if isinstance(kind, Array):
            self._typedefs += 1
            name = f"Array_{self._typedefs}"
            typedefs.append(f"typedef {self._declarator(kind, name, typedefs)};")
            return name
        if not isinstance(kind, (Sequence, Map)):
            return types.spelling(kind)
        arguments = [self._spelled(part, typedefs) for part in types.parts(kind)]
        arguments += [str(kind.bound)] if kind.bound else []
        return f"{'map' if isinstance(kind, Map) else 'sequence'}<{', '.join(arguments)}>".replace(">>", "> >")


def _in_order(kind: Struct | Union) -> list[Member]:
    """Order a member's annotations.

    After a member named id, Cyclone 0.10's compiler cannot read @id. In a mutable type, that member can be moved to
    the end.
    """
    names = [member.name.lower() for member in kind.members]
    later = kind.members[names.index("id") :] if "id" in names and kind.extensibility == "mutable" else []
    if all(after.id == before.id + 1 for before, after in pairwise(later)):
        return kind.members
    return sorted(kind.members, key=lambda member: member.name.lower() == "id")


def _enumeration(kind: Enum | Bitmask, name: str) -> list[str]:
    heading = f"@bit_bound({kind.bit_bound}) " if kind.bit_bound != 32 else ""
    if isinstance(kind, Enum):
        heading += f"@{kind.extensibility} enum" if kind.extensibility in ("final", "appendable") else "enum"
        numbered, annotation = kind.literals, "value"
    else:
        heading, numbered, annotation = f"{heading}bitmask", kind.flags, "position"
    in_order = list(numbered) == list(range(len(numbered)))
    entries = [("" if in_order else f"@{annotation}({at}) ") + _identifier(text) for at, text in numbered.items()]
    return [f"{heading} {name} {{ {', '.join(entries)} }};"]
