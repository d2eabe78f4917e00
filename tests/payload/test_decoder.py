"""The decoder on what no recording holds, on bytes that do not fit, and at its limits."""

import struct
import zlib
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import payload_fuzzing
from rtpslens.payload import standard
from rtpslens.payload.cdr import Misfit
from rtpslens.payload.decoder import Decoder
from rtpslens.payload.encapsulation import MAX_DECOMPRESSED
from rtpslens.payload.files import Definitions
from rtpslens.payload.keys import Keys
from rtpslens.payload.members import shortest_float32
from rtpslens.wire.vendors import Encoding

XCDR1, XCDR2, DELIMITED = b"\0\1\0\0", b"\0\7\0\0", b"\0\x09\0\0"


@pytest.fixture
def type_of(tmp_path):
    def type_of(idl):
        (tmp_path / "t.idl").write_text(idl)
        return next(Definitions([tmp_path / "t.idl"]).find("T")).type

    return type_of


@pytest.mark.parametrize(
    ("idl", "payload", "value"),
    [
        ("struct T { map<short, octet> m; };", XCDR2 + struct.pack("<IhB", 1, -2, 9), {"m": {-2: 9}}),
        ("struct T { map<string, octet> m; };", XCDR2 + struct.pack("<III2sB", 11, 1, 2, b"k", 9), {"m": {"k": 9}}),
        ("struct T { wchar c; wstring s; };", XCDR2 + b"\xa9\3\0\0\4\0\0\0\x3d\xd8\0\xde", {"c": "Ω", "s": "😀"}),
        ("struct T { long double d; };", XCDR1 + bytes(13) + b"\x40\0\xc0", {"d": -2.5}),
        ("@bit_bound(8) enum E { A, B }; struct T { E e; octet o; };", XCDR2 + b"\1\2", {"e": "B", "o": 2}),
        ("bitset B { bitfield<3> a; bitfield<9> b; }; struct T { B b; };", XCDR2 + b"\1\1", {"b": 257}),
        ("struct T; struct T { sequence<T> t; };", XCDR1 + struct.pack("<II", 1, 0), {"t": [{"t": []}]}),
        ("union T switch (boolean) { case TRUE: octet a; };", XCDR1 + b"\0", {"_d": False}),
        ("struct P { octet o; }; struct T { P p; };", DELIMITED + struct.pack("<IIB", 5, 1, 7), {"p": {"o": 7}}),
        (
            "struct P { octet o; }; @appendable struct T { P p; };",
            DELIMITED + struct.pack("<IB", 1, 7),
            {"p": {"o": 7}},
        ),
    ],
)
def test_values(type_of, idl, payload, value):
    assert Decoder(type_of(idl), Encoding()).decode(payload) == value


@pytest.mark.parametrize(
    ("idl", "payload", "problem"),
    [
        ("struct T { long a; };", XCDR1 + bytes(8), "4 bytes are left over"),
        ("struct T { long a; double b; };", XCDR1 + bytes(8), "end too early, at b"),
        ("struct T { boolean b; };", XCDR1 + b"\2", "not a boolean"),
        ("enum E { A }; struct T { E e; };", XCDR1 + b"\1\0\0\0", "not a value of E"),
        ("struct T { string<1> s; };", XCDR1 + b"\3\0\0\0ab\0", "longer than its bound"),
        ("struct T { string s; };", XCDR1 + b"\2\0\0\0ab", "NUL"),
        ("struct T { sequence<double> s; };", XCDR1 + b"\xff" * 12, "end too early"),
        ("struct E {}; struct T { sequence<E> s; };", XCDR1 + b"\xff" * 4, "too many values"),
        ("struct T { octet a[2000000000][2000000000]; };", XCDR1 + bytes(4), "too many values"),
        ("struct T; struct T { sequence<T> t; };", XCDR1 + b"\1\0\0\0" * 99, "deeper than 64"),
        ("@mutable struct T { long a; };", XCDR1 + bytes(4), "the type is mutable"),
        (
            "@mutable struct T { long a; };",
            b"\0\x0b\0\0" + struct.pack("<III", 8, 0x20000005, 1),
            "no member with id 5",
        ),
        ("struct T { long a; };", b"\x12\x34\x56\x78", "not CDR"),
        ("struct T { long a; };", b"\0\1\0\4" + struct.pack(">I", MAX_DECOMPRESSED + 1) + bytes(8), "the limit is"),
        ("struct T { long a; };", b"\0\1\0\4" + struct.pack(">I", 9) + zlib.compress(b"abcd"), "cut short"),
        ("struct T { long a; };", b"\0\1\0\x0c" + struct.pack(">I", 4) + b"\xff" * 8, "damaged"),
    ],
)
@pytest.mark.parametrize("wanted", [True, {}])
def test_bytes_that_do_not_fit_are_refused_whichever_members_are_wanted(type_of, idl, payload, problem, wanted):
    with pytest.raises(Misfit, match=problem):
        Decoder(type_of(idl), Encoding()).decode(payload, wanted)


