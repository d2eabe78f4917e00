"""The library under `packets`: the tree, whole samples, ROS 2 messages, and frames that are damaged."""

import io
import json
import struct
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from recordings import Frame, frames_of, path_of, pcap, report_of
from ros_messages import graph
from rtpslens import wire
from rtpslens.capture import source_of
from rtpslens.packets import FIELDS, PcapngWriter, Reader, detail, distinct_samples, summaries
from rtpslens.packets.fields.per_submessage import by_submessage
from rtpslens.packets.output import text, tree_text
from rtpslens.wire import Kind, Pid, ros, vendors
from simulation import Network, ip_frame, udp

CDR = b"\0\1\0\0"


def batch_of(frames):
    (batch,) = Reader([source_of(pcap(frames))])
    return batch


def nodes_of(tree):
    def walk(nodes):
        for node in nodes:
            yield node
            yield from walk(node.children)

    return list(walk(tree.nodes))


def lines_of(frames, row=-1):
    tree = detail(batch_of(frames), row % len(frames))
    return [(n.label, n.text, tree.sources[n.source][n.start : n.start + n.size]) for n in nodes_of(tree)]


def cdr_string(value):
    return struct.pack("<I", len(value) + 1) + value + b"\0"


def published(type_name, *payloads, topic="rt/t", **options):
    network = Network()
    writer = network.participant("10.0.0.1", **options).announce(0).endpoint(1, 0x103, topic, type_name=type_name)
    for sn, payload in enumerate(payloads, 1):
        writer.send(1 + sn, writer.data(0x103, sn, payload))
    return network.capture()


def messages(run, frames, *options):
    result = run("packets", "-", "-Y", "ros.message", "-Tfields", "-eros.message", *options, stdin=pcap(frames))
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_node_knows_its_bytes():
    network = Network()
    sender = network.participant("10.0.0.1", order=">", name="arm", machine_id="abc").announce(0)
    lines = lines_of(network.capture())
    assert ("Source Address", "10.0.0.1", bytes([10, 0, 0, 1])) in lines
    assert ("guidPrefix", sender.hex, sender.prefix) in lines
    assert ("writerSeqNumber", "1", (1).to_bytes(8, "big")) in lines
    assert ("entityName", "arm", b"\0\0\0\4arm\0") in lines
    assert ("PID_MACHINE_ID", "", b"\x80\x03\0\x08\0\0\0\4abc\0") in lines
    assert ("Participant name", "arm", b"") in lines


@pytest.mark.parametrize("name", ["mixed-vendors", "secured", "any-interface", "tcp-fastdds", "initial-peer-range"])
def test_children_lie_within_their_parents(name):
    batch = next(iter(Reader([source_of(path_of(name))])))
    for row in np.unique(batch.frames.length, return_index=True)[1][::3].tolist():
        tree = detail(batch, row)
        for node in nodes_of(tree):
            assert 0 <= node.start <= node.start + node.size <= len(tree.sources[node.source])
            for child in node.children if node.size else ():
                assert child.source == node.source
                assert node.start <= child.start <= child.start + child.size <= node.start + node.size, (row, child)


def test_scapy_shows_the_layers_that_have_no_fields():
    assert ("tgt", "fd12:3456::11") in [line[:2] for line in lines_of(frames_of("ipv6")[:8])]
    inner = frames_of("healthy")[0].data
    tunnelled = Frame(0, ip_frame("10.9.9.1", "10.9.9.2", 17, udp(1, 4789, b"\x08\0\0\0\0\0\x2a\0" + inner)))
    layers = [node.label for node in detail(batch_of([tunnelled]), 0).nodes]
    assert (layers[4], layers.count("Ethernet II"), layers[-1][:9]) == ("VXLAN", 2, "Real-Time")


def test_security_wrappers_and_vendor_submessages(run):
    output = run("packets", path_of("secured"), "-V").stdout
    for line in ("Protected by DDS Security: encrypted", "Name: STATISTICS", "class_id: DDS:Auth:PKI-DH:1.0"):
        assert line in output
    assert "Too short" not in output
    assert "Unknown parameter" not in run("packets", path_of("mixed-vendors"), "-V", "-c", 500).stdout


def test_a_batch_of_samples():
    network = Network()
    sender = network.participant("10.0.0.1", vendor=vendors.CONNEXT)
    infos = b"\0\x09" + struct.pack("<HIII", 8, 8, 5, 0) + b"\0\x08" + struct.pack("<HI", 8, 4)
    head = struct.pack("<HH8siIiIIII", 0, 32, bytes.fromhex("0000010400000103"), 0, 3, 0, 7, 1, 2, len(infos))
    sender.send(0, sender.sub(0x18, rest=head + infos + CDR + b"AAAAAAAABBBB"))
    assert [data for label, _, data in lines_of(network.capture()) if label == "serializedData"] == [
        b"AAAAAAAA",
        b"BBBB",
    ]


