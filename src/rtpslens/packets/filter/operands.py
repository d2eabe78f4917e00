"""What a filter compares: fields, slices of them, functions and arithmetic, and constants."""

import ipaddress
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from lark import Token, Tree

from ..batch import TABLES, Array, Batch, Column, column_of, mapped, objects, repeated
from ..fields import field_types, members_arithmetic
from ..fields.field_types import ANY, BYTES, NUMBER, TEXT, FieldType
from ..fields.lookup import find_field, no_such_field
from ..fields.registry import Field
from .syntax import FilterError, unquoted

Node: TypeAlias = "Tree[Token] | Token"
_INDEX = r"-?(?:0[xX][0-9a-fA-F]{1,8}|0[0-7]{0,9}|[1-9][0-9]{0,9})"
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: (a - np.fmod(a, b)) // b,  # both as in C
    "%": np.fmod,
    "&": operator.and_,
    "bitwise_and": operator.and_,
}


class Operand(NamedTuple):
    type: FieldType
    column: Callable[[Batch], Column]
    fields: tuple[Field, ...]
    names: dict[str, int] = {}


def is_constant(node: Node) -> bool:
    if isinstance(node, Token):
        return node.type == "STRING" or find_field(node) is None
    return node.data == "arithmetic" and is_constant(node.children[0]) and is_constant(node.children[2])


def constant(node: Node, like: Operand) -> Any:
    """A constant has no type of its own: it is read as what it is compared with."""
    field_type = like.type
    if isinstance(node, Tree) and field_type is ANY and is_constant(node):
        left, sign, right = node.children
        return members_arithmetic.calculated(str(sign), _member_number(left, like), _member_number(right, like))
    if isinstance(node, Tree):
        if not is_constant(node) or field_type.family != "number":
            raise FilterError.at(node, "a constant is needed here")
        a, b = (constant(node.children[index], like) for index in (0, 2))
        if not b and node.children[1] in ("/", "%"):
            raise FilterError.at(node, "this divides by zero")
        return field_type.parse(str(int(_ARITHMETIC[str(node.children[1])](a, b))))
    text = str(node)
    if node.type == "STRING":
        content = unquoted(node)
        if field_type in (BYTES, field_types.PROTOCOL):
            return content
        if node.startswith("'") and len(content) == 1 and field_type.family == "number":
            return content[0]
        text = content.decode(errors="replace")
    if text.lower() in like.names:
        return like.names[text.lower()]
    try:
        return field_type.parse(text)
    except (ValueError, OverflowError):
        if re.fullmatch(r"[a-z]\w*(\.\w+)+", node):
            raise FilterError.at(node, no_such_field(node)) from None
        article = "" if field_type.name in ("bytes", "seconds") else "an " if field_type.name[0] == "I" else "a "
        raise FilterError.at(node, f"{node} cannot be read as {article}{field_type.name}") from None


def subnet(node: Node, like: Operand) -> tuple[Operand, Any] | None:
    """Return the operand and a constant such as `10.0.0.0/8`, each with the host's bits cleared."""
    if like.type.family not in ("ipv4", "ipv6") or not isinstance(node, Token) or "/" not in node:
        return None
    is_v4 = like.type.family == "ipv4"
    try:
        network = (ipaddress.IPv4Network if is_v4 else ipaddress.IPv6Network)(node.strip('"'), strict=False)
    except ValueError:
        raise FilterError.at(node, f"{node} cannot be read as a subnet") from None
    if is_v4:
        return changed(like, like.type, lambda values: values & int(network.netmask)), int(network.network_address)
    return _masked(like, network.netmask.packed), network.network_address.packed


def changed(inner: Operand, field_type: FieldType, change: Callable[[Array], Array]) -> Operand:
    """Apply a change to an operand's values. An occurrence that becomes None is dropped."""

    def column(batch: Batch) -> Column:
        found = inner.column(batch)
        found = found._replace(values=change(found.values))
        return found if field_type.is_numeric else found.where(np.not_equal(found.values, None))  # type: ignore[call-overload]

    return Operand(field_type, column, inner.fields)


def _each(inner: Operand, field_type: FieldType, function: Callable[[Any], object]) -> Operand:
    return changed(
        inner, field_type, lambda values: mapped(function, values, np.int64 if field_type.is_numeric else object)
    )


def _masked(inner: Operand, mask: bytes) -> Operand:
    return _each(inner, inner.type, lambda value: bytes(map(operator.and_, value, mask)))


def as_bytes(value: Any) -> bytes:
    """Return a value's bytes. Of the numbers, only an IPv4 address comes here."""
    return value if isinstance(value, bytes) else value.encode() if isinstance(value, str) else value.to_bytes(4, "big")


