"""Assignability by XTypes 1.3, section 7.2.4, and where a vendor departs from it."""

import pytest

from rtpslens.payload.announced.layouts import appendable, final, mutable
from rtpslens.payload.comparison import differences
from rtpslens.payload.types import INT32, Enum, Member, Sequence, String, Struct, Union
from rtpslens.wire import vendors
from rtpslens.wire.vendors import CONNEXT, CYCLONE, OPENDDS


def of(extensibility, *members):
    return Struct("T", [Member("a", INT32), *members], extensibility)


def text(make, bound):
    return make("Inner", text=String(bound))


def keyed_by(*literals):
    return of("appendable", Member("mode", Enum("Mode", dict(enumerate(literals))), 1, key=True))


def union(keyed):
    return Union("T", INT32, [Member("a", INT32, 1, labels=(1,))], "appendable", keyed)


CASES = {
    "a must-understand member that the reader lacks": (
        of("mutable", Member("b", INT32, 1, must_understand=True)),
        of("mutable"),
        {CYCLONE, OPENDDS, CONNEXT},
    ),
    "the same, but optional": (
        of("mutable", Member("b", INT32, 1, optional=True, must_understand=True)),
        of("mutable"),
        set(),
    ),
    "another id at one position": (
        of("appendable", Member("b", INT32, 5)),
        of("appendable", Member("b", INT32, 1)),
        {CYCLONE, OPENDDS},
    ),
    "one name under two ids": (
        of("mutable", Member("b", INT32, 5)),
        of("mutable", Member("b", INT32, 1)),
        {OPENDDS, CONNEXT},
    ),
    "a bound in a nested final type": (
        appendable("T", inner=text(final, 10)),
        appendable("T", inner=text(final, 20)),
        {CYCLONE, OPENDDS},
    ),
    "the same in a sequence of a mutable type": (
        mutable("T", inner=(0, Sequence(text(final, 10)))),
        mutable("T", inner=(0, Sequence(text(final, 20)))),
        {CYCLONE, OPENDDS},
    ),
    "the same behind a member's header": (
        mutable("T", inner=(0, text(final, 10))),
        mutable("T", inner=(0, text(final, 20))),
        set(),
    ),
    "a bound in a nested appendable type": (
        appendable("T", inner=text(appendable, 10)),
        appendable("T", inner=text(appendable, 20)),
        set(),
    ),
    "a key's value that the reader lacks": (keyed_by("A", "B"), keyed_by("A"), {OPENDDS, CONNEXT}),
    "a key's value that the writer lacks": (keyed_by("A"), keyed_by("A", "B"), set()),
    "a union that only one side keys": (union(True), union(False), {CYCLONE, OPENDDS, CONNEXT}),
}


@pytest.mark.parametrize("case", CASES)
def test_who_refuses(case):
    written, read, refusing = CASES[case]
    for vendor in (CYCLONE, OPENDDS, CONNEXT):
        found = differences(written, read, rules=vendors.of(vendor).matching)
        assert found and any(each.breaks for each in found) == (vendor in refusing), vendors.name(vendor)
