"""The causes in the network and in DDS Security, on real recordings and on edited ones."""

import ipaddress

import pytest

from recordings import alarms, analyzed, found, frames_of, report_of, shifted
from rtpslens.wire import security
from simulation import Network

ETHERNET, IP_SOURCE = 14, slice(26, 30)

#: For each rule: a recording where it fires, words of its message, and a recording that looks alike.
RECORDED = [
    ("no-common-transport", "ros2/large-data-one-side", "only TCPv4", "tcp-fastdds"),
    ("localhost-only", "ros2/localhost-robot-seen-there", "only to its own host", "one-host-shm"),
    ("wrong-interface", "networks/wrong-interface", "172.17.0.1", "networks/docker-bridge"),
    ("unreachable-locator", "networks/docker-published-ports", "come from 10.205.6.212", "networks/nat-working"),
    ("unreachable-locator", "networks/new-address-after-outage", "10.148.9.247 since 16.1 s", "address-change"),
    ("unreachable-locator", "ros2/own-firewall-kilted", "port 7000", "frozen-reader"),
    ("large-datagrams-lost", "networks/vpn-mtu-data", "6,144 bytes or more", "situations/small-mtu-working"),
    ("large-datagrams-lost", "networks/vpn-mtu-data", "up to 556 bytes", "fragment-loss"),
    ("large-datagrams-lost", "networks/max-message-size-one-side", "stops /map", "situations/full-reader"),
    ("large-datagrams-lost", "networks/vpn-mtu-discovery-robot", "stalls the discovery", "blind-port-filter"),
    ("large-datagrams-lost", "situations/later-fragments-dropped", "first IP fragments", "blind-port-filter"),
    ("large-datagrams-lost", "situations/later-fragments-dropped-seen-by-robot", "asks for them", "lossy-link"),
    ("unreachable-locator", "situations/duplicate-address-seen-by-base", "claims it too", "situations/one-way-outage"),
    ("multicast-blocked", "networks/docker-bridge", "Unicast passes", "networks/wrong-interface"),
    ("multicast-blocked", "networks/multicast-data-filtered", "/scan", "networks/multicast-one-way-working"),
    ("nobody-heard", "networks/router-no-peers", "TTL of 1", "no-discovery-server"),
    ("security-mismatch", "networks/secure-and-plain", "does not use DDS Security", "secured"),
    ("handshake-failed", "networks/two-keystores", "CN=laptop-ca and CN=robot-ca", "secured"),
    ("participant-silent", "ros2/kill9", "/robot1/lidar", "ros2/kill9-respawn"),
    ("lease-expired", "networks/one-sided-lease", "not dropped in turn", "situations/link-flaps"),
    ("initial-peer-range", "networks/vpn-no-participant-index", "the system picked", "scenarios/routed"),
    ("messages-lost", "situations/link-flaps", "18 of 148 messages", "secured"),
]


def text_of(findings):
    return " ".join(finding.message for finding in findings)


@pytest.mark.parametrize(("rule", "name", "words", "look_alike"), RECORDED)
def test_it_fires_with_its_evidence_and_spares_a_look_alike(rule, name, words, look_alike):
    findings = found(report_of(name), rule)
    assert words in text_of(findings)
    assert all(finding.frames and finding.start is not None for finding in findings)
    assert found(report_of(look_alike), rule) == []


def test_a_size_limit_explains_its_symptoms():
    (finding,) = found(report_of("networks/max-message-size-one-side"), "large-datagrams-lost")
    assert "reader-stalled" in {effect.partition(":")[0] for effect in finding.effects}
    assert "<maxMessageSize>" in finding.fix


def test_the_link_is_kept_as_evidence():
    (finding,) = found(report_of("networks/docker-bridge"), "multicast-blocked")
    assert "packets from 10.204.5.212 have MAC 62:e3:86:fe:17:b0, TTL 32, interface 2" in finding.details[0]


def sides_of_wifi():
    """Each host's own capture: its own multicast, and none of the other's."""
    multicast = [frame for frame in frames_of("networks/wifi-no-multicast") if frame.data[0] == 1]
    sources = sorted({frame.data[IP_SOURCE] for frame in multicast})
    return [[frame for frame in multicast if frame.data[IP_SOURCE] == source] for source in sources]


def test_two_captures_that_share_no_packet_prove_blocked_multicast():
    here, there = sides_of_wifi()
    assert [finding.rule for finding in analyzed(here).findings] == ["nobody-heard"]
    (finding,) = found(analyzed(here, there), "multicast-blocked")
    assert (finding.severity, len(finding.subjects)) == ("warning", 2)


def test_captures_from_different_times_prove_nothing():
    here, there = sides_of_wifi()
    assert alarms(analyzed(here, shifted(there, 600))) == []


def test_hosts_on_two_vlans_of_a_trunk_are_only_noted():
    def tagged(frames, vlan):
        return [
            frame._replace(data=frame.data[:12] + bytes((0x81, 0, 0, vlan)) + frame.data[12:], length=0)
            for frame in frames
        ]

    here, there = sides_of_wifi()
    report = analyzed(sorted(tagged(here, 10) + tagged(there, 20)))
    (finding,) = found(report, "multicast-blocked")
    assert finding.severity == "info" and "VLAN 10" in " ".join(finding.details)


