"""Service calls and action goals: real recordings against the clients' own accounts, and what they cannot show."""

import json
import struct

import pytest

from recordings import alarms, analyzed, found, frames_of, path_of, pcap, report_of, truth_of
from ros_messages import CDR
from rtpslens import wire
from rtpslens.wire import Kind, NumberSet, Pid, entities, vendors
from simulation import Network

RECORDED = ["calls-fastrtps", "calls-cyclonedds", "action-aborted", "service-never", "service-no-server"]
REQUESTS, REPLIES, TAKER, ANSWERER = 0x103, 0x204, 0x304, 0x403
SUM = struct.pack("<q", 5)


def listed(run, capture, *options, stdin=None):
    result = run("calls", capture, "--format", "json", *options, stdin=stdin)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("name", RECORDED)
def test_calls_are_those_that_the_client_made(run, name):
    rows, expected = listed(run, path_of(f"ros2/{name}")), truth_of(f"ros2/{name}")["calls"]
    assert [row["start"] for row in rows] == sorted(row["start"] for row in rows)
    rows.sort(key=lambda row: row["name"])
    for row, wanted in zip(rows, sorted(expected, key=lambda row: row["name"]), strict=True):
        took = wanted.pop("duration")
        assert row["duration"] == (took and pytest.approx(took, abs=0.05))
        assert wanted.items() <= row.items()


@pytest.mark.parametrize("name", RECORDED[:2])
def test_the_report_sums_calls_up(name):
    report = report_of(f"ros2/{name}")
    used = {row.name: (row.kind, row.status, row.outcomes) for row in report.services if row.calls and not row.is_stock}
    assert used == {
        "/robot/brake": ("service", "ok", {"answered": 2}),
        "/robot/dump": ("service", "ok", {"answered": 1}),
        "/robot/hang": ("service", "failed", {"unanswered": 1}),
        "/robot/count": ("action", "ok", {"succeeded": 2, "aborted": 1, "rejected": 1, "canceled": 1}),
    }
    (action,) = (row for row in report.services if row.kind == "action")
    assert (action.type, action.servers, action.clients) == (
        "test_msgs/action/Fibonacci",
        ["/robot/base"],
        ["/mission"],
    )
    assert [(row.node, row.name, row.succeeded, row.by) for row in report.node_events] == [
        ("/robot/base", "speed", True, "/mission"),
        ("/robot/base", "speed", False, "/mission"),
        ("/robot/camera", "configure", True, "/mission"),
        ("/robot/camera", "activate", False, "/mission"),
    ]
    assert [(row.node, row.level, row.text) for row in report.logs] == [
        ("/robot/camera", "error", "no device at /dev/video0"),
        ("/robot/base", "error", "the wheels are blocked"),
    ]


@pytest.mark.parametrize("name", RECORDED[:2])
def test_values_and_selection(run, name):
    path = path_of(f"ros2/{name}")
    rows = listed(run, path, "--service", "robot/brake", "--values")
    assert [(row["request"], row["reply"]["message"]) for row in rows] == [
        ({"data": True}, "on"),
        ({"data": False}, "off"),
    ]
    (dump,) = listed(run, path, "--topic", "*/dump", "--values")
    assert dump["reply"]["message"] == "x" * 70_000
    assert {row["name"] for row in listed(run, path, "--node", "camera", "--node", "/robot/camera")} == {
        "/robot/camera/change_state"
    }
    assert {row["kind"] for row in listed(run, path, "--topic", "/robot/count")} == {"action"}
    assert "The nearest: /robot/brake" in run("calls", path, "--service", "/robot/brak").stderr


