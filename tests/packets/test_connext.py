"""Connext's submessages and parameters against tshark.

No recording holds these, so the packets are built here, byte by byte and without our schemas. They show that we read
them as Wireshark does, not that Connext sends them so.
"""

import struct

import pytest

from recordings import pcap
from rtpslens.packets.crosscheck import shared_fields
from simulation import Network, udp
from wireshark import field_options, needs_tshark, tshark

PREFIX = bytes.fromhex("0a0000010000123400000001")
WRITER, READER = bytes.fromhex("80000002"), bytes.fromhex("80000007")
GUID, IDS = PREFIX + WRITER, READER + WRITER
CDR, PL_CDR = b"\0\1\0\0", b"\0\3\0\0"


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def numbers(*values):
    return b"".join(words(0, value) for value in values)


def padded(content):
    return content + bytes(-len(content) % 4)


def string(text):
    return padded(words(len(text) + 1) + text.encode() + b"\0")


def parameter(pid, value):
    return struct.pack("<HH", pid, len(padded(value))) + padded(value)


def parameters(*pairs):
    return b"".join(parameter(*pair) for pair in pairs) + parameter(1, b"")


def submessage(kind, flags, body):
    return struct.pack("<BBH", kind, flags | 1, len(padded(body))) + padded(body)


def data(writer, payload=b"", inline_qos=b""):
    flags = (4 if payload else 0) | (2 if inline_qos else 0)
    head = struct.pack("<HH", 0, 16) + bytes(4) + writer.to_bytes(4, "big") + numbers(1)
    return submessage(0x15, flags, head + inline_qos + payload)


def locator(kind, port, address):
    return words(kind, port) + address.rjust(16, b"\0")


def service_request(service, body):
    return data(0x00020082, CDR + words(service) + GUID + words(len(body)) + body)


def batch():
    first = b"\0\x0d" + struct.pack("<H", 16) + words(8, 1_800_000_000, 1 << 31, 0)
    second = b"\0\x0e" + struct.pack("<H", 8) + words(4, 1) + parameters((0x70, GUID))
    head = struct.pack("<HH", 0, 32) + IDS + numbers(3, 10) + words(1, 2)
    return submessage(0x18, 0, head + words(len(first + second)) + first + second + CDR + b"abcdefgh" + b"ijkl")


UDP_LOCATOR = locator(1, 7411, bytes([10, 0, 0, 1]))
WAN_LOCATOR = locator(0x01000001, 7410, b"\x03" + bytes(range(9)) + struct.pack(">H", 2345) + bytes([192, 0, 2, 7]))
SELECTION = parameter(0, string("DDSSQL")) + parameter(1, string("x > %0")) + parameter(2, words(1) + string("5"))
QUERY = parameter(0, SELECTION + parameter(0x3F02, b"")) + parameter(1, numbers(7)) + parameter(2, string("Square"))
INTERVALS = numbers(1, 4) + struct.pack("<HH", 1, 0) + numbers(6, 6) + struct.pack("<HH", 0, 4) + b"done"

