import math
from io import BytesIO
from itertools import product

import pytest

from recordings import frames_of
from rtpslens import wire
from rtpslens.wire import Kind, NumberSet, Parameter, Pid, Submessage, extensions, prefixes, ros, sensitivity, vendors
from simulation import Network, locator

IDS = {"reader_id": b"\0\0\1\4", "writer_id": b"\0\0\1\3"}
SAMPLES = [
    (Kind.PAD, 0, {}),
    (Kind.ACKNACK, 2, {**IDS, "state": NumberSet(2**33, 40, (2**33, 2**33 + 39)), "count": 7}),
    (Kind.HEARTBEAT, 0, {**IDS, "first_sn": 1, "last_sn": 2**40, "count": 3}),
    (Kind.GAP, 0, {**IDS, "gap_start": 4, "gap_list": NumberSet(9, 3, (10,))}),
    (Kind.INFO_TS, 0, {"timestamp": 1_800_000_000_123_456_789}),
    (Kind.INFO_TS, 2, {"timestamp": None}),
    (Kind.INFO_SRC, 0, {"version": b"\2\1", "vendor_id": b"\1\1", "guid_prefix": bytes(range(12))}),
    (Kind.INFO_DST, 0, {"guid_prefix": bytes(range(12))}),
    (Kind.INFO_REPLY, 2, {"unicast": [locator("10.0.0.1", 7410)], "multicast": []}),
    (Kind.INFO_REPLY_IP4, 0, {"unicast": {"address": 0x0A000001, "port": 7410}, "multicast": None}),
    (Kind.NACK_FRAG, 0, {**IDS, "sn": 5, "state": NumberSet(3, 2, (4,)), "count": 1}),
    (Kind.HEARTBEAT_FRAG, 0, {**IDS, "sn": 5, "last_fragment": 9, "count": 1}),
    (Kind.DATA, 6, {**IDS, "sn": 1, "inline_qos": [Parameter(0x8123, b"abcd")], "payload": b"\0\1\0\0"}),
    (Kind.DATA, 4, {**IDS, "sn": 1, "octets_to_inline_qos": 20, "extension": b"more", "payload": b"\0\1\0\0"}),
    (
        Kind.DATA_FRAG,
        0,
        {**IDS, "sn": 1, "first_fragment": 2, "fragments": 1, "fragment_size": 4, "sample_size": 9, "payload": b"abcd"},
    ),
    (0x80, 0, {"rest": b"a vendor's own.."}),
]


@pytest.mark.parametrize("little", [0, 1])
@pytest.mark.parametrize(("kind", "flags", "fields"), SAMPLES)
def test_submessages_survive_a_round_trip(kind, flags, fields, little):
    built = wire.build_message(bytes(12), vendors.CYCLONE, [Submessage(kind, flags | little, fields)] * 2)
    message = wire.parse_message(built)
    assert (message.malformed, len(message.submessages)) == (None, 2)
    assert {key: message.submessages[1].fields[key] for key in fields} == fields


def test_a_heartbeat_as_the_spec_lays_it_out():
    data = (
        b"RTPS\2\3\1\x0f"
        + bytes(12)
        + bytes.fromhex("0702001c 000003c7 000003c2 0000000100000002 0000000100000009 00000005")
    )
    fields = wire.parse_message(data).submessages[0].fields
    assert (fields["first_sn"], fields["last_sn"], fields["count"]) == (2**32 + 2, 2**32 + 9, 5)


@pytest.mark.parametrize("name", ["mixed-vendors", "secured", "id-reuse"])
def test_real_messages_survive_a_round_trip(name):
    payloads = [
        frame.data[42:] for frame in frames_of(name)[:400] if frame.data[42:46] == b"RTPS" and not frame.data[20] & 0x3F
    ]
    assert len(payloads) > 50
    for payload in payloads:
        message = wire.parse_message(payload)
        rebuilt = wire.parse_message(wire.build_message(message.guid_prefix, message.vendor_id, message.submessages))
        assert (message.malformed, rebuilt.submessages) == (None, message.submessages)