class Adder:
    """A client and a server of `/add` on two hosts."""

    def __init__(self, vendor=vendors.CONNEXT, until=12, client_announces=0.2):
        self.network = Network()
        self.client, self.server = (
            self.network.participant(f"10.0.0.{n}", vendor=vendor, prefix=vendor + bytes([n]) * 10).live(0, until)
            for n in (1, 2)
        )
        request, reply = (f"example_interfaces::srv::dds_::AddTwoInts_{half}_" for half in ("Request", "Response"))
        self.server.endpoint(0.1, TAKER, "rq/addRequest", self.client, type_name=request)
        self.server.endpoint(0.1, ANSWERER, "rr/addReply", self.client, type_name=reply)
        self.client.endpoint(0.15, REPLIES, "rr/addReply", self.server, type_name=reply)
        self.client.endpoint(client_announces, REQUESTS, "rq/addRequest", self.server, type_name=request)
        self.guid = entities.guid_of(self.client.prefix, REQUESTS)

    def request(self, time, sn, header=b"", acknowledged=True):
        client, server = self.client, self.server
        body = header + bytes(-len(header) % 8) + struct.pack("<2q", 2, 3)
        client.send(
            time, client.data(REQUESTS, sn, CDR + body), client.heartbeat(REQUESTS, 1, sn), to=server, user=True
        )
        if acknowledged:
            server.send(time + 0.001, server.acknack(TAKER, REQUESTS, sn + 1), to=client, user=True)

    def reply(self, time, sn, related=None, header=b""):
        server, payload = self.server, CDR + header + bytes(-len(header) % 8) + SUM
        data = server.data(ANSWERER, sn, payload)
        if related:
            qos = [wire.encode_parameter(Pid.RELATED_SAMPLE_IDENTITY, {"guid": self.guid, "sn": related})]
            data = server.sub(Kind.DATA, 0x06, writer_id=ANSWERER, sn=sn, inline_qos=qos, payload=payload)
        server.send(time, data, to=self.client, user=True)

    def calls(self, run, *options):
        return listed(run, "-", *options, stdin=pcap(self.network.capture()))


@pytest.mark.parametrize("mode", ["extended", "basic", "cyclone"])
def test_each_request_header_of_rmw_connextdds(run, mode):
    adder = Adder()
    for sn, sent, answered in (1, 1.0, 1.5), (2, 1.1, 1.2):
        identity = adder.guid + struct.pack("<2I", 0, sn)
        request, reply = {
            "extended": (b"", b""),
            "basic": (identity + b"\1\0\0\0\0", identity + bytes(4)),
            "cyclone": (identity[8:], identity[8:]),
        }[mode]
        adder.request(sent, sn, request)
        adder.reply(answered, 3 - sn, sn if mode == "extended" else None, reply)
    rows = adder.calls(run, "--values")
    assert [row["duration"] for row in rows] == pytest.approx([0.5, 0.1])
    assert [(row["request"], row["reply"]) for row in rows] == [({"a": 2, "b": 3}, {"sum": 5})] * 2


def test_packets_decodes_a_request_behind_its_header(run):
    fields = "-Y", "ros.msg.a", "-Tfields", "-eros.msg.a", "-eros.msg.b"
    assert run("packets", path_of("faults/connext-service-header"), *fields).stdout == "2\t3\n"


def test_a_call_that_overtakes_its_writer_s_announcement(run):
    adder = Adder(client_announces=3)
    adder.request(1, 1)
    adder.reply(1.25, 1, related=1)
    assert [(row["outcome"], row["duration"]) for row in adder.calls(run)] == [("answered", 0.25)]


@pytest.mark.parametrize(("delay", "outcome"), [(0.01, "unanswered"), (3, "pending")])
def test_a_call_is_judged_by_its_server_s_usual_delay(run, delay, outcome):
    adder = Adder()
    adder.request(1, 1)
    adder.reply(1 + delay, 1, related=1)
    adder.request(8, 2)
    assert [row["outcome"] for row in adder.calls(run)] == ["answered", outcome]
    assert alarms(adder.network.report()) == (["service-unanswered"] if outcome == "unanswered" else [])


