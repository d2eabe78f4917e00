"""Relays, NAT, routers, several interfaces and containers must neither merge nor split hosts and processes."""

import struct

import pytest

from recordings import about_the_system, alarms, groups
from rtpslens.wire import Kind, entities, prefixes, vendors
from simulation import Network, fast_prefix

A, B = "a" * 32, "b" * 32


@pytest.fixture
def network():
    return Network()


def cyclone(network, address, instance, pid, host="robot", serial=0, **options):
    properties = {"__Hostname": host, "__Pid": str(pid), "__ProcessName": options.pop("program", "node")}
    prefix = vendors.CYCLONE + struct.pack("<HQ", instance, serial + 1)
    return network.participant(address, prefix=prefix, vendor=vendors.CYCLONE, properties=properties, **options).live(
        0, 5
    )


def assert_grouped(network, key, *expected, quiet=True):
    report = network.report()
    assert groups(report, key) == sorted(sorted(node.hex for node in group) for group in expected)
    assert not quiet or not {*alarms(report)} & {
        "host-id-collision",
        "host-id-changed",
        "machine-id-cloned",
        "guid-conflict",
    }


def test_every_robot_has_a_docker_bridge(network):
    a, b = (network.participant(ip, listed=[ip, "172.17.0.1"]).live(0, 5) for ip in ("10.0.0.1", "10.0.0.2"))
    for node in (a, b):  # as two captures on `any` would show it
        node.address = "172.17.0.1"
        node.announce(1)
    assert_grouped(network, "host", [a], [b])


def test_hosts_behind_one_nat(network):
    a, b = (network.participant("203.0.113.1", listed=[ip]).live(0, 5) for ip in ("192.168.1.2", "192.168.1.3"))
    c = network.participant("203.0.113.1", listed=["192.168.1.2"]).live(0, 5)
    assert_grouped(network, "host", [a, c], [b])


def test_hosts_behind_one_nat_in_a_capture_that_missed_discovery(network):
    a, b = (network.participant("203.0.113.1", listed=[ip]) for ip in ("192.168.1.2", "192.168.1.3"))
    for node in (a, b):
        node.send(0, node.data(0x103, 1))
    assert_grouped(network, "host", [a], [b])


def test_one_container_address_on_two_machines(network):
    a, b = (network.participant(ip, listed=["172.17.0.2"]).live(0, 5) for ip in ("10.0.0.1", "10.0.0.2"))
    assert_grouped(network, "host", [a], [b], quiet=False)
    assert "eb7d" in next(f for f in about_the_system(network.report()) if f.rule == "host-id-collision").message


def test_a_host_with_two_interfaces_across_vendors(network):
    fast = network.participant("10.0.0.1", listed=["10.0.0.1", "192.168.5.1"]).live(0, 5)
    other = network.participant("10.0.0.2").live(0, 5)
    assert_grouped(network, "host", [fast, cyclone(network, "192.168.5.1", 1, 900)], [other])


@pytest.mark.parametrize("machine_id", [A, None])
def test_processes_that_each_keep_to_one_interface(network, machine_id):
    addresses = ["10.0.0.1", "192.168.5.1"]
    made = (fast_prefix("", pid, host_id=prefixes.host_id_of(addresses)) for pid in (900, 901))
    nodes = [
        network.participant(ip, prefix=p, machine_id=machine_id).live(0, 5)
        for ip, p in zip(addresses, made, strict=True)
    ]
    assert_grouped(network, "host", nodes)


def test_containers_on_the_hosts_network_with_their_own_ids_and_names(network):
    nodes = [network.participant("10.0.0.1", machine_id=machine_id).live(0, 5) for machine_id in (A, B)]
    nodes += [cyclone(network, "10.0.0.1", n, 1, host=f"container{n}") for n in (1, 2)]
    assert_grouped(network, "host", nodes)
    assert_grouped(network, "process", *([node] for node in nodes))
    assert [(v.test, v.same) for v in network.report().fast_dds_verdicts] == [("machine id", False)]


def test_bridged_containers_that_share_their_hosts_machine_id(network):
    nodes = [network.participant(ip, machine_id=A).live(0, 5) for ip in ("172.17.0.2", "172.17.0.3")]
    assert_grouped(network, "host", nodes)


def test_an_address_that_passes_to_another_machine(network):
    before = network.participant("10.0.0.1", machine_id=A).live(0, 5).dispose(6)
    assert_grouped(network, "host", [before], [network.participant("10.0.0.1", machine_id=B).live(10, 15)])


def test_a_machine_that_gets_a_new_address(network):
    before = network.participant("10.0.0.1", machine_id=A).live(0, 5).dispose(6)
    assert_grouped(network, "host", [before, network.participant("10.0.0.2", machine_id=A).live(10, 15)])


def test_clones_with_one_host_name(network):
    assert_grouped(network, "host", [cyclone(network, "10.0.0.1", 1, 900)], [cyclone(network, "10.0.0.2", 2, 900)])


def test_a_relay_is_not_where_a_participant_lives(network):
    relay, far = network.participant("10.0.0.9").live(0, 5), network.participant("10.0.1.1", name="far")
    source = relay.sub(Kind.INFO_SRC, version=b"\2\3", vendor_id=far.vendor, guid_prefix=far.prefix)
    relay.send(1, source, far.data(entities.SPDP_WRITER, 1, far.announcement()), far.data(0x103, 1))
    relay.live(6, 60)
    assert_grouped(network, "host", [relay], [far])
    report = network.report()
    assert [(row.guid[:24], row.samples) for row in report.endpoints] == [(far.hex, 1)]
    assert (report.participants[1].state, about_the_system(report)) == (None, [])


def test_a_forwarder_that_repeats_packets_from_its_own_address(network):
    node, local = network.participant("10.0.1.1").live(0, 5), network.participant("10.0.0.9").live(0, 5)
    node.address = "10.0.0.9"
    node.live(0.001, 5)
    assert_grouped(network, "host", [node], [local])


def test_one_process_with_two_domains_and_two_vendors(network):
    one = [cyclone(network, "10.0.0.1", 1, 70000), cyclone(network, "10.0.0.1", 2, 70000, domain=3)]
    one.append(network.participant("10.0.0.1", prefix=fast_prefix("10.0.0.1", 70000 & 0xFFFF)).live(0, 5))
    assert_grouped(network, "process", one, [cyclone(network, "10.0.0.1", 1, 70001, serial=1)])


def test_one_pid_in_two_containers(network):
    assert_grouped(network, "process", *([cyclone(network, "10.0.0.1", n, 1, domain=n)] for n in (1, 2)))


def test_an_opaque_prefix_has_no_process(network):
    network.participant("10.0.0.1", prefix=b"\1\x12" + bytes(range(10)), vendor=b"\1\x12").announce(0)
    (row,) = network.report().participants
    assert (row.vendor, row.layout, row.host, row.process, row.pid) == ("RustDDS", "opaque", "h1", None, None)
