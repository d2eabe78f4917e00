"""Situations of the kinds that users report, faulty and healthy, with the answer that each should get.

The expected answer follows from how the network is set up. The programs' own counts are saved beside it.
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from keystore import Keystore
from lab import Host, Lab
from scenarios import NO_MULTICAST, peer


class Expected(NamedTuple):
    cause: str = ""
    """The rule that must name the cause, or `a|b` for either. A healthy situation has none."""
    mentions: tuple[str, ...] = ()
    may_warn: tuple[str, ...] = ()
    """Other rules that may give a warning or an error."""
    working: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()


SITUATIONS: dict[str, Callable[[Lab], Expected]] = {}
INDEXED = "<Discovery><ParticipantIndex>auto</ParticipantIndex></Discovery>"
ODOM, CMD, MAP = "rt/odom", "rt/cmd", "rt/map"


def situation(recipe: Callable[[Lab], Expected]) -> Callable[[Lab], Expected]:
    SITUATIONS[recipe.__name__.replace("_", "-")] = recipe
    return recipe


def _hosts(lab: Lab) -> tuple[Host, Host]:
    return lab.host("robot"), lab.host("base")


def _ros(robot: Host, base: Host, seconds: float, map_size: int = 0, peers: bool = False, **environment: str) -> None:
    """A driver that writes /odom and perhaps /map, and a viewer that reads them and writes /cmd."""
    large = [{"write": "map", "size": map_size, "rate": 2}] if map_size else []
    sides = (
        (robot, base, "driver", [{"write": "odom"}, {"read": "cmd"}, *large]),
        (base, robot, "viewer", [{"read": "odom"}, {"write": "cmd"}, *({"read": "map"} for _ in large)]),
    )
    for host, other, name, endpoints in sides:
        host.ros_node(seconds, name, endpoints, **environment, **({"ROS_STATIC_PEERS": other.address} if peers else {}))


def _cyclone(robot: Host, base: Host, seconds: float, config: str = "", **large: object) -> None:
    """A program that writes rt/odom and perhaps rt/map, and one that reads them and writes rt/cmd."""
    writers = [{"write": MAP, "rate": 2, "depth": 10, **large}] if large else []
    readers = [{"read": MAP, "reliable": large.get("reliable", True), "depth": 10}] if large else []
    robot.node(seconds, config, endpoints=[{"write": ODOM, "rate": 5, "depth": 10}, {"read": CMD}, *writers])
    base.node(seconds, config, endpoints=[{"read": ODOM}, {"write": CMD, "rate": 5, "depth": 10}, *readers])


def discovery_server(host: Host) -> tuple[subprocess.Popen, dict[str, str]]:
    """Start the server that comes with ROS 2's wheels. Return it, and its clients' environment."""
    prefix = Path(os.environ["ROS_PYTHON"]).parents[1]
    libraries = os.pathsep.join(map(str, [prefix / "lib", *prefix.glob("lib/*/site-packages/ros_fastdds.libs")]))
    server = host.start(prefix / "bin/fast-discovery-server", 42, "-l", host.address, LD_LIBRARY_PATH=libraries)
    return server, {"ROS_DISCOVERY_SERVER": f"{host.address}:11811"}


@situation
def two_subnets(lab: Lab) -> Expected:
    """Two ROS 2 hosts on one switch have addresses in different subnets, and no route to each other."""
    robot, base = lab.host("robot", "192.168.131.1"), lab.host("base", "192.168.1.20")
    lab.capture(base)
    _ros(robot, base, 12)
    return Expected("unreachable-locator", ("subnet",), broken=(ODOM, CMD))


@situation
def user_port_blocked(lab: Lab) -> Expected:
    """A firewall between two Cyclone hosts passes the discovery ports, and not port 7411."""
    robot, base = _hosts(lab)
    lab.drop("udp dport 7411")
    lab.capture(base)
    _cyclone(robot, base, 12, INDEXED)
    return Expected("unreachable-locator", ("7411",), broken=(ODOM, CMD))


@situation
def jumbo_frames_one_side(lab: Lab) -> Expected:
    """The robot has an MTU of 9,000 and the switch does not, so its larger datagrams vanish whole, discovery too."""
    robot, base = _hosts(lab)
    robot.run("ip", "link", "set", "eth0", "mtu", 9000)
    lab.capture(base)
    robot.ros_node(12, "driver", [{"write": "odom"}, {"write": "map", "size": 4000, "reliable": False, "rate": 2}])
    time.sleep(0.5)
    base.ros_node(11, "viewer", [{"read": "odom"}, {"read": "map", "reliable": False}])
    return Expected("large-datagrams-lost", broken=(ODOM, MAP))


@situation
def later_fragments_dropped(lab: Lab) -> Expected:
    """From 4 s on, a firewall with port rules drops every IP fragment but the first. /map has reliable 5 kB samples."""
    robot, base = _hosts(lab)
    lab.capture(base)
    lab.capture(robot)
    _ros(robot, base, 18, map_size=5000)
    time.sleep(4)
    lab.drop("ip frag-off & 0x1fff != 0")
    return Expected("large-datagrams-lost", ("bytes or more",), working=(ODOM, CMD), broken=(MAP,))


@situation
def virtual_machine_nat(lab: Lab) -> Expected:
    """A virtual machine behind its host's NAT names a static peer, which answers to the inside address."""
    base, (router, machine) = lab.host("base"), lab.behind_router("machine", nat=True, forwards=False)
    base.run("ip", "route", "add", "10.77.0.0/16", "via", lab.host("gateway").address)
    lab.capture(base)
    lab.capture(machine, "eth1")
    machine.ros_node(12, "driver", [{"write": "odom"}], ROS_STATIC_PEERS=base.address)
    base.ros_node(12, "viewer", [{"read": "odom"}], ROS_STATIC_PEERS=router.address)
    return Expected("unreachable-locator", ("10.77.0.2",), broken=(ODOM,))


