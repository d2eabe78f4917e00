"""Builds a type from the XML in which OpenSplice describes it (`sd_serializerXMLTypeinfo.c`)."""

from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring

from .. import types
from ..types import Array, Definition, Enum, Member, Sequence, String, Struct, Type, Union, UnusableType
from .layouts import Builder, final

_SIMPLE: dict[str, Type] = {
    "Boolean": types.BOOLEAN,
    "Char": types.CHAR,
    "WChar": types.WCHAR,
    "Octet": types.OCTET,
    "Short": types.INT16,
    "UShort": types.UINT16,
    "Long": types.INT32,
    "ULong": types.UINT32,
    "LongLong": types.INT64,
    "ULongLong": types.UINT64,
    "Float": types.FLOAT32,
    "Double": types.FLOAT64,
    "Time": final("c_time", seconds=types.INT32, nanoseconds=types.UINT32),
}
_DECLARATIONS = ("Struct", "Union", "Enum", "TypeDef")
_Scope = tuple[str, ...]


class _XmlBuilder(Builder):
    def __init__(self, top: Element) -> None:
        super().__init__()
        self._declared: dict[_Scope, Element] = {}
        waiting: list[tuple[_Scope, Element]] = [((), top)]
        for scope, element in waiting:
            if element.tag == "Module" or element.tag in _DECLARATIONS:
                scope = (*scope[: types.MAX_DEPTH], element.attrib["name"])
            if element.tag in _DECLARATIONS:
                self._declared[scope] = element
            waiting += ((scope[:-1] if element.tag == "TypeDef" else scope, child) for child in element)

    def named(self, name: str, scope: _Scope) -> Type:
        """Look a name up as IDL does, from the innermost scope outwards."""
        parts = tuple(name.removeprefix("::").split("::"))
        depths = [0] if name.startswith("::") else range(len(scope), -1, -1)
        path = next((path for depth in depths if (path := scope[:depth] + parts) in self._declared), None)
        if path is None:
            raise UnusableType(f"it does not describe {name}")
        if path not in self.built:
            with self.nested(path):
                self._build(self._declared[path], path)
        return self.built[path]

    def _build(self, element: Element, path: _Scope) -> None:
        name = "::".join(path)
        if element.tag == "TypeDef":
            self.built[path] = self._inside(element, path[:-1])
        elif element.tag == "Enum":
            self.built[path] = Enum(name, {int(each.attrib["value"]): each.attrib["name"] for each in element})
        elif element.tag == "Struct":
            self.built[path] = struct = Struct(name, [], "final")
            for number, member in enumerate(element.findall("Member")):
                struct.members.append(Member(member.attrib["name"], self._inside(member, path), number))
        else:
            switch = self._inside(element.findall("SwitchType")[0], path)
            self.built[path] = union = Union(name, switch, [], "final")
            for number, case in enumerate(element.findall("Case"), 1):
                labels = tuple(_label(label.attrib["value"], switch) for label in case.findall("Label"))
                kind, is_default = self._inside(case, path), case.find("Default") is not None
                union.members.append(Member(case.attrib["name"], kind, number, labels=labels, is_default=is_default))

    def _inside(self, parent: Element, scope: _Scope) -> Type:
        """Return the type that an element's first child stands for."""
        element = parent[0]
        if element.tag in _SIMPLE:
            return _SIMPLE[element.tag]
        if element.tag == "String":
            return String(int(element.get("length", 0)))
        if element.tag not in ("Sequence", "Array"):
            return self.named(element.attrib["name"], scope)
        with self.nested(element):
            inner, size = self._inside(element, scope), int(element.get("size", 0))
        if element.tag == "Sequence" or not size:
            return Sequence(inner, size)
        return Array(inner.element, (size, *inner.dimensions)) if isinstance(inner, Array) else Array(inner, (size,))


def _label(text: str, switch: Type) -> int:
    if isinstance(switch, Enum):
        return {name: value for value, name in switch.literals.items()}[text]
    if switch is types.BOOLEAN:
        return int(text.lower() == "true")
    return ord(text) if switch is types.CHAR and len(text) == 1 else int(text)


@lru_cache(maxsize=256)
def described_type(xml: str, name: str, keys: tuple[str, ...]) -> Definition | None:
    """Return the type of this name, with a topic's keys. None if the description is unusable."""
    if "<!" in xml:  # a document type could declare entities
        return None
    try:
        kind = types.validated(_XmlBuilder(fromstring(xml)).named(name, ()))
    except (ParseError, LookupError, ValueError):
        return None
    if isinstance(kind, Struct):
        types.add_keys(kind, keys)
    return Definition(kind, "OpenSplice's description of the topic")
