"""`read_samples`, `read_calls` and `read_packets` give what the commands print."""

import io
import json

import msgspec
import pytest
from scapy.utils import rdpcap

import rtpslens
from recordings import frames_of, path_of, pcap

ROS, PLAIN = path_of("ros2/healthy-kilted"), path_of("id-reuse")


def printed(run, *arguments):
    rows = [json.loads(line) for line in run(*arguments, "--format", "json").stdout.splitlines()]
    assert rows
    return rows


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"topic": "/robot1/scan"}, ("--topic", "/robot1/scan")),
        (
            {"topic": ["/rosout", "robot1/odom"], "end": 6},
            ("--topic", "/rosout", "--topic", "robot1/odom", "--to", "6"),
        ),
        ({"display_filter": "ros.msg.level >= 20"}, ("-Y", "ros.msg.level >= 20")),
    ],
)
def test_samples_are_those_of_echo(run, options, arguments):
    samples, rows = list(rtpslens.read_samples(ROS, **options)), printed(run, "echo", ROS, *arguments)
    for name in ("time", "topic", "writer", "sn", "kind", "key", "frame"):
        assert [getattr(sample, name) for sample in samples] == [row[name] for row in rows]
    assert [list(sample.value) for sample in samples] == [list(row["value"]) for row in rows]


def test_a_value_holds_the_message(run):
    first = next(rtpslens.read_samples(ROS, topic="/rosout"))
    assert first.value == printed(run, "echo", ROS, "--topic", "/rosout")[0]["value"]


def test_calls_are_those_of_the_command(run):
    calls, rows = list(rtpslens.read_calls(ROS)), printed(run, "calls", ROS)
    assert msgspec.to_builtins(calls) == [row | {"request": None, "reply": None} for row in rows]
    answered = next(call for call in rtpslens.read_calls(ROS, values=True) if call.outcome == "answered")
    assert isinstance(answered.request, dict)
    assert isinstance(answered.reply, dict)


@pytest.mark.parametrize("fields", [None, ["rtps.sm.seqNumber"]])
def test_packets_have_the_fields_of_the_command(run, fields):
    wanted = "rtps.sm.id == HEARTBEAT"
    names = ("frame.number", "ip.src", "rtps.sm.seqNumber")
    lines = run("packets", ROS, "-Y", wanted, "-T", "fields", *(f"-e{name}" for name in names)).stdout.splitlines()
    packets = list(rtpslens.read_packets(ROS, display_filter=wanted, fields=fields))
    assert len(packets) > 100
    assert [f"{p.number}\t{','.join(p.all('ip.src'))}\t{','.join(map(str, p.all(names[2])))}" for p in packets] == lines
    assert [packet.summary for packet in packets] == run("packets", ROS, "-Y", wanted).stdout.splitlines()
    assert [packet.time for packet in packets] == pytest.approx([p["frame.time_relative"] for p in packets])


def test_every_field_can_be_read():
    from rtpslens.packets import FIELDS

    packet = next(rtpslens.read_packets(ROS, topic="/robot1/scan", display_filter="ros.msg.header.frame_id"))
    present = {name: packet[name] for name in FIELDS if name in packet}
    assert present["rtps.topic"] == "rt/robot1/scan"
    assert {type(value) for value in present.values()} <= {int, float, bool, str, bytes}


def test_findings_are_there_without_being_named_beforehand(run):
    listed = run("packets", PLAIN, "-Y", "rtps.finding", "-Tfields", "-eframe.number", "-ertps.finding").stdout
    cited = (packet for packet in rtpslens.read_packets(PLAIN) if "rtps.finding" in packet)
    assert listed and [f"{p.number}\t{','.join(p.all('rtps.finding'))}" for p in cited] == listed.splitlines()


def test_a_field_that_is_missing_or_unknown():
    packet = next(rtpslens.read_packets(PLAIN, display_filter="rtps", fields=[]))
    assert (packet.get("tcp.port"), packet.all("tcp.port"), "tcp.port" in packet) == (None, [], False)
    with pytest.raises(KeyError, match=r"has no tcp\.port"):
        packet["tcp.port"]
    with pytest.raises(rtpslens.InputError, match=r"did you mean ip\.src"):
        packet["ip.scr"]
    with pytest.raises(rtpslens.InputError, match="add it to the `fields`"):
        packet["udp.stream"]


def test_a_packet_converts_to_what_scapy_reads():
    ours, theirs = [packet.to_scapy() for packet in rtpslens.read_packets(PLAIN)], rdpcap(str(PLAIN))
    assert [(type(p), bytes(p), p.time, p.wirelen) for p in ours] == [
        (type(p), bytes(p), p.time, p.wirelen) for p in theirs
    ]


@pytest.mark.parametrize("read", [rtpslens.read_samples, rtpslens.read_calls, rtpslens.read_packets])
def test_trouble_is_not_passed_over_in_silence(read):
    with pytest.warns(UserWarning, match="The capture shows no topic /robot1/scna"):
        assert list(read(ROS, topic="/robot1/scna")) == []
    with pytest.warns(UserWarning, match="cut"):
        list(read(io.BytesIO(pcap(frames_of("id-reuse"))[:-5])))
    with pytest.raises(rtpslens.InputError, match=r"absent\.pcap"):
        list(read("absent.pcap"))