@situation
def duplicate_address(lab: Lab) -> Expected:
    """After 5 s another device comes up with the address of base, and the robot's packets go to it."""
    (robot, base), other = _hosts(lab), lab.host("other")
    lab.capture(robot)
    lab.capture(base)
    _ros(robot, base, 16)
    time.sleep(5)
    other.shell(f"ip address flush dev eth0; ip address add {base.address}/24 dev eth0")
    chatter = f"ip neighbour flush all; echo > /dev/udp/{robot.address}/9; sleep 0.5"
    other.start("bash", "-c", f"for n in $(seq 26); do {chatter}; done")
    return Expected("unreachable-locator", ("MAC",), broken=(ODOM,))


@situation
def ipv6_one_side(lab: Lab) -> Expected:
    """One Cyclone host is set to IPv6, and the other has the default."""
    robot, base = _hosts(lab)
    for number, host in enumerate((robot, base), 1):
        host.shell(f"sysctl -qw net.ipv6.conf.eth0.disable_ipv6=0; ip address add fd00::{number}/64 dev eth0 nodad")
    time.sleep(2)
    lab.capture(base)
    robot.node(10, "<General><Transport>udp6</Transport></General>", endpoints=[{"write": ODOM}])
    base.node(10, endpoints=[{"read": ODOM}])
    return Expected("no-common-transport", ("UDPv6",), broken=(ODOM,))


@situation
def saturated_link(lab: Lab) -> Expected:
    """Reliable 20 kB samples need 320 kbit/s, on a link of 250 kbit/s with a short queue."""
    robot, base = _hosts(lab)
    lab.switch.shell("tc qdisc add dev base root tbf rate 250kbit burst 4000 limit 40000")
    lab.capture(base)
    _ros(robot, base, 18, map_size=20_000)
    losses = ("sample-loss", "retransmission-storm", "ip-fragmentation", "fragment-loss", "reader-stalled")
    return Expected("link-saturated", may_warn=losses, working=(CMD,), broken=(MAP,))


@situation
def one_way_outage(lab: Lab) -> Expected:
    """From 5 s on nothing from base reaches the robot, while the other direction works.

    Seen from base alone, that cannot be told from a reader whose thread is blocked.
    """
    robot, base = _hosts(lab)
    lab.capture(base)
    _ros(robot, base, 17)
    time.sleep(5)
    lab.drop(f"ip saddr {base.address}")
    return Expected("reader-stalled", broken=(CMD,))