def test_a_broken_message_keeps_what_came_before():
    node = Network().participant("10.0.0.1")
    message = wire.parse_message(node.message(0, node.heartbeat(0x103, 1, 2))[:-4])
    assert [part.kind for part in message.submessages] == [Kind.INFO_TS]
    assert message.malformed == "HEARTBEAT runs past the end of the message"


@pytest.mark.parametrize("order", "<>")
def test_an_endpoint_with_defaults_and_a_vendors_parameter(order):
    node = Network().participant("10.0.0.1", order=order)
    extra = [(Pid.PARTITION, ["a", "bcdef"]), (Pid.DEADLINE, 0.25), (Pid.LIFESPAN, math.inf), (0x8777, b"kept")]
    data = wire.parse_endpoint(wire.payload_parameters(node.description(0x104, "t", extra=extra), node.vendor), False)
    assert (data.qos.partitions, data.qos.deadline, data.qos.lifespan, data.qos.durability) == (
        ("a", "bcdef"),
        0.25,
        None,
        "volatile",
    )
    assert 0x8777 in data.parameter_ids


def test_vendor_parameters_are_keyed_by_vendor():
    parameter = wire.encode_parameter(0x8003, "machine", "<", vendors.FAST_DDS)
    assert wire.decode_parameter(parameter, "<", vendors.FAST_DDS) == ("MACHINE_ID", "machine")
    assert wire.decode_parameter(parameter, "<", vendors.OPENDDS) is None


@pytest.mark.parametrize(
    ("prefix", "vendor", "expected"),
    [
        (
            "010fbd213930aabb03000200",
            vendors.FAST_DDS,
            {"host_id": b"\xbd\x21", "pid_low16": 12345, "participant_id": 3, "reuse_counter": 2},
        ),
        ("010fbd213930aabb03000200", vendors.CYCLONE, {"layout": "opaque", "participant_id": None}),
        ("44530a5f4550524f53494d41", vendors.FAST_DDS, {"layout": "configured", "pid_low16": None}),
        ("5ab810011636c7d51895c54e", vendors.CYCLONE, {"layout": "cyclone-0.8"}),
        ("c0a8010d0000244d00000001", vendors.CONNEXT, {"address": "192.168.1.13", "pid": 9293}),
        ("01015f3a9c11d2e4a07b33c1", vendors.CONNEXT, {"layout": "opaque", "pid": None}),
        ("0ad6ba0a6d68000001000000", vendors.DUST, {"address": "10.214.186.10", "pid": 26733}),
        ("0103aabbccddeeff30390007", vendors.OPENDDS, {"pid_low16": 12345, "host_key": bytes.fromhex("aabbccddeeff")}),
    ],
)
def test_prefix_layouts(prefix, vendor, expected):
    decoded = wire.decode_prefix(bytes.fromhex(prefix), vendor)
    assert {key: getattr(decoded, key) for key in expected} == expected


def test_the_host_id_depends_on_the_order_of_addresses():
    addresses = ["192.168.1.10", "172.17.0.1"]
    assert [prefixes.host_id_of(order).hex() for order in (addresses, addresses[::-1], [])] == ["2f6a", "dc3d", "7f01"]


def test_ros_names():
    assert [ros.ros_topic(name) for name in ("rt/a/b", "rq/addRequest", "rr/addReply", "Square")] == [
        "/a/b",
        "/add",
        "/add",
        None,
    ]
    assert ros.ros_type("std_msgs::msg::dds_::String_") == "std_msgs/msg/String"


@pytest.mark.parametrize("vendor", [b"", *(each.id for each in vendors.KNOWN)])
def test_a_parameter_of_fixed_size_takes_that_many_bytes_whatever_they_are(vendor):
    pids = (*Pid, *vendors.of(vendor).parameters, *vendors.of(vendor).inline_parameters)
    schemas = {extensions.any_parameter(pid, "<", vendor, inline)[1] for pid in pids for inline in (False, True)}
    sized = [(schema, size) for schema in schemas if (size := sensitivity.fixed_size(schema)) is not None]
    assert len(sized) > 10
    for (schema, size), byte in product(sized, b"\0\1\xff"):
        stream = BytesIO(bytes([byte]) * 256)
        schema.parse_stream(stream)
        assert stream.tell() == size
