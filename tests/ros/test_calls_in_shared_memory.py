"""What a sample of shared memory proves of a call, for each choice of the messages that it misses."""

import itertools
import struct
from collections import Counter

import pytest

from recordings import Frame, alarms, found
from ros_messages import CDR, graph, log
from rtpslens import wire
from rtpslens.wire import Kind, Locator, Pid, entities
from simulation import EPOCH, Network, ip_frame, udp

REQUESTS, REPLIES, TAKER, ANSWERER, LOGGER = 0x103, 0x204, 0x304, 0x403, 0x503
GRAPH, START = 0x603, 5


class Host:
    """A server, and a client that starts later. Their user traffic goes through shared memory."""

    def __init__(self):
        self.network, self._numbers = Network(), Counter()
        self.server, self.client = self._node(7411), self._node(7413)
        self.server.live(0, 20)
        self.client.announce(*(START + tenth / 10 for tenth in range(5)))
        self.client.live(START + 1, 20)
        request, reply = (f"example_interfaces::srv::dds_::AddTwoInts_{half}_" for half in ("Request", "Response"))
        self.client.endpoint(START + 0.01, REPLIES, "rr/addReply", self.server, type_name=reply)
        self.client.endpoint(START + 0.02, REQUESTS, "rq/addRequest", self.server, type_name=request)
        self.server.endpoint(START + 0.1, TAKER, "rq/addRequest", self.client, type_name=request)
        self.server.endpoint(START + 0.1, ANSWERER, "rr/addReply", self.client, type_name=reply)
        self.send(START + 0.101, self.server, self.server.heartbeat(ANSWERER, 1, 0))
        self.send(START + 0.106, self.client, self.client.acknack(REPLIES, ANSWERER, 1))

    def _node(self, port):
        locator = (Pid.DEFAULT_UNICAST_LOCATOR, Locator(16, port, b"U" + bytes(15)))
        return self.network.participant("10.0.0.1", extra=[locator])

    def send(self, time, sender, submessage, missed=False):
        to, port = (self.server, 7411) if sender is self.client else (self.client, 7413)
        self._numbers[port] += 1
        if submessage.kind == Kind.ACKNACK and submessage.fields["state"].base:  # an answer is final
            submessage = wire.Submessage(Kind.ACKNACK, submessage.flags | 0x02, submessage.fields)
        if not missed:
            datagram = udp(0, port, sender.message(time, submessage, to=to))
            frame = ip_frame("127.0.0.1", "127.0.0.1", 17, datagram, self._numbers[port])
            self.network.frames.append(Frame(EPOCH + time, frame))

    def greet(self, written, missed=False):
        self.send(START + 0.11, self.client, self.client.heartbeat(REQUESTS, written + 1, written), missed)

    def request(self, time, sn, missed=False):
        self.send(time, self.client, self.client.data(REQUESTS, sn, CDR + struct.pack("<2q", 2, 3)), missed)

    def acknowledge(self, time, base, missed=False):
        self.send(time, self.server, self.server.acknack(TAKER, REQUESTS, base), missed)

    def reply(self, time, sn, to, missed=False):
        related = {"guid": entities.guid_of(self.client.prefix, REQUESTS), "sn": to}
        qos = [wire.encode_parameter(Pid.RELATED_SAMPLE_IDENTITY, related)]
        data = self.server.sub(Kind.DATA, 0x06, writer_id=ANSWERER, sn=sn, inline_qos=qos, payload=CDR + bytes(8))
        self.send(time, self.server, data, missed)

    def report(self):
        for sender in (self.server, self.client):  # a message that shows how many came before it
            self.send(self._end(), sender, sender.sub(Kind.INFO_TS, timestamp=0))
        return self.network.report()

    def _end(self):
        return max(frame.time for frame in self.network.frames if b"\x7f\0\0\1" in frame.data[26:30]) - EPOCH + 0.001