def pairs(a: Column, b: Column) -> tuple[Column, Array]:
    """Return each occurrence of `a` once for each of `b` in the same frame, and the values of those."""
    first, last = (np.searchsorted(b.frame, a.frame, side) for side in ("left", "right"))
    index, nth = repeated(last - first)
    return a.where(index), b.values[first[index] + nth]


class _Range(NamedTuple):
    start: int
    sign: str | None
    second: int | None

    def bounds(self, size: int) -> tuple[int, int]:
        """Return its first index and the one after its last. Negative ones count from the end."""
        start = self.start + size if self.start < 0 else self.start
        if self.second is None:
            return start, size if self.sign else start + 1
        if self.sign == ":":
            return start, start + self.second
        return start, self.second + 1 + (size if self.second < 0 else 0)


def _ranges(token: Token) -> list[_Range]:
    """Parse `[i:length]`, `[i-last]`, `[i]`, `[:length]` and `[i:]`, and several of them with commas between."""
    ranges = []
    for part in token.strip("#[]").split(","):
        match = re.fullmatch(rf"({_INDEX})?(?:([:-])({_INDEX})?)?", part.strip())
        start, second = (NUMBER.parse(match[group]) if match and match[group] else None for group in (1, 3))
        if not match or not match[0] or (match[2] == ":" and second is not None and second <= 0):
            raise FilterError.at(token, "a slice is written [start:length] or [first-last]")
        ranges.append(_Range(start or 0, match[2], second))
    return ranges


def _in_layers(inner: Operand, token: Token) -> Operand:
    """`ip.src#2` is in a frame's second IP header, and `ip.src#[-1]` in its last."""
    protocol, ranges = inner.fields[0].name.partition(".")[0], _ranges(token)
    table = protocol if protocol in TABLES else "messages" if protocol in ("rtps", "ros", "dds") else "frames"

    def is_chosen(key: int) -> bool:
        layer, count = divmod(key, 1 << 32)
        return any(start <= layer < end for start, end in (each.bounds(count + 1) for each in ranges))

    def column(batch: Batch) -> Column:
        found, rows = inner.column(batch), batch.rows(table)
        first, last = (np.searchsorted(rows.frame, found.frame, side) for side in ("left", "right"))
        layers = np.maximum(np.searchsorted(rows.start, found.at, "right") - first, 1)
        return found.where(mapped(is_chosen, layers << 32 | last - first, bool))

    return inner._replace(column=column)


def _slice(inner: Operand, token: Token) -> Operand:
    if inner.type.family in ("number", "time"):
        raise FilterError.at(token, "only bytes, text and addresses can be sliced")
    if inner.type.family == "any":
        inner = _each(inner, ANY, lambda value: value if isinstance(value, (bytes, str)) else None)
    ranges = _ranges(token)

    def cut(value: Any) -> bytes | None:
        data, parts = as_bytes(value), []
        for start, end in (each.bounds(len(data)) for each in ranges):
            if not 0 <= start < end <= len(data):
                return None
            parts.append(data[start:end])
        return b"".join(parts)

    return _each(inner, BYTES, cut)


def _extreme(name: Token, arguments: list[Node]) -> Operand:
    """`min` and `max` give one value for a frame, of all the occurrences of all their arguments."""
    operands = [operand(node) for node in arguments if not is_constant(node)] or [operand(arguments[0])]
    first, reduce = operands[0], (np.minimum if name == "min" else np.maximum).reduceat
    constants = [constant(node, first) for node in arguments if is_constant(node)]
    if first.type.family == "any" or any(each.type.family != first.type.family for each in operands):
        raise FilterError.at(name, f"{name}() takes fields of one type")

    def column(batch: Batch) -> Column:
        columns = [each.column(batch) for each in operands]
        frames = batch.frames.frame
        frame = np.concatenate([*(each.frame for each in columns), *(frames for _ in constants)])
        fixed = (np.full(len(frames), value, columns[0].values.dtype) for value in constants)
        order = frame.argsort(kind="stable")
        values = np.concatenate([*(each.values for each in columns), *fixed])[order]
        frame, starts = np.unique(frame[order], return_index=True)
        return column_of(frame, frame, 0, reduce(values, starts) if len(starts) else values)

    return Operand(first.type, column, tuple(field for each in operands for field in each.fields), first.names)