@situation
def multicast_times_out(lab: Lab) -> Expected:
    """A snooping switch with no querier stops multicast after 5 s. Two Cyclone readers had their data from a group."""
    robot, base = _hosts(lab)
    lab.capture(base)
    robot.node(22, endpoints=[{"write": ODOM, "rate": 5, "reliable": False}, {"read": CMD}])
    base.node(22, endpoints=[{"read": ODOM, "reliable": False}, {"write": CMD, "rate": 2}])
    base.node(22, endpoints=[{"read": ODOM, "reliable": False}])
    time.sleep(5)
    lab.drop("ip daddr 239.0.0.0/8")
    return Expected("multicast-blocked", may_warn=("lease-expired",), broken=(ODOM,))


@situation
def mistyped_peer(lab: Lab) -> Expected:
    """Multicast is off, and the static peer's address is mistyped. Nobody has that address."""
    robot, base = _hosts(lab)
    lab.capture(base, "any")
    only_peers = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    robot.ros_node(10, "driver", [{"write": "odom"}], **only_peers)
    base.ros_node(10, "viewer", [{"read": "odom"}], ROS_STATIC_PEERS="10.99.0.11", **only_peers)
    return Expected("nobody-heard", ("10.99.0.11",), broken=(ODOM,))


@situation
def spare_interfaces(lab: Lab) -> Expected:
    """The robot also announces a Docker bridge and a VPN, for which base's gateway has no route. Nothing is wrong."""
    (robot, base), gateway = _hosts(lab), lab.host("gateway")
    robot.spare_interface("docker0", "172.17.0.1/16")
    robot.spare_interface("vpn0", "100.64.0.7/24")
    gateway.run("sysctl", "-qw", "net.ipv4.ip_forward=1")
    base.shell(f"ip route add 100.64.0.0/24 via {gateway.address}; ip route add 172.17.0.0/16 via {gateway.address}")
    lab.capture(base)
    _ros(robot, base, 12)
    return Expected(working=(ODOM, CMD))


@situation
def small_mtu_working(lab: Lab) -> Expected:
    """A router with an MTU of 1,280 says so by ICMP, and 6 kB samples arrive. Nothing is wrong."""
    base, (router, robot) = lab.host("base"), lab.behind_router("robot")
    router.shell("ip route replace 10.99.0.0/24 dev eth0 mtu 1280")
    lab.capture(robot, "eth1")
    _ros(robot, base, 12, map_size=6000, peers=True)
    return Expected(working=(ODOM, CMD, MAP))


@situation
def lossy_multicast_working(lab: Lab) -> Expected:
    """Wi-Fi loses half of the multicast, and no unicast. Fast DDS and Cyclone talk all the same. Nothing is wrong."""
    robot, base = _hosts(lab)
    lab.capture(base)
    robot.ros_node(20, "driver", [{"write": "odom"}, {"read": "cmd"}])
    base.node(20, endpoints=[{"read": ODOM}, {"write": CMD, "rate": 5}])
    time.sleep(3)
    lab.drop("ip daddr 239.0.0.0/8 numgen inc mod 2 == 0")
    return Expected(working=(ODOM, CMD))


@situation
def server_killed(lab: Lab) -> Expected:
    """The Discovery Server is killed after 5 s. The nodes that have met go on, and a later one finds nobody."""
    (robot, base), cloud = _hosts(lab), lab.host("cloud")
    lab.capture(base)
    server, client = discovery_server(cloud)
    _ros(robot, base, 14, **client)
    time.sleep(5)
    server.kill()
    base.ros_node(8, "late", [{"read": "odom"}], **client)
    return Expected("discovery-server-silent", ("11811",), ("participant-silent", "discovery-stalled"), working=(CMD,))


@situation
def same_internal_address(lab: Lab) -> Expected:
    """Both hosts have the same address on an internal network, and so also send to themselves. Nothing is wrong."""
    robot, base = _hosts(lab)
    for host in (robot, base):
        host.spare_interface("lan0", "192.168.131.1/24")
    lab.capture(base, "any")
    base.ros_node(12, "recorder", [])
    time.sleep(2)
    _ros(robot, base, 10)
    return Expected(working=(ODOM, CMD))


