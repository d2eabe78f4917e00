"""The decoder and the IDL reader against Cyclone's Python serializer, on generated types and values."""

import itertools
from typing import Any, NamedTuple, Optional

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtpslens.payload.decoder import Decoder
from rtpslens.payload.idl.reader import read_idl
from rtpslens.payload.idl.writer import IdlWriter
from rtpslens.wire import vendors

idl = pytest.importorskip("cyclonedds.idl")
from cyclonedds.idl import annotations, types  # noqa: E402
from cyclonedds.idl._support import Endianness  # noqa: E402

NUMBERS = itertools.count()


class Generated(NamedTuple):
    """A type as IDL spells it and as Cyclone's binding does, and its values as ours and as Cyclone's."""

    spelling: str
    binding: Any
    values: st.SearchStrategy
    declarations: str = ""


def alike(spelling, binding, values):
    return Generated(spelling, binding, values.map(lambda value: (value, value)))


def integers(bits, signed):
    name, least = f"{'' if signed else 'u'}int{bits}", -(1 << bits - 1) if signed else 0
    return alike(name, getattr(types, name), st.integers(least, least + (1 << bits) - 1))


TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=5)
SIMPLE = [
    *(integers(bits, signed) for bits in (8, 16, 32, 64) for signed in (True, False)),
    alike("boolean", bool, st.booleans()),
    alike("float", types.float32, st.floats(width=32, allow_nan=False, allow_infinity=False)),
    alike("double", types.float64, st.floats(allow_nan=False, allow_infinity=False)),
    alike("char", types.char, st.characters(min_codepoint=32, max_codepoint=126)),
    alike("string", str, TEXT),
    alike("string<20>", types.bounded_str[20], TEXT),
]


def split(pairs):
    return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]


@st.composite
def enums(draw):
    name = f"E{next(NUMBERS)}"
    literals = {
        f"{name}_{value}": value for value in sorted(draw(st.sets(st.integers(0, 300), min_size=1, max_size=3)))
    }
    binding = idl.make_idl_enum(name, name, literals)
    text = f"enum {name} {{ {', '.join(f'@value({value}) {literal}' for literal, value in literals.items())} }};\n"
    return Generated(name, binding, st.sampled_from([(literal, binding[literal]) for literal in literals]), text)


@st.composite
def collections(draw, elements):
    element, name, size = draw(elements), f"C{next(NUMBERS)}", draw(st.integers(1, 3))
    # An array of arrays is one array in IDL, and two in the binding.
    if draw(st.booleans()) and "array" not in repr(element.binding).split("[")[0]:
        text, binding, least = f"typedef {element.spelling} {name}[{size}];\n", types.array[element.binding, size], size
    else:
        text, binding, least = f"typedef sequence<{element.spelling} > {name};\n", types.sequence[element.binding], 0
    values = st.lists(element.values, min_size=least, max_size=size).map(split)
    return Generated(name, binding, values, element.declarations + text)


@st.composite
def unions(draw, members):
    name, (first, second) = f"U{next(NUMBERS)}", draw(st.tuples(members, members))
    extensibility = draw(st.sampled_from(["final", "appendable"]))
    cases = {"a": types.case[[1], first.binding], "b": types.case[[-7], second.binding]}
    binding = getattr(annotations, extensibility)(idl.make_idl_union(name, name, cases, discriminator=types.int16))
    body = f"case 1: {first.spelling} a; case -7: {second.spelling} b;"
    text = f"@{extensibility} union {name} switch (short) {{ {body} }};\n"
    values = first.values.map(lambda pair: ({"_d": 1, "a": pair[0]}, binding(a=pair[1])))
    values |= second.values.map(lambda pair: ({"_d": -7, "b": pair[0]}, binding(b=pair[1])))
    return Generated(name, binding, values, first.declarations + second.declarations + text)


@st.composite
def structs(draw, members):
    name, extensibility = f"S{next(NUMBERS)}", draw(st.sampled_from(["final", "appendable", "mutable"]))
    fields, lines, values, declarations = {}, "", {}, ""
    for index, (member, is_optional) in enumerate(
        draw(st.lists(st.tuples(members, st.booleans()), min_size=1, max_size=4))
    ):
        fields[f"m{index}"] = Optional[member.binding] if is_optional else member.binding  # noqa: UP045
        values[f"m{index}"] = member.values | st.just((None, None)) if is_optional else member.values
        lines += f"{'@optional ' if is_optional else ''}{member.spelling} m{index}; "
        declarations += member.declarations
    binding = getattr(annotations, extensibility)(idl.make_idl_struct(name, name, fields))

    def both(pairs):
        ours, theirs = (dict(zip(pairs, side, strict=True)) for side in split(pairs.values()))
        return ours, binding(**theirs)

    text = f"{declarations}@{extensibility} struct {name} {{ {lines}}};\n"
    return Generated(name, binding, st.fixed_dictionaries(values).map(both), text)


MEMBERS = st.recursive(
    st.sampled_from(SIMPLE) | enums(), lambda inner: collections(inner) | structs(inner) | unions(inner), max_leaves=4
)


@settings(max_examples=100)
@given(structs(MEMBERS), st.data(), st.booleans(), st.sampled_from(list(Endianness)))
def test_what_cyclone_serializes_is_decoded_to_the_same_value(tmp_path_factory, generated, data, xcdr2, order):
    ours, theirs = data.draw(generated.values)
    payload = theirs.serialize(endianness=order, use_version_2=xcdr2)
    file, text = tmp_path_factory.getbasetemp() / "generated.idl", generated.declarations
    for _ in range(2):  # as the test wrote it, and then as our writer does
        file.write_text(text)
        kind = read_idl(file, lambda *_: None, lambda name: None, {}).types[generated.spelling]
        assert Decoder(kind, vendors.of(vendors.CYCLONE).encoding).decode(payload, for_json=True) == ours
        text = "\n".join(IdlWriter().lines(kind))