def _call(name: Token, arguments: list[Node]) -> Operand:
    if name in ("min", "max"):
        return _extreme(name, arguments)
    if len(arguments) > 1:
        raise FilterError.at(name, f"{name}() takes one argument")
    inner = operand(arguments[0])

    def counted(batch: Batch) -> Column:
        frame, counts = np.unique(inner.column(batch).frame, return_counts=True)
        return column_of(frame, frame, 0, counts)

    family = inner.type.family
    if name == "count":
        return Operand(NUMBER, counted, inner.fields)
    if name == "string":
        return _each(
            inner, TEXT, str if family == "number" else field_types.MAC.text if family == "bytes" else inner.type.text
        )
    if family == "any" and name in members_arithmetic.FUNCTIONS:
        return _each(inner, ANY, members_arithmetic.FUNCTIONS[name])
    if name == "len" and family in ("text", "bytes"):
        return _each(inner, NUMBER, lambda value: len(as_bytes(value)))
    if name in ("upper", "lower") and family == "text":
        return _each(inner, TEXT, getattr(str, name))
    if name == "abs" and family in ("number", "time"):
        return changed(inner, inner.type, np.abs)
    if name in ("len", "upper", "lower", "abs"):
        raise FilterError.at(name, f"{name}() does not take a field of type {inner.type.name}")
    raise FilterError.at(
        name, f'there is no function "{name}"; there are abs, count, len, lower, max, min, string and upper'
    )


def as_member(inner: Operand) -> Operand:
    """Return an operand whose values are Python's own, as those of members are. A time becomes seconds."""
    if inner.type.family == "time":
        return _each(inner, ANY, lambda nanoseconds: nanoseconds / field_types.SECOND)
    return _each(inner, ANY, lambda value: value) if inner.type.is_numeric else inner._replace(type=ANY)


def _member_number(node: Node, like: Operand) -> Any:
    value = constant(node, like)
    try:
        return members_arithmetic.number(value) if isinstance(value, str) else value
    except ValueError:
        raise FilterError.at(node, f"{value} cannot be read as a number") from None


def _member_arithmetic(left: Node, sign: str, right: Node, inner: Operand, other: Operand | None) -> Operand:
    """`inner` is the first side that is not a constant, and `other` the second."""
    inner, other = as_member(inner), other and as_member(other)
    fixed = None if other else _member_number(left if is_constant(left) else right, inner)

    def column(batch: Batch) -> Column:
        found = inner.column(batch)
        found, others = pairs(found, other.column(batch)) if other else (found, objects([fixed] * len(found.at)))
        sides = (others, found.values) if is_constant(left) else (found.values, others)
        return found._replace(values=objects(list(map(partial(members_arithmetic.calculated, sign), *sides))))

    return changed(Operand(ANY, column, inner.fields + (other.fields if other else ())), ANY, lambda values: values)


def _arithmetic(node: "Tree[Token]") -> Operand:
    left, sign, right = node.children
    function, is_and = _ARITHMETIC[str(sign)], _ARITHMETIC[str(sign)] is operator.and_
    inner = operand(right if is_constant(left) else left)
    other = None if is_constant(left) or is_constant(right) else operand(right)
    if inner.type is ANY or (other and other.type is ANY):
        return _member_arithmetic(left, str(sign), right, inner, other)
    if is_and and inner.type.family in ("bytes", "ipv6") and is_constant(right):
        return _masked(inner, constant(right, inner))
    if not inner.type.is_numeric:
        raise FilterError.at(node, f"{sign} does not work on a field of type {inner.type.name}")
    like = inner._replace(type=NUMBER) if inner.type.family == "time" and sign in ("*", "/") else inner

    def column(batch: Batch) -> Column:
        found = inner.column(batch)
        found, others = pairs(found, other.column(batch)) if other else (found, np.full(len(found.at), fixed))
        a, b = (others, found.values) if is_constant(left) else (found.values, others)
        defined = b != 0 if sign in ("/", "%") else slice(None)
        return found.where(defined)._replace(values=function(a[defined], b[defined]))  # type: ignore[arg-type]

    if other and not other.type.is_numeric:
        raise FilterError.at(right, f"{sign} does not work on a field of type {other.type.name}")
    fixed = 0 if other else constant(left if is_constant(left) else right, like)
    field_type = field_types.SECONDS if other and inner.type.family == "time" else inner.type
    return Operand(field_type, column, inner.fields + (other.fields if other else ()))


def operand(node: Node) -> Operand:
    if isinstance(node, Token):
        if node.type == "STRING" or not re.match(r"[A-Za-z_]", node):
            raise FilterError.at(node, f"a field is needed here, not {node}")
        if (field := find_field(node)) is None:
            raise FilterError.at(node, no_such_field(node))
        return Operand(field.type, field.column, (field,), {name.lower(): value for value, name in field.names.items()})
    children: list[Any] = node.children
    if node.data == "slice":
        return _slice(operand(children[0]), children[1])
    if node.data == "call":
        return _call(children[0], children[1:])
    if node.data == "layer":
        return _in_layers(operand(children[0]), children[1])
    if node.data == "arithmetic":
        return _arithmetic(node)
    raise FilterError.at(node, "a field is needed here, not a condition")