@situation
def wrong_interface_allowed(lab: Lab) -> Expected:
    """The robot's Fast DDS profile allows only its internal network."""
    robot, base = _hosts(lab)
    robot.spare_interface("lan0", "192.168.131.1/24")
    lab.capture(robot, "any")
    profile = (
        "<transport_descriptors><transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type>"
        "<interfaceWhiteList><address>192.168.131.1</address></interfaceWhiteList></transport_descriptor>"
        "</transport_descriptors><participant profile_name='p' is_default_profile='true'><rtps><userTransports>"
        "<transport_id>udp</transport_id></userTransports><useBuiltinTransports>false</useBuiltinTransports></rtps>"
        "</participant>"
    )
    robot.ros_node(10, "driver", [{"write": "odom"}], profile)
    base.ros_node(10, "viewer", [{"read": "odom"}])
    return Expected("wrong-interface", ("192.168.131.1",), broken=(ODOM,))


@situation
def multicast_off_one_side(lab: Lab) -> Expected:
    """The robot's Cyclone has multicast off and no peers. Captured on all the robot's interfaces."""
    robot, base = _hosts(lab)
    lab.capture(robot, "any")
    robot.node(10, NO_MULTICAST, endpoints=[{"write": ODOM, "rate": 5}])
    base.node(10, endpoints=[{"read": ODOM}])
    return Expected("localhost-only", broken=(ODOM,))


@situation
def rejecting_firewall(lab: Lab) -> Expected:
    """The robot's firewall rejects all UDP with "administratively prohibited", as firewalld does."""
    robot, base = _hosts(lab)
    robot.drop_input("iif eth0 ip protocol udp", "reject with icmp type admin-prohibited")
    lab.capture(base)
    _ros(robot, base, 10)
    return Expected("one-way-discovery|unreachable-locator", ("firewall",), broken=(ODOM, CMD))


@situation
def link_flaps(lab: Lab) -> Expected:
    """The robot's link is down for 4 s, well within the leases, and all goes on afterwards."""
    robot, base = _hosts(lab)
    lab.capture(base)
    _ros(robot, base, 18)
    time.sleep(6)
    lab.switch.shell("ip link set robot down; sleep 4; ip link set robot up")
    return Expected("sample-loss|network-outage", may_warn=("sample-loss", "reader-stalled"))


@situation
def small_mtu_at_reader(lab: Lab) -> Expected:
    """The reader's link drops packets of over 1,300 bytes, so Cyclone's 3 kB samples fail. Captured at the writer."""
    robot, base = _hosts(lab)
    lab.drop("ip length > 1300")
    lab.capture(robot)
    _cyclone(robot, base, 8, "<Internal><NackDelay>500ms</NackDelay></Internal>", size=3000, count=2)
    return Expected("large-datagrams-lost", working=(ODOM, CMD), broken=(MAP,))


@situation
def full_reader(lab: Lab) -> Expected:
    """A keep-all reader with room for five samples of 1 kB stops taking them, which blocks its whole participant."""
    robot, base = _hosts(lab)
    lab.capture(robot)
    robot.node(16, endpoints=[{"write": MAP, "size": 1000, "rate": 5, "count": 25}, {"write": ODOM, "rate": 5}])
    base.node(16, endpoints=[{"read": MAP, "room": 5, "takes": 5}, {"read": ODOM}])
    return Expected("reader-stalled", may_warn=("retransmission-storm",), broken=(ODOM, MAP))


@situation
def held_in_debugger(lab: Lab) -> Expected:
    """The Cyclone reader's process is stopped for 13 s, longer than its lease, and then goes on."""
    robot, base = _hosts(lab)
    lab.capture(robot)
    robot.ros_node(25, "driver", [{"write": "odom"}])
    reader = base.node(25, endpoints=[{"read": ODOM}])
    for pause, order in ((5, signal.SIGSTOP), (13, signal.SIGCONT)):
        time.sleep(pause)
        reader.send_signal(order)
    return Expected("lease-expired")


@situation
def two_links_one_subnet(lab: Lab) -> Expected:
    """The robot is on the same subnet by cable and by Wi-Fi, and either interface answers ARP. Nothing is wrong."""
    robot, base = _hosts(lab)
    lab.switch.shell(f"ip link add name air up master br0 type veth peer wlan0 netns {robot.namespace}")
    robot.shell("ip address add 10.99.0.51/24 dev wlan0; ip link set wlan0 up")
    lab.capture(base)
    _ros(robot, base, 12)
    return Expected(working=(ODOM, CMD))