def test_a_malformed_packet_is_shown_as_far_as_it_goes():
    network = Network()
    sender = network.participant("10.0.0.1")
    network.add(0, "10.0.0.1", "10.0.0.2", 17, udp(1, 7400, sender.message(0, sender.heartbeat(0x103, 7, 9))[:-9]))
    lines = [line[:2] for line in lines_of(network.capture())]
    assert lines[-2:] == [
        ("firstAvailableSeqNumber", "7"),
        ("Malformed Packet", "HEARTBEAT runs past the end of the message"),
    ]
    assert summaries(batch_of(network.capture()))[0].endswith(f"HEARTBEAT[Malformed Packet: {lines[-1][1]}]")


@cache
def assorted():
    names = "secured", "mixed-vendors", "healthy", "ipv6", "tcp-cyclone", "initial-peer-range"
    return list({len(frame.data): frame for name in names for frame in frames_of(name)[:900]}.values())


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_damage_never_raises(seed):
    chance, frames = np.random.default_rng(seed), frames_of("healthy")[:100]
    for frame in assorted():
        data = np.frombuffer(frame.data, np.uint8).copy()
        places = chance.integers(0, min(len(data), chance.choice([110, 2000])), 3)
        data[places] = chance.choice([0, 1, 3, 0x15, 0x16, 0x18, 0x80, 0xFF, *range(4, 0x35, 3)], 3)
        frames.append(Frame(frames[99].time, data.tobytes()[: chance.integers(0, 6 * len(data))], len(data)))
    for batch in Reader([source_of(pcap(frames))]):
        count = len(batch.frames)
        assert len(summaries(batch)) == (b"\n" + b"".join(tree_text.text_trees(batch))).count(b"\nFrame ") == count
        assert len(json.loads(b"[%b]" % b"".join(tree_text.json_trees(batch))[1:])) == count
        assert text.field_lines(batch, list(FIELDS.values()), text.Layout()).count(b"\n") == count
    assert batch.first + count == len(frames)


@pytest.mark.parametrize("name", ["large-samples", "fragment-loss", "lossy-link", "any-interface", "tcp-cyclone"])
def test_distinct_samples_are_those_that_the_report_counts(name):
    found = Counter(s.conversation.writer_guid.hex() for s in distinct_samples(Reader([source_of(path_of(name))])))
    assert found == Counter({row.guid: row.samples for row in report_of(name).endpoints if row.samples})


def test_fragments_in_any_order_make_one_message(run):
    network = Network()
    writer = network.participant("10.0.0.1").announce(0)
    writer.endpoint(1, 0x103, "rt/t", type_name="std_msgs::msg::dds_::String_")
    parts = writer.fragments(0x103, 1, payload := CDR + cdr_string(b"0123456789" * 5), 16)
    for time, index in enumerate((3, 0, 0, 2, 1, 3), 2):
        writer.send(time, parts[index])
    assert messages(run, network.capture()) == [{"data": "0123456789" * 5}]
    (sample,) = distinct_samples([batch_of(network.capture())])
    assert (sample.payload, sample.row, sample.time - sample.source_time) == (payload, 6, 4 * 10**9)
    assert ("data", "0123456789" * 5, b"") in lines_of(network.capture(), 6)


def test_the_members_of_a_message_know_their_bytes(run):
    store = get_typestore(Stores.LATEST)
    stamp = store.types["builtin_interfaces/msg/Time"](7, 8)
    arrays = np.array([1.5, -2.0]), np.zeros(0), np.array([3.0])
    state = store.types["sensor_msgs/msg/JointState"](
        store.types["std_msgs/msg/Header"](stamp, "é"), ["a", "bc"], *arrays
    )
    frames = published("sensor_msgs::msg::dds_::JointState_", bytes(store.serialize_cdr(state, state.__msgtype__)))
    lines = lines_of(frames)
    assert ("nanosec", "8", b"\x08\0\0\0") in lines
    assert ("name", "bc", cdr_string(b"bc")) in lines
    assert next(data for label, _, data in lines if label == "effort").endswith(struct.pack("<d", 3))
    choice = 'ros.msg.position < -1 && ros.msg.header.stamp.sec == 7 && ros.msg.name contains "b"'
    result = run("packets", "-", "-Y", choice, "-Tfields", "-eros.msg.position", stdin=pcap(frames))
    assert result.stdout == "1.5,-2.0\n"


