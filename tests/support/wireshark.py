"""tshark as a second opinion, and display filters made from the values that a capture really holds."""

import re
import shutil
import subprocess
from functools import cache

import pytest
from hypothesis import strategies as st

from rtpslens.capture import source_of
from rtpslens.packets import FIELDS, Reader
from rtpslens.packets.crosscheck import shared_fields
from rtpslens.packets.fields import field_types
from rtpslens.packets.filter.syntax import quoted

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark, to compare with Wireshark")

ORDERINGS = ["==", "eq", "!=", "ne", "===", "~=", ">", "gt", "<", "lt", ">=", "ge", "<=", "le"]
#: Values depend on the filter itself, are too long to write, or are no values in Wireshark.
UNFIT = re.compile(r"displayed|^frame\.time$|timestamp$|^_ws\.|^data$|fragments$")


def tshark(*arguments):
    return subprocess.run(
        ["tshark", "-n", *map(str, arguments)] if "-r" in arguments else ["tshark", *arguments],
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def field_options(names):
    return ["-T", "fields", *(word for name in names for word in ("-e", name))]


@cache
def values_in(path):
    found = {}
    for batch in Reader([source_of(path)]):
        for field in (field for field in shared_fields() if field.type is not field_types.NOTE):
            found.setdefault(field.name, set()).update(field.column(batch).values.tolist())
    return {name: sorted(values) for name, values in found.items() if values and not UNFIT.search(name)}


def written(field, value):
    if field.type is field_types.TEXT:
        return quoted(value)
    return value[:40].hex(":") if field.type is field_types.BYTES else field.type.text(value)


@st.composite
def relations(draw, path):
    known = values_in(path)
    field = FIELDS[draw(st.sampled_from(sorted(known)))]
    name, field_type, values = field.name, field.type, st.sampled_from(known[field.name])
    value, sign = draw(values), draw(st.sampled_from(ORDERINGS))
    low, high = (written(field, each) for each in sorted(draw(st.tuples(values, values))))
    choices = [name, f"count({name}) {sign} {draw(st.integers(1, 3))}", f"{name} == {low}", f"{name} != {low}"]
    if field_type is not field_types.BOOLEAN:
        quantifier = draw(st.sampled_from(["", "", "any ", "all "]))
        choices += [f"{quantifier}{name} {sign} {low}", f"{name} in {{{low}, {high}}}", f"{name} not in {{{low}}}"]
    if field_type.family == "number" and field_type is not field_types.BOOLEAN:
        mask = draw(st.integers(1, 127))
        choices += [f"{name} & {mask}", f"{name} & {mask} == {value & mask}", f"{name} in {{{low} .. {high}}}"]
    if field_type is field_types.IPV4 or field_type is field_types.IPV6:
        choices.append(f"{name} {draw(st.sampled_from(['==', '!=']))} {low}/{draw(st.integers(1, 32))}")
    if field_type.family in ("bytes", "text") and value:
        data = value if isinstance(value, bytes) else value.encode()
        start = draw(st.integers(0, min(len(data), 20) - 1))
        part = data[start : start + 3]
        choices += [
            f"{name}[{start}:{len(part)}] {sign} {part.hex(':')}",
            f"{name}[{start}-{start + len(part) - 1}] == {part.hex(':')}",
            f"{name}[-1] == {data[-1]:02x}",
            f"len({name}) {sign} {len(data)}",
        ]
        if field_type is field_types.TEXT and part.isalnum():
            choices += [f'{name} contains "{part.decode()}"', f'{name} matches "^.*{part.decode().upper()}"']
        elif field_type is field_types.BYTES:
            choices.append(f"{name} contains {part.hex(':')}")
    return draw(st.sampled_from(choices[::-1]))


def filters(path):
    protocols = st.sampled_from(["rtps", "udp", "ip", "ipv6", "arp", "icmp", "igmp", "vlan", "eth", "tcp"])
    joints = st.sampled_from(["&&", "and", "||", "or"])
    return st.recursive(
        st.one_of(relations(path), relations(path).map("({})".format), protocols),
        lambda inner: (
            st.tuples(inner, joints, inner).map(" ".join) | inner.map("!({})".format) | inner.map("not {}".format)
        ),
        max_leaves=4,
    )