@situation
def stale_external_address(lab: Lab) -> Expected:
    """The robot's Cyclone still announces the external address of another site, which no host here has."""
    robot, base = _hosts(lab)
    lab.capture(base)
    external = "<General><ExternalNetworkAddress>10.99.0.77</ExternalNetworkAddress></General>"
    robot.node(12, external, endpoints=[{"write": ODOM, "rate": 5}])
    base.node(12, endpoints=[{"read": ODOM}])
    return Expected("unreachable-locator", ("10.99.0.77",), broken=(ODOM,))


@situation
def tcp_blocked(lab: Lab) -> Expected:
    """Both hosts use LARGE_DATA, and the firewall between them passes only UDP."""
    robot, base = _hosts(lab)
    lab.drop("ip protocol tcp")
    lab.capture(base)
    _ros(robot, base, 12, FASTDDS_BUILTIN_TRANSPORTS="LARGE_DATA")
    return Expected("unreachable-locator|one-way-discovery", ("TCP",), broken=(ODOM, CMD))


@situation
def network_comes_late(lab: Lab) -> Expected:
    """The robot's node starts at boot, 4 s before its interface has an address."""
    robot, base = _hosts(lab)
    robot.run("ip", "address", "flush", "dev", "eth0")
    lab.capture(robot, "any")
    _ros(robot, base, 16)
    time.sleep(4)
    robot.run("ip", "address", "add", f"{robot.address}/24", "dev", "eth0")
    return Expected("started-offline", ("7f01",), broken=(ODOM, CMD))


@situation
def server_working(lab: Lab) -> Expected:
    """A Discovery Server, two clients that talk and an idle one, for longer than their leases. Nothing is wrong."""
    (robot, base), cloud = _hosts(lab), lab.host("cloud")
    lab.capture(base)
    server, client = discovery_server(cloud)
    _ros(robot, base, 32, **client)
    robot.ros_node(32, "idle", [], **client).wait()
    server.kill()
    return Expected(working=(ODOM, CMD))


@situation
def one_keystore(lab: Lab) -> Expected:
    """Two secured participants from one keystore. Nothing is wrong."""
    robot, base = _hosts(lab)
    keystore = Keystore(robot)
    lab.capture(base)
    for host in (robot, base):
        keystore.start(host, 12)
    return Expected()


@situation
def keystores_with_one_name(lab: Lab) -> Expected:
    """Each host has made its own keystore, and both CAs have the same name."""
    robot, base = _hosts(lab)
    keystores = {host: Keystore(host) for host in (robot, base)}
    lab.capture(base)
    for host, keystore in keystores.items():
        keystore.start(host, 12)
    return Expected("handshake-failed", ("keystores",))


@situation
def certificate_expires(lab: Lab) -> Expected:
    """The robot's certificate expires while it runs, and base starts after that."""
    robot, base = _hosts(lab)
    keystore = Keystore(robot)
    lab.capture(base)
    keystore.start(robot, 17, valid_for=3)
    time.sleep(5)
    keystore.start(base, 12)
    return Expected("handshake-failed", ("certificate is valid",))


@situation
def two_permissions_authorities(lab: Lab) -> Expected:
    """The identities are from one CA, but each host's permissions are signed by another."""
    robot, base = _hosts(lab)
    keystore, other = Keystore(robot), Keystore(base, "other")
    lab.capture(base)
    keystore.start(robot, 12)
    keystore.start(base, 12, signer=other)
    return Expected("security-mismatch|handshake-failed", ("permissions CAs",))


@situation
def two_governances(lab: Lab) -> Expected:
    """One CA, but one host's governance document encrypts and the other's only signs."""
    robot, base = _hosts(lab)
    keystore = Keystore(robot)
    lab.capture(base)
    keystore.start(robot, 10, "ENCRYPT")
    keystore.start(base, 10)
    return Expected("security-mismatch", ("protection",))


@situation
def handshake_too_large(lab: Lab) -> Expected:
    """All documents are right, but the path drops full-size packets, and a handshake message has 3 kB."""
    robot, base = _hosts(lab)
    keystore = Keystore(robot)
    lab.drop("ip length > 1400")
    lab.capture(base)
    lab.capture(robot)
    for host in (robot, base):
        keystore.start(host, 12)
    return Expected("large-datagrams-lost|handshake-failed", ("IP ",))