def test_spans_place_each_member_past_its_padding(type_of):
    spans, payload = [], XCDR1 + struct.pack("<B7xdI2s", 1, 2, 2, b"a")
    Decoder(type_of("struct P { double d; }; struct T { octet o; P p; string s; };"), Encoding()).decode(
        payload, spans=spans
    )
    assert [(span.name, span.depth, span.start, span.end) for span in spans] == [
        ("o", 0, 4, 5),
        ("p", 0, 12, 20),
        ("d", 1, 12, 20),
        ("s", 0, 20, 26),
    ]


def test_json_keeps_floats_that_are_not_finite(type_of):
    payload = XCDR1 + struct.pack("<4f", float("nan"), 1, float("inf"), float("-inf"))
    value = Decoder(type_of("struct T { float a; float b[3]; };"), Encoding()).decode(payload, for_json=True)
    assert value == {"a": "NaN", "b": [1, "Infinity", "-Infinity"]}


@given(st.floats(width=32, allow_nan=False))
def test_the_shortest_decimal_is_the_same_float(number):
    assert struct.pack("f", shortest_float32(number)) == struct.pack("f", number)


def test_a_short_key_is_read_from_its_hash_and_a_digest_is_not(type_of):
    short = Keys(type_of("struct T { @key @id(2) short b; @key @id(1) long a; double x; };"), Encoding())
    assert short.of_change(b"", struct.pack(">ih10x", -5, 6)) == {"b": 6, "a": -5}
    long = Keys(type_of("struct T { @key long a[5]; };"), Encoding())
    assert long.of_change(b"", bytes(range(16))) is None
    long.of_value({"a": [1] * 5}, bytes(range(16)))
    assert long.of_change(b"", bytes(range(16))) == {"a": [1] * 5}


def test_every_standard_type_is_whole():
    assert all(standard.message_type(name).members for name in standard.all_names())


def test_the_messages_that_a_report_reads_are_as_rosbags_has_them():
    def fields(text):
        return [line.split()[1] for line in text.lines.splitlines() if "=" not in line]

    for name in ("rcl_interfaces/msg/Log", "rcl_interfaces/msg/ParameterValue", "lifecycle_msgs/msg/TransitionEvent"):
        assert fields(standard.text_of(name)) == fields(standard.text_of(name, "ros2_jazzy"))


@cache
def seeds_of(target):
    return payload_fuzzing.seeds(target)


@pytest.mark.parametrize("target", ["payloads", "descriptions_of_types", "idl"])
@settings(max_examples=100)
@given(st.data())
def test_damaged_input_is_refused_or_read_and_raises_nothing_else(target, data):
    damaged = bytearray(data.draw(st.sampled_from(seeds_of(target))))
    for at, byte in data.draw(st.lists(st.tuples(st.integers(0, len(damaged) - 1), st.integers(0, 127)), max_size=3)):
        damaged[at] = byte
    assert getattr(payload_fuzzing, target)(bytes(damaged)) is None
