"""Faults of the capturing host itself, as `tools/record/own_host.py` recorded them with real programs."""

import io
import json

import pytest

import rtpslens
from recordings import CAPTURES, found, path_of, report_of, zstd
from rtpslens.capture import host_watcher, pcapng
from rtpslens.capture.host_facts import ArrivalsFact, InterfaceFact, KernelFact, comment_of

OUTCOMES = {
    path.name.removesuffix(".outcome.json"): json.loads(path.read_text())
    for path in sorted((CAPTURES / "own-host").glob("*.outcome.json"))
}


def words_of(finding):
    return " ".join([finding.message, *finding.details, finding.fix])


@pytest.mark.parametrize("name", OUTCOMES)
def test_one_finding_names_the_cause_and_no_other_points_elsewhere(name):
    outcome, findings = OUTCOMES[name], report_of(f"own-host/{name}").findings
    assert [each.rule in outcome["cause"].split("|") for each in findings] == [True] * bool(outcome["cause"])
    assert all(words in words_of(each) for each in findings for words in outcome["mentions"])
    assert all(each.severity != "info" for each in findings if each.rule != "nobody-heard")


@pytest.mark.parametrize("name", [name for name in OUTCOMES if name.endswith("-opened")])
def test_the_printed_rules_cure_the_fault(name):
    assert "base: took 0 of rt/odom" in OUTCOMES[name.removesuffix("-opened")]["programs_reported"]
    counts = [int(line.split()[2]) for line in OUTCOMES[name]["programs_reported"]]
    assert len(counts) == 2 and min(counts) >= 50


def test_it_says_when_only_multicast_is_dropped():
    for name, words in (("multicast-fast", "were multicast"), ("own-cyclone", "were its own multicast")):
        assert words in report_of(f"own-host/firewall-{name}").findings[0].message


@pytest.mark.parametrize("name", ["firewall-of-the-other-host", "firewall-beside-a-lidar"])
def test_a_firewall_that_is_not_proved_stays_possible(name):
    assert "Still possible: a firewall" in words_of(report_of(f"own-host/{name}").findings[0])


@pytest.mark.parametrize("name", ["firewall-and-frozen-reader", "firewall-all-fast-opened", "firewall-starts-late"])
@pytest.mark.parametrize("part", [{"end": 3}, {"start": 1, "end": 3.5}])
def test_a_healthy_part_of_a_capture_blames_no_firewall(name, part):
    assert not found(rtpslens.analyze(path_of(f"own-host/{name}"), **part), "host-firewall")


def with_facts(name, *facts):
    content = zstd.decompress(path_of(f"own-host/{name}").read_bytes())
    return rtpslens.analyze(io.BytesIO(content + pcapng.statistics(0, 0, None, map(comment_of, facts))))


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ([], None),
        ([KernelFact("WSL 2")], "networkingMode=mirrored"),
        ([KernelFact("WSL 2"), InterfaceFact("loopback0", True)], None),
        ([KernelFact("Docker Desktop")], "Docker Desktop"),
    ],
)
def test_a_virtual_machine_is_known_by_its_kernel(facts, words):
    """No such machine was recorded: these facts replace the container's."""
    plain = InterfaceFact("eth1", True, 1500, True, ("172.17.0.2/24",))
    (finding,) = with_facts("container-calls-server", plain, *facts).findings
    assert finding.rule == ("virtual-network" if words else "discovery-server-silent")
    assert (words or "") in words_of(finding) and "veth" not in words_of(finding)


def test_forwarding_fragments_tcp_and_the_reverse_path_filter_are_no_firewall(monkeypatch):
    tables = {
        "snmp": "Ip: InReceives ForwDatagrams InDelivers ReasmReqds ReasmOKs\nIp: 1000 300 600 90 10\n"
        "Icmp: InMsgs\nIcmp: 20\nTcp: MaxConn InSegs\nTcp: -1 530",
        "netstat": "TcpExt: IPReversePathFilter\nTcpExt: 13\nIpExt: InMcastPkts\nIpExt: 4",
        "snmp6": "Ip6InDelivers 30",
    }
    monkeypatch.setattr(host_watcher, "_rows", lambda name: [line.split() for line in tables[name].splitlines()])
    assert list(host_watcher._ip_counts())[-1] == ArrivalsFact(delivered=80, vanished=7, multicast=4, wrong_way=13)