@situation
def isolated_clients(lab: Lab) -> Expected:
    """An access point passes no multicast between two ROS 2 hosts. Each was captured, and neither heard the other."""
    robot, base = _hosts(lab)
    lab.drop("ip daddr 224.0.0.0/4")
    lab.capture(base)
    lab.capture(robot)
    _ros(robot, base, 10)
    return Expected("multicast-blocked|nobody-heard", broken=(ODOM, CMD))


@situation
def one_port_forwarded(lab: Lab) -> Expected:
    """A Cyclone host behind NAT announces the outside address, and only its discovery port is forwarded."""
    base, (router, robot) = lab.host("base"), lab.behind_router("robot", nat=True)
    router.run(
        "nft", "table ip own { chain on { type filter hook forward priority 0; iif eth0 udp dport 7411 drop; }; }"
    )
    lab.capture(base)
    lab.capture(robot, "eth1")
    outside = NO_MULTICAST.replace("</G", f"<ExternalNetworkAddress>{router.address}</ExternalNetworkAddress></G")
    robot.node(12, outside + peer(base.address), endpoints=[{"write": ODOM, "rate": 5, "depth": 10}, {"read": CMD}])
    base.node(
        12, NO_MULTICAST + peer(router.address), endpoints=[{"read": ODOM}, {"write": CMD, "rate": 5, "depth": 10}]
    )
    return Expected("unreachable-locator", ("7411",), broken=(CMD,))


@situation
def reliable_multicast_filtered(lab: Lab) -> Expected:
    """Static peers on a network without multicast. Cyclone sends samples and HEARTBEATs for two readers to a group."""
    robot, base = _hosts(lab)
    lab.drop("ip daddr 239.0.0.0/8")
    lab.capture(base)
    lab.capture(robot)
    robot.node(14, peer(base.address), endpoints=[{"write": ODOM, "rate": 5, "wait": 3}])
    for _ in range(2):
        base.node(14, peer(robot.address), endpoints=[{"read": ODOM}])
    return Expected("multicast-blocked", may_warn=("discovery-stalled",), broken=(ODOM,))


@situation
def best_effort_over_small_mtu(lab: Lab) -> Expected:
    """A tunnel drops full-size packets. Cyclone's best-effort 5 kB samples never arrive. Captured at the reader."""
    robot, base = _hosts(lab)
    lab.drop("ip length > 1400")
    lab.capture(base)
    _cyclone(robot, base, 10, size=5000, reliable=False)
    return Expected("large-datagrams-lost", ("MTU",), working=(ODOM, CMD), broken=(MAP,))


@situation
def address_renewed(lab: Lab) -> Expected:
    """DHCP gives the robot another address after 5 s, under a running Cyclone program."""
    robot, base = _hosts(lab)
    lab.capture(base)
    _cyclone(robot, base, 22)
    time.sleep(5)
    robot.shell("ip address flush dev eth0; ip address add 10.99.0.60/24 dev eth0")
    return Expected("unreachable-locator|lease-expired", may_warn=("lease-expired",), broken=(CMD,))


@situation
def lossy_link_with_large_samples(lab: Lab) -> Expected:
    """A link loses 3% of its packets at random. Reliable samples of 6 kB are all repaired."""
    robot, base = _hosts(lab)
    lab.drop("ip protocol udp numgen random mod 33 == 0")
    lab.capture(robot)
    _cyclone(robot, base, 15, size=6000)
    return Expected(may_warn=("retransmission-storm", "ip-fragmentation"), working=(ODOM, CMD, MAP))


# Each of the following is modelled on the public bug report that it names, as a GitHub repository and issue.

LOSSES = ("sample-loss", "retransmission-storm", "reader-stalled", "network-outage")
OUTAGES = ("lease-expired", "participant-silent", *LOSSES)


@situation
def latency_spikes(lab: Lab) -> Expected:
    """Wi-Fi delays best-effort samples by up to 60 ms, and keeps their order. None is lost (eProsima/Fast-DDS#157)."""
    robot, base = _hosts(lab)
    lab.delay(robot, 30, 30)
    lab.capture(base)
    robot.ros_node(10, "driver", [{"write": "odom", "rate": 50, "reliable": False}])
    base.ros_node(11, "viewer", [{"read": "odom", "reliable": False}])
    return Expected(working=(ODOM,))


