"""The display filter. Where tshark is installed, test_wireshark.py holds it to Wireshark's answers too."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recordings import pcap
from rtpslens.capture import source_of
from rtpslens.packets import Filter, FilterError, Reader
from rtpslens.packets.filter import evaluator
from simulation import Network, udp


@pytest.fixture(scope="module")
def batch():
    network = Network()
    a, b = network.participant("10.0.0.1", name="Left Arm"), network.participant("10.0.1.2", order=">")
    a.announce(0)
    a.endpoint(1, 0x103, "rt/scan")
    a.send(2, a.data(0x103, 5), a.heartbeat(0x103, 1, 5), to=b)
    b.send(3, b.acknack(0x104, 0x103, 2, [2, 3, 4, 9]), to=a)
    network.add(4, "fd00::1", "fd00::2", 17, udp(53, 53, b"no rtps"))
    (batch,) = Reader([source_of(pcap(network.capture()))])
    return batch


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("rtps", "1234"),
        ("not rtps", "5"),
        ("ip.src#1 == 10.0.1.2", "4"),
        ("ip.src#2", ""),
        ("max(rtps.sm.seqNumber) == 5", "3"),
        ("min(udp.srcport, udp.dstport) < 7400", "5"),
        ("rtps.sm.id == 0x15", "123"),
        ("rtps.sm.id eq ACKNACK", "4"),
        ('rtps.sm.id == "heartbeat"', "23"),
        ("rtps.sm.id != 0x07", "14"),
        ("!(rtps.sm.id == 0x07)", "145"),
        ("rtps.sm.id ~= 0x07", "1234"),
        ("rtps.sm.seqNumber === 1", "12"),
        ("all rtps.sm.id > 6", "123"),
        ("any rtps.sm.seqNumber != 1", "34"),
        ("rtps.sm.seqNumber in {2..4, 99}", "4"),
        ("rtps.sm.seqNumber not in {1}", "45"),
        ("2 < frame.number", "345"),
        ("frame.number == 010 - 5", "3"),
        ("frame.number % 2 == 0 and frame.number / 2 == 2", "4"),
        ("frame.number == 1 or frame.number == 2 and udp.port == 53", "1"),
        ("frame.number < 3 xor frame.number > 1", "1345"),
        ("udp.srcport == udp.dstport", "5"),
        ("udp.length + 20 == ip.len", "1234"),
        ("rtps.sm.flags & 0x04", "123"),
        ("rtps.sm.flags & 1 == 0", "4"),
        ("rtps.flag.endianness == False", "4"),
        ("ip.src == 10.0.1.0/24", "4"),
        ("ip.addr != 10.0.1.0/24", "12"),
        ("ip.dst in {224.0.0.0/4, 10.0.0.1}", "124"),
        ("ipv6.addr == fd00::/16", "5"),
        ("ip.src[2] == 1", "4"),
        ("rtps.guidPrefix.src[0:2] == 01:0f", "1234"),
        ("rtps.guidPrefix.src[1,0] == 0f01", "1234"),
        ("rtps.guidPrefix.src[11-12]", ""),
        ('udp.payload[-4:] == "rtps"', "5"),
        ("udp.payload[0] & 0x20", "5"),
        ('frame contains "scan"', "2"),
        ('rtps.param.topicName matches "^RT/.c"', "234"),
        (r'rtps.participant ~ "\w+\sarm"', "123"),
        ('upper(rtps.topic) contains "SCAN"', "34"),
        ("len(rtps.issueData) == 4", "3"),
        ("count(rtps.sm.id) == 4", "3"),
        ("frame.time_relative >= 2.5", "45"),
        ('frame.time > "2027-01-15 08:00:03.5 UTC"', "5"),
        ('rtps.info_ts.timestamp == "Jan 15, 2027 08:00:02 UTC"', "3"),
        ('rtps.missing == "2-4, 9"', "4"),
        ('rtps.dst.participant == "Left Arm"', "4"),
        ('udp.port == 53 || rtps.param.entityName == "Left\\x20Arm"', "15"),
        ('rtps.sm.id == 6 && !(rtps.topic == "x")', "4"),
    ],
)
def test_matches(batch, text, frames):
    assert "".join(map(str, Filter(text)(batch).frames.number)) == frames


@pytest.mark.parametrize(
    ("text", "fault", "words"),
    [
        ("rtps.sm.seqnumber > 1", "rtps.sm.seqnumber", "did you mean rtps.sm.seqNumber?"),
        ("udp && topic", "topic", "did you mean ros.topic?"),
        ("udp.prot == udp.port", "udp.prot", "did you mean udp.port?"),
        ("udp.port = 7400", "=", "write =="),
        ("udp.port == abc", "abc", "cannot be read as a number"),
        ("udp.port == 99999999999999999999", "99999999999999999999", "cannot be read as a number"),
        ("ip.src == 10.0.0.256", "10.0.0.256", "an IPv4 address"),
        ("ip.src == 10.0.0.0/33", "10.0.0.0/33", "a subnet"),
        ('rtps.topic == "rt/', '"', "not closed"),
        ('rtps.topic matches "("', '"("', "no regular expression"),
        ("udp.port contains 1", "contains", "text and bytes"),
        ("udp.port[0] == 1", "[0]", "can be sliced"),
        ("udp.payload[1:0]", "[1:0]", "start:length"),
        ("udp.port in {1 2}", "2", "unexpected"),
        ("udp.port == rtps.topic", "rtps.topic", "cannot be compared"),
        ("size(udp) > 1", "size", "no function"),
        ("(udp", "", "ends too soon"),
        ("!" * 2000 + "udp", "!" * 2000 + "udp", "nested"),
    ],
)
def test_a_fault_is_marked(text, fault, words):
    with pytest.raises(FilterError) as caught:
        Filter(text)
    assert text[caught.value.start : caught.value.end] == fault
    assert words in str(caught.value)


OPERANDS = "udp udp.port ip.src ipv6.src eth.src rtps.topic frame.time frame.time_delta rtps.issueData ros.msg.data"
CONSTANTS = '0 -1 1.5 0x7fffffffffffffff 01:02 10.0.0.0/8 ::1 fd00::/8 "a" "" 9999999999.9 (udp||ip) (1+1) (1/0)'
SIGNS = "== != > contains matches + - * / % & && in"


@st.composite
def nonsense(draw):
    def term():
        word = draw(st.sampled_from([*OPERANDS.split(), *OPERANDS.split(), *CONSTANTS.split()]))
        shapes = ["{}"] * 6 + ["{}[0]", "len({})", "string({})", "abs({})", "count({})", "lower({})"]
        return draw(st.sampled_from(shapes)).format(word)

    text = term()
    for sign in draw(st.lists(st.sampled_from(SIGNS.split()), max_size=2)):
        text += f" in {{{term()}, {term()}..{term()}}}" if sign == "in" else f" {sign} {term()}"
    return text


@settings(max_examples=250)
@given(nonsense())
def test_any_filter_is_refused_or_evaluated(batch, text):
    try:
        choose = Filter(text)
    except FilterError as error:
        assert 0 <= error.start < error.end <= len(text) + 1
    else:
        assert set(choose(batch).frames.number) <= {1, 2, 3, 4, 5}


def test_a_pattern_that_runs_away_is_stopped(monkeypatch):
    monkeypatch.setattr(evaluator, "PATTERN_SECONDS", 0.05)
    network = Network()
    network.participant("10.0.0.1", name="a" * 60 + "!").announce(0)
    (batch,) = Reader([source_of(pcap(network.capture()))])
    with pytest.raises(FilterError, match="was stopped"):
        Filter('rtps.participant matches "^(a|aa)+$"')(batch)
