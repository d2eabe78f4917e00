"""Reads and writes ROS 2's .msg, .srv and .action text.

Interfaces go by their ROS names here, such as `std_msgs/msg/String` and `std_srvs/srv/Trigger_Request`.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from .. import types
from ..types import FILLER, Array, Member, Sequence, String, Struct, Type, UnusableType

#: The parts of each kind of file, as the endings of their types' names.
PARTS = {"msg": ("",), "srv": ("_Request", "_Response"), "action": ("_Goal", "_Result", "_Feedback")}
_GOAL_ID = "unique_identifier_msgs/UUID goal_id\n"
#: The messages in which rosidl wraps an action's three parts. {} is the action's own name.
_ACTION_WRAPPERS = {
    "_SendGoal_Request": _GOAL_ID + "{}_Goal goal",
    "_SendGoal_Response": "bool accepted\nbuiltin_interfaces/Time stamp",
    "_GetResult_Request": _GOAL_ID,
    "_GetResult_Response": "int8 status\n{}_Result result",
    "_FeedbackMessage": _GOAL_ID + "{}_Feedback feedback",
}
_PRIMITIVES = {
    **{kind.name: kind for kind in types.INTEGERS},
    "bool": types.BOOLEAN,
    "byte": types.OCTET,
    "float32": types.FLOAT32,
    "float64": types.FLOAT64,
}
_NAMES = {kind: name for name, kind in _PRIMITIVES.items()} | {types.CHAR: "char"}
_LINE = re.compile(
    r"(?P<type>[A-Za-z][\w/]*)(?:<=(?P<bound>\d{1,9}))?(?:\[(?P<array>(?:<=)?\d{1,9}|)\])?"
    r"\s+(?P<name>[A-Za-z]\w*)(?:\s*=\s*(?P<constant>\S.*)|\s+[^\s=].*)?",
    re.ASCII,
)
_BEFORE_COMMENT = re.compile(r"""(?:[^#"']|"[^"]*"|'[^']*'|["'])*""")


#: Gives a type by its ROS name.
Resolver = Callable[[str], Type]


class Text(NamedTuple):
    """The lines that define one message."""

    lines: str
    first_line: int = 1


def dds_name(ros_name: str) -> str:
    """`pkg/msg/Name` is `pkg::msg::dds_::Name_`."""
    return "{}::{}::dds_::{}_".format(*ros_name.split("/"))


def ros_name(name: str) -> str:
    """`pkg::msg::dds_::Name_`, and `pkg::msg::Name` as rosidl's IDL has it, are `pkg/msg/Name`."""
    return re.sub(r"::dds_(::\w+)_$", r"\1", name).replace("::", "/")


def interface_of(name: str) -> str:
    """Return the name of the file that defines a type: `pkg/srv/Add_Request` is part of `pkg/srv/Add`."""
    kind = name.split("/")[1]
    endings = [*_ACTION_WRAPPERS, *PARTS[kind]] if kind == "action" else PARTS.get(kind, ())
    return next((name.removesuffix(ending) for ending in endings if name.endswith(ending)), name)


def split_interface(text: str, name: str) -> dict[str, Text]:
    """Return the messages that the text of a file defines, by their names."""
    kind = name.split("/")[1]
    parts = re.split(r"(?m)^[ \t]*---+[ \t]*(?:#.*)?$", text)
    if len(parts) != len(PARTS[kind]):
        raise UnusableType(f"it has {len(parts) - 1} lines of ---, where a .{kind} has {len(PARTS[kind]) - 1}")
    found, line = {}, 1
    for ending, part in zip(PARTS[kind], parts, strict=True):
        found[name + ending] = Text(part, line)
        line += part.count("\n")
    if kind == "action":
        found |= {name + ending: Text(lines.format(name)) for ending, lines in _ACTION_WRAPPERS.items()}
    return found


def parse_message(text: Text, name: str, resolve: Resolver) -> Struct:
    """Build a message's type. `resolve` gives the types of its members, by their ROS names."""
    members: dict[str, Member] = {}
    constants = []
    for number, written in enumerate(text.lines.split("\n"), text.first_line):
        content = _BEFORE_COMMENT.match(written)
        if not (line := content[0].strip() if content else ""):
            continue
        if not (field := _LINE.fullmatch(line)):
            raise UnusableType(f"line {number}: {line!r} is neither a field nor a constant")
        if field["constant"]:
            constants.append(f"{field['type']} {field['name']}={field['constant']}")
        elif field["name"] in members:
            raise UnusableType(f"line {number}: there is a field {field['name']} already")
        else:
            members[field["name"]] = Member(field["name"], _field_type(field, name, resolve), len(members))
    fields = list(members.values()) or [Member(FILLER, types.UINT8)]
    return Struct(dds_name(name), fields, constants=tuple(constants))


def _field_type(field: re.Match[str], within: str, resolve: Resolver) -> Type:
    name, array = field["type"], field["array"]
    element: Type
    if name in ("string", "wstring"):
        element = String(int(field["bound"] or 0), wide=name == "wstring")
    elif name == "char":  # rosidl makes it a number
        element = types.UINT8
    elif name in _PRIMITIVES:
        element = _PRIMITIVES[name]
    elif name.count("/") > 1:
        element = resolve(name)
    else:
        package, _, short = name.rpartition("/")
        element = resolve(f"{package or within.split('/')[0]}/msg/{short}")
    if array is None:
        return element
    return Array(element, (int(array),)) if array.isdigit() else Sequence(element, int(array[2:] or 0))


def message_text(message: Struct) -> str | None:
    """Return a message and those that it is made of, as a bag holds them. None if .msg cannot express the type."""
    others = [part for part in types.walk(message) if isinstance(part, Struct) and part is not message]
    sections = []
    try:
        for struct in (message, *reversed(others)):
            fields = [member for member in struct.all_members if member.name != FILLER]
            if struct.extensibility == "mutable" or any(member.optional for member in fields):
                return None
            lines = [*struct.constants, *(f"{_spelling(member.type)} {member.name}" for member in fields)]
            heading = [] if struct is message else ["=" * 80, f"MSG: {_spelling(struct)}"]
            sections.append("".join(f"{line}\n" for line in heading + lines))
    except UnusableType:
        return None
    return "".join(sections)


def _spelling(kind: Type) -> str:
    if isinstance(kind, String):
        return types.spelling(kind).replace("<", "<=").removesuffix(">")
    if isinstance(kind, Struct):
        return re.sub("/(msg|srv|action)/", "/", ros_name(kind.name))
    if isinstance(kind, (Sequence, Array)) and not isinstance(kind.element, (Sequence, Array)):
        if isinstance(kind, Sequence):
            return f"{_spelling(kind.element)}[{f'<={kind.bound}' if kind.bound else ''}]"
        if len(kind.dimensions) == 1:
            return f"{_spelling(kind.element)}[{kind.dimensions[0]}]"
    if isinstance(kind, types.Primitive) and kind in _NAMES:
        return _NAMES[kind]
    raise UnusableType(f"a .msg file cannot express {types.spelling(kind)}")