@pytest.mark.parametrize(
    ("greeting_missed", "answer_missed", "severities"),
    [(False, False, ["warning"]), (False, True, ["warning"]), (True, False, ["info"]), (True, True, [])],
)
def test_a_request_before_the_match(greeting_missed, answer_missed, severities):
    host = Host()
    host.greet(written=1, missed=greeting_missed)
    host.acknowledge(START + 0.115, 2, answer_missed)
    findings = found(host.report(), "written-before-match")
    assert [finding.severity for finding in findings] == severities
    assert all(("the server does not answer" in finding.message) == greeting_missed for finding in findings)


@pytest.mark.parametrize("missed", list(itertools.product((False, True), repeat=4)))
def test_a_call_just_after_the_match_is_not_blamed_whatever_is_missed(missed):
    host = Host()
    host.greet(written=0, missed=missed[0])
    host.request(START + 0.111, 1, missed[1])
    host.reply(START + 0.112, 1, 1, missed[2])
    host.acknowledge(START + 0.115, 2, missed[3])
    host.send(START + 3.112, host.server, host.server.heartbeat(ANSWERER, 1, 1))
    host.send(START + 3.117, host.client, host.client.acknack(REPLIES, ANSWERER, 2))
    assert host.report().findings == []


@pytest.mark.parametrize(("period", "rules"), [(1, []), (10, ["service-unanswered"])])
def test_a_missed_reply_excuses_one_call_and_not_a_flood(period, rules):
    host = Host()
    host.greet(written=0)
    for sn in range(1, 201):
        host.request(time := START + 1 + sn / 50, sn)
        if sn % period == 0:
            host.reply(time + 0.015, sn // period, sn, missed=sn in (150, 190))
    host.acknowledge(START + 5.1, 201)
    report = host.report()
    assert alarms(report) == rules
    assert all("called /add 180 times" in finding.message for finding in report.findings)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("failed to send response to /add (timeout): client will not receive response", "service-reply-race"),
        ("failed to send response to /other (timeout): client will not receive response", "service-unanswered"),
    ],
)
def test_the_log_of_a_server_shows_that_it_gave_its_reply_up(text, rule):
    host = Host()
    host.server.endpoint(START + 0.1, LOGGER, "rt/rosout", host.client, type_name="rcl_interfaces::msg::dds_::Log_")
    host.greet(written=0)
    host.request(START + 1, 1)
    host.send(START + 1.1, host.server, host.server.data(LOGGER, 1, log(30, text)))
    host.acknowledge(START + 4, 2)
    assert alarms(host.report()) == [rule]


def test_a_first_reply_that_was_missed_does_not_leave_its_call_unanswered():
    host = Host()
    host.greet(written=0)
    for sn in range(1, 301):
        host.request(time := START + 1 + sn / 100, sn)
        host.reply(time + 0.001, sn, sn, missed=sn == 1)
    host.acknowledge(START + 4.1, 301)
    host.send(START + 4.1, host.client, host.client.acknack(REPLIES, ANSWERER, 301))
    assert host.report().findings == []


@pytest.mark.parametrize(("written", "missed", "is_silent"), [(0, False, True), (1, True, False)])
def test_a_publisher_is_silent_only_if_its_greeting_shows_that_it_has_not_written(written, missed, is_silent):
    host, options = Host(), {"type_name": "std_msgs::msg::dds_::String_"}
    host.client.endpoint(START + 0.03, LOGGER, "rt/cmd", host.server, **options)
    host.client.endpoint(START + 0.03, GRAPH, "ros_discovery_info", host.server)
    host.send(START + 0.108, host.client, host.client.data(GRAPH, 1, graph(host.client.prefix, [("/node", [LOGGER])])))
    host.server.endpoint(START + 0.1, LOGGER + 1, "rt/cmd", host.client, **options)
    host.send(START + 0.11, host.client, host.client.heartbeat(LOGGER, written + 1, written), missed)
    host.send(START + 0.112, host.server, host.server.acknack(LOGGER + 1, LOGGER, 0))
    host.greet(written=0)
    host.acknowledge(START + 0.115, 1)
    host.request(START + 5, 1, missed=True)
    assert bool(found(host.report(), "publisher-silent")) == is_silent