def test_a_reply_that_the_capture_lacks_blames_no_server(run):
    adder = Adder()
    client, server = adder.client, adder.server
    server.send(0.5, server.heartbeat(ANSWERER, 1, 0), to=client, user=True)
    final = client.sub(Kind.ACKNACK, 0x02, reader_id=REPLIES, writer_id=ANSWERER, state=NumberSet(1, 0, ()), count=0)
    client.send(0.51, final, to=server, user=True)
    adder.request(1, 1)
    server.send(2, server.heartbeat(ANSWERER, 1, 1), to=client, user=True)
    client.send(2.01, client.acknack(REPLIES, ANSWERER, 2), to=server, user=True)
    assert [row["outcome"] for row in adder.calls(run)] == ["pending"]
    assert not found(adder.network.report(), "service-unanswered")


def test_a_request_that_never_arrived_blames_no_server():
    adder = Adder()
    adder.request(1, 1, acknowledged=False)
    assert not found(adder.network.report(), "service-unanswered")


def test_calls_that_are_no_longer_followed_still_count(monkeypatch):
    monkeypatch.setattr("rtpslens.model.ros.calls.MAX_OPEN_CALLS", 3)
    adder = Adder()
    client, server = adder.client, adder.server
    server.send(0.5, server.heartbeat(ANSWERER, 1, 0), to=client, user=True)
    final = client.sub(Kind.ACKNACK, 0x02, reader_id=REPLIES, writer_id=ANSWERER, state=NumberSet(1, 0, ()), count=0)
    client.send(0.51, final, to=server, user=True)
    for sn in range(1, 11):
        adder.request(1 + sn / 100, sn)
    report = adder.network.report()
    assert [(row.outcomes, row.status) for row in report.services] == [({"unanswered": 10}, "failed")]
    assert "called /add 10 times" in found(report, "service-unanswered")[0].message


def test_a_late_reply_finds_a_call_that_is_only_counted(monkeypatch, run):
    monkeypatch.setattr("rtpslens.model.ros.calls.MAX_OPEN_CALLS", 5)
    adder = Adder()
    for sn in range(1, 21):
        adder.request(1 + sn / 100, sn)
    for number, sn in enumerate((3, 3, 7), 1):
        adder.reply(1.3 + number / 100, number, related=sn)
    assert adder.network.report().services[0].outcomes == {"answered": 2, "unanswered": 18}
    assert len(listed(run, "-", stdin=pcap(adder.network.capture()))) == 20


@pytest.mark.parametrize("name", RECORDED[:2])
def test_an_anonymized_capture_has_its_calls_and_no_made_up_goal(run, tmp_path, name):
    run("anonymize", path_of(f"ros2/{name}"), "-o", tmp_path / "safe.pcapng")
    rows = listed(run, tmp_path / "safe.pcapng")
    assert [row["outcome"] for row in rows] == ["unanswered", *["answered"] * 7]


def test_one_direction_alone_shows_no_missing_server():
    from_client = [frame for frame in frames_of("ros2/calls-cyclonedds") if frame.data[26:30] == bytes([10, 77, 0, 2])]
    report = analyzed(from_client)
    assert not found(report, "service-no-server")
    assert {row.status for row in report.services if row.clients} == {"unknown"}


def test_a_server_that_started_later_is_not_blamed_for_an_earlier_call(run):
    """The capture lacks the announcements of the server before it, whose reply therefore cannot be read."""
    adder = Adder()
    adder.network.frames = [frame for frame in adder.network.frames if frame.data[26:30] == bytes([10, 0, 0, 1])]
    adder.request(1, 1, acknowledged=False)
    adder.server = later = adder.network.participant("10.0.0.2", vendor=vendors.CONNEXT, prefix=bytes(range(12)))
    later.live(4, 12).endpoint(4.1, TAKER, "rq/addRequest", adder.client).endpoint(
        4.1, ANSWERER, "rr/addReply", adder.client
    )
    adder.request(5, 2)
    adder.reply(5.01, 1, related=2)
    assert [row["outcome"] for row in adder.calls(run)] == ["pending", "answered"]