@situation
def reordered_best_effort(lab: Lab) -> Expected:
    """Samples arrive out of order, and a best-effort reader drops those (eclipse-cyclonedds/cyclonedds#1774)."""
    robot, base = _hosts(lab)
    lab.delay(robot, 50, 45, reorders=True)
    lab.capture(base)
    robot.node(10, endpoints=[{"write": ODOM, "rate": 50, "reliable": False, "wait": 2}])
    base.node(11, endpoints=[{"read": ODOM, "reliable": False}])
    return Expected("sample-loss", ("order",), working=(ODOM,))


@situation
def reordered_reliable(lab: Lab) -> Expected:
    """The link reorders packets, and reliable readers put them right. Nothing is lost (asked in ros2/rmw#201)."""
    robot, base = _hosts(lab)
    lab.delay(robot, 50, 45, reorders=True)
    lab.capture(base)
    robot.ros_node(12, "driver", [{"write": "odom", "rate": 30, "depth": 100}, {"read": "cmd", "depth": 100}])
    base.node(13, endpoints=[{"read": ODOM}, {"write": CMD, "rate": 30, "wait": 3, "count": 240}])
    return Expected(working=(ODOM, CMD))


@situation
def satellite_link(lab: Lab) -> Expected:
    """A round trip takes 1.5 s, as in tylertreat/comcast#14 (no DDS report). All arrives after discovery."""
    robot, base = _hosts(lab)
    lab.delay(robot, 750)
    lab.capture(robot)
    _ros(robot, base, 18)
    return Expected(working=(ODOM, CMD))


@situation
def heavy_loss_deep_history(lab: Lab) -> Expected:
    """The link loses 30%. Reliable samples with a history of 300 come seconds late, in bursts (ros2/ros2#540)."""
    robot, base = _hosts(lab)
    lab.capture(base)
    robot.ros_node(25, "driver", [{"write": "odom", "rate": 2, "depth": 300}])
    base.ros_node(25, "viewer", [{"read": "odom", "depth": 300}])
    time.sleep(4)
    lab.drop("ip protocol udp numgen random mod 10 < 3")
    return Expected("slow-repair", may_warn=LOSSES, broken=(ODOM,))


@situation
def firewalls_on_both(lab: Lab) -> Expected:
    """Ping works and each host's capture shows the other's multicast, yet nothing matches (ros2/rmw_fastrtps#561).

    Here the cause is a firewall on each host.
    """
    robot, base = _hosts(lab)
    for host in (robot, base):
        host.drop_input("iif eth0 ip protocol udp")
    lab.capture(base)
    _ros(robot, base, 12)
    base.run("ping", "-c", 2, robot.address)
    return Expected("one-way-discovery", broken=(ODOM, CMD))


@situation
def one_of_two_viewers_isolated(lab: Lab) -> Expected:
    """A wired viewer works, while one on Wi-Fi and the robot lose each other's multicast (ros2/rmw_fastrtps#315)."""
    (robot, base), laptop = _hosts(lab), lab.host("laptop")
    lab.drop("iifname { robot, laptop } oifname { robot, laptop } ip daddr 224.0.0.0/4")
    lab.capture(lab.switch, "any")
    _ros(robot, base, 12)
    laptop.ros_node(12, "rviz", [{"read": "odom"}])
    laptop.run("ping", "-c", 2, robot.address)
    return Expected("one-way-discovery|multicast-blocked", working=(CMD,), broken=(ODOM,))


@situation
def outage_between_two_leases(lab: Lab) -> Expected:
    """A 15 s outage outlasts Cyclone's lease and not that of Fast DDS (eProsima/Fast-DDS#3472)."""
    robot, base = _hosts(lab)
    lab.capture(base)
    robot.ros_node(32, "driver", [{"write": "odom"}])
    base.node(32, endpoints=[{"read": ODOM}])
    time.sleep(6)
    lab.switch.shell("ip link set robot down; sleep 15; ip link set robot up")
    return Expected("lease-expired|network-outage", may_warn=OUTAGES)


@situation
def server_client_drops_out(lab: Lab) -> Expected:
    """A client of a Discovery Server is off the network for longer than its lease (eProsima/Fast-DDS#4111)."""
    robot, base = _hosts(lab)
    lab.capture(base)
    server, client = discovery_server(base)
    _ros(robot, base, 42, **client)
    time.sleep(6)
    lab.switch.shell("ip link set robot down; sleep 25; ip link set robot up; sleep 12")
    server.kill()
    return Expected("lease-expired|network-outage", may_warn=OUTAGES)