def test_icmp_names_the_mtu():
    frames = frames_of("situations/small-mtu-at-reader")
    large = next(frame for frame in frames if len(frame.data) > 1400 and frame.data[42:46] == b"RTPS")
    network = Network()
    network.add(0, "10.99.0.254", "10.99.0.1", 1, b"\3\4\0\0\0\0" + (1300).to_bytes(2, "big") + large.data[ETHERNET:62])
    report = analyzed(sorted([*frames, network.frames[0]._replace(time=large.time + 0.001)]))
    (finding,) = found(report, "large-datagrams-lost")
    assert "MTU is 1,300" in finding.message and "1,252 bytes" in finding.fix


def test_fast_dds_counts_exactly_what_is_missing():
    frames = frames_of("situations/spare-interfaces")
    to_user_port = [
        f for f in frames if f.data[IP_SOURCE] == bytes((10, 99, 0, 1)) and f.data[36:38] == (7411).to_bytes(2, "big")
    ]
    removed = to_user_port[20:23] + to_user_port[40:41]
    (finding,) = found(analyzed([frame for frame in frames if frame not in removed]), "messages-lost")
    assert f"4 messages, {sum(len(frame.data) - 42 for frame in removed)} B" in finding.details[0]


def test_a_changed_destination_is_a_nat():
    outside, inside = (ipaddress.ip_address(ip).packed for ip in ("10.99.0.2", "192.168.5.2"))
    frames = frames_of("situations/two-links-one-subnet")
    translated = [
        f._replace(data=f.data[:30] + inside + f.data[34:]) if f.data[30:34] == outside else f for f in frames
    ]
    assert "sends to 10.99.0.2:7410: they arrive for 192.168.5.2:7410" in text_of(
        found(analyzed(translated), "address-translated")
    )
    assert found(analyzed(frames), "address-translated") == []


@pytest.mark.parametrize(
    ("days", "words", "fix"), [(-400, "certificate is valid from", "clocks"), (400, "2027-02-01", "Renew")]
)
def test_a_certificate_is_judged_by_the_refusers_clock(days, words, fix):
    def with_other_clock(frame):
        is_robots_announcement = frame.data[IP_SOURCE] == bytes((10, 62, 11, 172)) and frame.data[62:64] == b"\x09\x01"
        if not is_robots_announcement:
            return frame
        seconds = int.from_bytes(frame.data[66:70], "little") + days * 86400
        return frame._replace(data=frame.data[:66] + seconds.to_bytes(4, "little") + frame.data[70:])

    (finding,) = found(analyzed(list(map(with_other_clock, frames_of("networks/two-keystores")))), "handshake-failed")
    assert words in finding.message and fix in finding.fix


@pytest.mark.parametrize("payload", [b"", b"\0\1\0\0", b"\0\1\0\0" + b"\xff" * 200])
def test_a_broken_handshake_message_is_passed_over(payload):
    assert security.parse_handshake(payload) is None


def test_unreadable_documents_have_no_validity():
    broken = b"<not_before>2020-13-45T00:00:00</not_before><not_after>2037-01-01T00:00:00</not_after>"
    assert security.validities(security.Handshake(b"", "request", b"\xff", broken)) == {}


@pytest.mark.parametrize(("lease", "expected"), [(20, ["participant-silent"]), (120, [])])
def test_a_long_lease_excuses_a_long_wait_for_the_second_announcement(lease, expected):
    network = Network()
    network.participant("10.0.0.1", lease=lease).announce(0, 0.1, 0.2)
    peer = network.participant("10.0.0.2").live(0, 15)
    peer.send(1, peer.heartbeat(0x103, 1, 0), target=("10.0.0.1", 7411))
    assert alarms(network.report()) == expected


@pytest.mark.parametrize(
    ("kind", "code", "words"), [(1, 1, "a firewall prohibits it"), (1, 0, "no route"), (2, 0, None)]
)
def test_icmpv6_errors_about_a_locator(kind, code, words):
    network = Network()
    a, b = (network.participant(address).live(0, 10) for address in ("fd00::1", "fd00::2"))
    a.send(1, a.data(0x103, 1), to=b, user=True)
    quoted = network.frames[-1].data[ETHERNET:]
    for time in (4, 5, 6):
        network.add(time, "fd00::2", "fd00::1", 58, bytes((kind, code, 0, 0, 0, 0, 5, 0)) + quoted)
    findings = found(network.report(), "unreachable-locator")
    assert words in text_of(findings) if words else findings == []


def test_messages_that_the_snap_length_cut_are_not_lost():
    frames = [frame._replace(data=frame.data[:600]) for frame in frames_of("situations/spare-interfaces")]
    assert found(analyzed(frames), "messages-lost") == []


def test_a_step_of_the_captures_clock_between_two_writers_is_no_skew():
    network = Network()
    for address, start in (("10.0.0.1", 0), ("10.0.0.2", 3605)):
        participant = network.participant(address)
        participant.clock = -3600 if start else 0
        participant.live(start, start + 4)
        for sn in range(1, 20):
            participant.send(start + sn / 5, participant.data(0x103, sn), user=True)
    assert found(network.report(), "clock-skew") == []