@pytest.mark.parametrize(("vendor", "header"), [(vendors.FAST_DDS, b""), (vendors.CYCLONE, bytes(range(16)))])
def test_services(run, vendor, header):
    name, payload = "example_interfaces::srv::dds_::AddTwoInts_Request_", CDR + header + struct.pack("<qq", 2, 3)
    frames = published(name, payload, topic="rq/addRequest", vendor=vendor)
    assert messages(run, frames) == [{"a": 2, "b": 3}]
    assert run("packets", "-", "--topic", "/add", stdin=pcap(frames)).stdout.endswith('  {"a":2,"b":3}\n')
    assert ("b", "3", struct.pack("<q", 3)) in lines_of(frames)


@pytest.mark.parametrize("gid_size", ros.GID_SIZES)
def test_nodes_and_types_that_differ_between_releases(run, gid_size):
    network = Network()
    writer = network.participant("10.0.0.1").announce(0)
    writer.endpoint(1, 0x103, ros.GRAPH_TOPIC, type_name="rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_")
    writer.send(2, writer.data(0x103, 1, graph(writer.prefix, [("/talker", [0x103])], gid_size)))
    network.participant("10.0.0.2").announce(3)
    options = "--node", "talker", "-Tfields", "-eros.node", "-eros.msg.node_entities_info_seq.node_name"
    assert run("packets", "-", *options, stdin=pcap(network.capture())).stdout == "\t\n\t\n/talker\ttalker\n"


@pytest.mark.parametrize(
    ("type_name", "files", "expected"),
    [
        (
            "msg::dds_::Pose_",
            {"msg/Pose.msg": "\ufeff# é\r\nPart part\r\n", "msg/Part.msg": "int32 in"},
            {"part": {"in": 5}},
        ),
        ("srv::dds_::Go_Response_", {"srv/Go.srv": "string to\n---\nint32 n"}, {"n": 5}),
        ("action::dds_::Go_Feedback_", {"action/Go.action": "---\n---\nint32 n"}, {"n": 5}),
        (
            "msg::dds_::N_",
            {"N.idl": '#include "x.idl"\nmodule team { module msg { struct N { long n; }; }; };'},
            {"n": 5},
        ),
    ],
)
def test_a_teams_own_types(run, tmp_path, type_name, files, expected):
    for name, content in {**files, "package.xml": "<package><name>team</name></package>"}.items():
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "checkout" / name).write_bytes(content.encode())
    frames = published(f"team::{type_name}", CDR + struct.pack("<i", 5))
    assert messages(run, frames, "--msg-path", tmp_path) == [expected]
    assert "--msg-path" in lines_of(frames)[-1][1]


def test_a_bad_definition_is_named(run, tmp_path):
    (tmp_path / "Bad.msg").write_text("# fine\n\nint32\N{NO-BREAK SPACE}a\nint32\nbool b\n", encoding="utf-8")
    result = run("packets", path_of("healthy"), "--msg-path", tmp_path / "Bad.msg")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "Bad.msg is not a valid .msg file: line 4: 'int32' is neither a field nor a constant" in result.stderr


def test_a_payload_that_does_not_fit_stays_bytes():
    lines = lines_of(published("std_msgs::msg::dds_::String_", CDR + b"\xff\xff\xff\x7fabcd"))
    assert [line[:2] for line in lines[-2:]] == [
        ("serializedData", "ffffff7f61626364"),
        (
            "Not decoded",
            "it does not fit std_msgs/msg/String from ROS 2's standard types: the bytes end too early, at data",
        ),
    ]


def test_columns_by_submessage():
    network = Network()
    sender = network.participant("10.0.0.1").announce(0)
    qos = [wire.encode_parameter(Pid.STATUS_INFO, 1)]
    sender.send(1, sender.heartbeat(0x103, 4, 9), sender.sub(Kind.DATA, 2, writer_id=0x103, sn=9, inline_qos=qos))
    batch = batch_of(network.capture())

    def column(name):
        present, values, spread = by_submessage(FIELDS[name], batch)
        return [value if present is None or present[row] else None for row, value in enumerate(spread(values))]

    assert column("frame.number") == [1, 1, 2, 2, 2]
    assert column("rtps.sm.seqNumber") == [None, 1, None, 4, 9]
    assert column("rtps.param.status_info") == [None, None, None, None, 1]
    assert column("rtps.vendorId") == [0x010F] * 5


def test_comments_are_saved():
    from scapy.utils import RawPcapNgReader

    reader, blocks = Reader([source_of(path_of("healthy"))], count=3), []
    writer = PcapngWriter(reader, blocks.append)
    for batch in reader:
        writer.add(batch, {1: "look here"})
    writer.close()
    with RawPcapNgReader(io.BytesIO(b"".join(blocks))) as saved:
        assert [b"look here" in repr(meta).encode() for _, meta in saved] == [False, True, False]