@situation
def best_effort_dropout(lab: Lab) -> Expected:
    """Wi-Fi drops all from the writer of best-effort samples for 23 s, past its lease (eProsima/Fast-DDS#514)."""
    robot, base = _hosts(lab)
    lab.capture(base)
    robot.ros_node(38, "driver", [{"write": "odom", "rate": 10, "size": 600, "reliable": False}])
    base.ros_node(38, "viewer", [{"read": "odom", "reliable": False}])
    time.sleep(6)
    lab.drop(f"ip saddr {robot.address}")
    time.sleep(23)
    lab.mend()
    return Expected("lease-expired", may_warn=OUTAGES)


@situation
def second_network_unplugged(lab: Lab) -> Expected:
    """Two hosts share two networks, and one is unplugged after 5 s. The other carries all (ros2/rmw_fastrtps#609)."""
    robot, base = _hosts(lab)
    lab.cable(robot, base, "eth1", "10.55.0")
    lab.capture(robot, "any")
    _ros(robot, base, 16)
    time.sleep(5)
    base.run("nft", "table netdev own { chain in { type filter hook ingress device eth1 priority 0; drop; }; }")
    base.run("nft", "table netdev own { chain out { type filter hook egress device eth1 priority 0; drop; }; }")
    return Expected(may_warn=("unreachable-locator",), working=(ODOM, CMD))


@situation
def slow_second_link(lab: Lab) -> Expected:
    """Each sample goes by cable, and again 400 ms later by Wi-Fi. All arrive (the set-up of ros2/ros2#1750)."""
    robot, base = _hosts(lab)
    lab.cable(robot, base, "eth1", "10.55.0")
    lab.delay(robot, 400, 50)
    lab.capture(base, "any")
    robot.ros_node(12, "driver", [{"write": "odom", "rate": 10, "reliable": False}, {"read": "cmd"}])
    base.ros_node(12, "viewer", [{"read": "odom", "reliable": False}, {"write": "cmd"}])
    return Expected(working=(ODOM, CMD))


@situation
def switch_loses_a_few(lab: Lab) -> Expected:
    """A switch loses one best-effort sample in about 80 (eclipse-cyclonedds/cyclonedds#1244)."""
    robot, base = _hosts(lab)
    lab.drop("udp dport 7411 numgen inc mod 80 == 40")
    lab.capture(base)
    robot.node(14, INDEXED, endpoints=[{"write": ODOM, "reliable": False}])
    base.node(14, INDEXED, endpoints=[{"read": ODOM, "reliable": False}])
    return Expected("sample-loss", working=(ODOM,))


# These two are healthy look-alikes of a reader that never answers, for captures that begin late.


@situation
def best_effort_viewer(lab: Lab) -> Expected:
    """Reliable writers, some durable or also read on the robot, send HEARTBEATs to best-effort readers on base."""
    robot, base = _hosts(lab)
    lab.capture(base)
    writers = [{"write": "odom", "rate": 10}, {"write": "map", "durable": True}, {"write": "cmd", "depth": 1}]
    robot.ros_node(20, "driver", writers)
    robot.ros_node(20, "planner", [{"read": "odom"}])
    base.ros_node(20, "viewer", [{"read": each["write"], "reliable": False} for each in writers])
    return Expected(working=(ODOM, CMD, MAP))


@situation
def best_effort_viewer_cyclone(lab: Lab) -> Expected:
    """Cyclone asks a reliable reader behind a slow link for answers, and the best-effort one on base sees it ask."""
    (robot, base), cloud = _hosts(lab), lab.host("cloud")
    lab.delay(cloud, 300)
    lab.capture(base)
    unicast = "<General><AllowMulticast>spdp</AllowMulticast></General>"
    writers = [{"write": ODOM, "rate": 2, "depth": 10}, {"write": MAP, "rate": 10, "depth": 10, "durable": True}]
    robot.node(20, unicast, endpoints=writers)
    cloud.node(20, unicast, endpoints=[{"read": ODOM}, {"read": MAP}])
    base.node(20, unicast, endpoints=[{"read": ODOM, "reliable": False}, {"read": MAP, "reliable": False}])
    return Expected(working=(ODOM, MAP))
