"""The compiled scanner, its plain source and the Construct schemas agree, on good input and on bad."""

import json
import os
import random
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recordings import Frame, analyzed, frames_of, path_of, pcap, report_of
from rtpslens import InputError, scan, wire
from rtpslens.api import Analysis
from rtpslens.capture import source_of
from rtpslens.scan.containers import ranges
from rtpslens.wire.submessages import kind_name
from simulation import ip_frame, udp

PAYLOADS = [
    frame.data[42:] for name in ("id-reuse", "lossy-link") for frame in frames_of(name) if frame.data[42:46] == b"RTPS"
]


def damaged(content, seed, count, start=0):
    chance, content = random.Random(seed), bytearray(content)
    for _ in range(count):
        content[chance.randrange(start, len(content))] = chance.choice((0, 1, 255, chance.randrange(256)))
    return bytes(content)


def uncompiled(content):
    command = [sys.executable, "-m", "rtpslens", "analyze", "-", "--format", "json"]
    done = subprocess.run(
        command, input=content, capture_output=True, check=True, env={**os.environ, "RTPSLENS_UNCOMPILED": "1"}
    )
    assert done.stderr.decode().count("not compiled") == 1
    return json.loads(done.stdout)


@pytest.mark.skipif(not scan.COMPILED, reason="there is no C compiler")
def test_the_plain_source_gives_the_same_report():
    names = ("guid-reuse-restart", "tcp-cyclone", "tcp-fastdds", "fragment-loss", "ipv6", "unreachable-locator")
    frames = [frame for name in names for frame in frames_of(name)[:400]]
    frames += [frame._replace(data=damaged(frame.data, n, 3)) for n, frame in enumerate(frames[::2])]
    compiled = json.loads(analyzed(frames).to_json())
    plain = uncompiled(pcap(frames))
    plain["capture"]["files"], plain["capture"]["notes"] = compiled["capture"]["files"], compiled["capture"]["notes"]
    assert plain == compiled


@settings(max_examples=400)
@given(st.sampled_from(PAYLOADS), st.integers(), st.integers(0, 4), st.integers(0, 12))
def test_the_scanner_frames_a_message_as_the_schemas_do(payload, seed, count, cut):
    payload = damaged(payload, seed, count, start=20)[: len(payload) - cut]
    capture = analyzed([Frame(1, ip_frame("10.0.0.1", "10.0.0.2", 17, udp(1, 2, payload)))]).capture
    message = wire.parse_message(payload)
    unread = {
        "HEADER_EXTENSION",
        "INFO_REPLY",
        "INFO_REPLY_IP4",
        "SEC_BODY",
        "SEC_PREFIX",
        "SEC_POSTFIX",
        "SRTPS_PREFIX",
        "SRTPS_POSTFIX",
    }
    if not message.malformed or message.malformed.split()[0] not in unread:
        assert capture.submessages == Counter(kind_name(part.kind) for part in message.submessages)
        assert message.malformed is None or message.malformed in [fault.reason for fault in capture.malformed_packets]


@settings(max_examples=150)
@given(
    st.sampled_from(["healthy", "tcp-cyclone", "secured", "custom-prefixes", "any-interface"]),
    st.integers(),
    st.integers(1, 400),
)
def test_a_damaged_file_gives_a_report_or_a_clear_error(name, seed, count):
    try:
        report = analyzed(damaged(path_of(name).read_bytes(), seed, count))
    except InputError as error:
        assert "not a pcap" in str(error)
    else:
        assert json.loads(report.to_json())["capture"]["frames"] == sum(report.capture.contents.values())


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 6))))
def test_ranges_behave_as_a_set(additions):
    held, expected = ranges.Ranges(), set()
    for start, size in additions:
        new = set(range(start, start + size)) - expected
        assert held.add(start, start + size) == len(new)
        expected |= new
    assert (
        {n for start, end in held.spans() for n in range(start, end)}
        == {n for n in range(70) if held.has(n)}
        == expected
    )


@pytest.mark.parametrize("order", [1, -1], ids=["rising", "falling"])
def test_the_compiled_ranges_behave_as_a_set(order):
    numbers, chance = scan.SequenceNumberSet(), random.Random(1)
    drawn = sorted(chance.sample(range(3000), 1000))[::order] + chance.choices(range(3000), k=2000)
    assert [numbers.add(n) for n in drawn] == [n not in drawn[:at] for at, n in enumerate(drawn)]
    assert {n for n in range(3001) if n in numbers} == set(drawn)


def test_each_submessage_is_booked_to_its_own_writer_and_destination():
    def heartbeat(writer):
        return wire.Submessage(wire.Kind.HEARTBEAT, 1, {"writer_id": writer, "first_sn": 1, "last_sn": 1, "count": 1})

    def to(number):
        return wire.Submessage(wire.Kind.INFO_DST, 1, {"guid_prefix": bytes([number]) * 12})

    a, b = b"\0\0\1\3", b"\0\0\2\3"
    parts = [to(1), heartbeat(a), heartbeat(a), heartbeat(b), to(2), heartbeat(b)]
    message = udp(7410, 7411, wire.build_message(b"\x09" * 12, b"\x01\x12", parts))
    frames = [Frame(n, ip_frame("10.0.0.1", f"10.0.0.{n}", 17, message)) for n in (2, 3)]
    destinations = Analysis([source_of(pcap(frames))]).run().tracker.flow_tracker.registry.destinations
    booked = [
        (destination.writer_state.entity, destination.target.prefix[0], destination.heartbeats)
        for destination in destinations
    ]
    assert booked == [(0x103, 1, 2), (0x203, 1, 1), (0x203, 2, 1)] * 2


def test_a_malformed_packet_is_counted_and_the_run_goes_on():
    frames = list(frames_of("healthy"))
    number = next(n for n, frame in enumerate(frames) if frame.data[42:46] == b"RTPS")
    frames[number] = frames[number]._replace(data=frames[number].data[:64] + b"\xff\xff" + frames[number].data[66:])
    report = analyzed(frames)
    assert [(fault.count, fault.frames) for fault in report.capture.malformed_packets] == [(1, [number + 1])]
    assert len(report.participants) == len(report_of("healthy").participants)


def test_a_connext_ping_is_not_malformed():
    capture = analyzed([Frame(1, ip_frame("10.0.0.1", "10.0.0.2", 17, udp(1, 2, b"RTPS\2\1\1\1NDDSPING")))]).capture
    assert (capture.malformed, capture.contents) == (0, {"RTPS": 1})


def test_a_count_stops_reading():
    assert analyzed(frames_of("large-samples"), count=10).capture.frames == 10