#: For each case: its submessages, and a field with the value that it must have.
CASES = {
    "batch": (batch(), "rtps.data_batch.serialized_data_length", "8,4"),
    "batch-heartbeat": (submessage(0x19, 0, IDS + numbers(1, 3, 1, 11) + words(9)), "rtps.sm.seqNumber", "1,3,1,11"),
    "batch-acknack": (submessage(0x17, 0, IDS + numbers(2) + words(3, 5 << 29, 4)), "rtps.bitmap.num_bits", "3"),
    "session": (
        submessage(0x14, 4, struct.pack("<HH", 0, 24) + IDS + numbers(2, 9) + CDR + b"abcd"),
        "rtps.sm.seqNumber",
        "2,9",
    ),
    "virtual-heartbeat": (
        submessage(0x1E, 0, IDS + GUID + words(1) + numbers(1, 8, 1, 5) + words(3)),
        "rtps.virtual_heartbeat.count",
        "3",
    ),
    "virtual-heartbeat-of-two-guids": (
        submessage(0x1E, 2, IDS + words(2) + GUID + numbers(1, 8, 1, 5) + GUID + numbers(2, 3, 6, 7) + words(4)),
        "rtps.sm.seqNumber",
        "1,8,1,5,2,3,6,7",
    ),
    "virtual-heartbeat-of-two-writers": (
        submessage(0x1E, 4, IDS + GUID + words(2) + 2 * (WRITER + words(1) + numbers(1, 8, 1, 5)) + words(5)),
        "rtps.virtual_heartbeat.num_writers",
        "2",
    ),
    "app-ack": (
        submessage(0x1C, 0, IDS + words(1) + GUID + struct.pack("<HH", 2, len(INTERVALS)) + INTERVALS + words(6)),
        "rtps.app_ack.interval_payload_length",
        "0,4",
    ),
    "app-ack-conf": (submessage(0x1D, 0, IDS + words(1) + GUID + words(6)), "rtps.app_ack_conf.count", "6"),
    "crc": (submessage(0x80, 0, words(32) + b"\1\2\3\4"), "rtps.sm.rti_crc.message_length", "32"),
    "binding-ping": (submessage(0x82, 4, words(7410) + bytes(range(9))), "rtps.uuid", "000102030405060708"),
    "wan-locator": (
        data(0x000100C2, PL_CDR + parameters((0x50, PREFIX + b"\0\0\1\xc1"), (0x31, WAN_LOCATOR))),
        "rtps.udpv4_wan_locator.public_ip",
        "192.0.2.7",
    ),
    "spdp2": (
        data(0x00010082, PL_CDR + parameters((0x50, PREFIX + b"\0\0\1\xc1"), (0x800F, words(7)))),
        "rtps.param.participant_guid",
        f"{PREFIX.hex()}000001c1",
    ),
    "coherent-set": (
        data(0x80000002, CDR + b"abcd", parameters((0x56, numbers(4)), (0x63, numbers(2))))
        + data(0x80000002, b"", parameters((0x8022, numbers(4)), (0x8023, numbers(2)), (0x8024, words(3)))),
        "rtps.param.mig_end_coherent_set_sample_count",
        "3",
    ),
    "topic-query": (
        service_request(1, PL_CDR + QUERY + parameter(3, PREFIX + READER) + parameter(0x3F02, b"")),
        "rtps.srm.topic_query.filter_expression",
        "x > %0",
    ),
    "topic-query-answer": (
        data(0x80000002, CDR + b"abcd", parameters((0x8013, PREFIX + READER))),
        "rtps.param.id",
        "0x8013,0x0001",
    ),
    "locator-reachability": (
        service_request(2, PL_CDR + parameter(0, words(1) + UDP_LOCATOR) + parameter(0x3F02, b"")),
        "rtps.locator.port",
        "7411",
    ),
    "locator-ping": (data(0x00020182, CDR + GUID + UDP_LOCATOR), "rtps.locator.ipv4", "10.0.0.1"),
    "unknown-service": (service_request(0, b"abcd"), "rtps.srm.request_body", "61626364"),
}
#: Wireshark's own faults, which `known_differences` explains.
MISREAD = {
    ("batch", "rtps.data_batch.octets_to_sl_encap_id"),
    ("virtual-heartbeat-of-two-guids", "rtps.virtual_heartbeat.num_writers"),
}
#: Wireshark 4.0 does not know this one.
INSTANCE_STATE = service_request(3, CDR + numbers(12) + GUID + words(1, 2, 3))


def capture_of(path, *bodies):
    network = Network()
    for time, body in enumerate(bodies):
        network.add(time, "10.0.0.1", "10.0.0.2", 17, udp(40000, 7411, b"RTPS\2\3\1\1" + PREFIX + body))
    path.write_bytes(pcap(network.capture()))
    return path


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return capture_of(tmp_path_factory.mktemp("connext") / "built.pcap", *(body for body, _, _ in CASES.values()))


def by_case(text, names):
    rows = (dict(zip(names, line.split("\t"), strict=True)) for line in text.splitlines())
    return {(case, name): value for case, row in zip(CASES, rows, strict=True) for name, value in row.items()}


def test_each_case_gives_its_field(run, built):
    names = sorted({name for _, name, _ in CASES.values()})
    found = by_case(run("packets", built, *field_options(names)).stdout, names)
    assert {case: found[case, name] for case, (_, name, _) in CASES.items()} == {
        case: value for case, (_, _, value) in CASES.items()
    }
    tree = run("packets", built, "-V").stdout
    assert "Malformed" not in tree
    assert "Too short" not in tree


@needs_tshark
def test_all_fields_and_the_list_are_tsharks(run, built):
    names = [*(field.name for field in shared_fields()), "_ws.col.Info"]
    arguments = ["-r", built, *field_options(names)]
    ours, theirs = by_case(run("packets", *arguments).stdout, names), by_case(tshark(*arguments), names)
    compared = [(case, name) for case, name in ours if case != "spdp2" and (case, name) not in MISREAD]  # 4.0 lacks it
    assert {key: (ours[key], theirs[key]) for key in compared if ours[key] != theirs[key]} == {}


def test_a_request_for_the_state_of_instances(run, tmp_path):
    names = ["rtps.srm.service_id", "rtps.sm.seqNumber", "rtps.writer_session_id"]
    result = run("packets", capture_of(tmp_path / "state.pcap", INSTANCE_STATE), *field_options(names))
    assert result.stdout == "3\t1,12\t3\n"
