"""Faults of the capturing host itself: its firewall, its reverse-path filter, and a container's network."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable

from lab import Host, Lab
from situations import INDEXED, ODOM, SITUATIONS, Expected, discovery_server, situation

SECONDS = 12
#: What each firewall drops. Like ufw's, none of them drops anything on loopback.
FIREWALLS = {
    "all": "ct state new",
    "unicast": "meta pkttype host meta l4proto udp",
    "multicast": "ip daddr 224.0.0.0/4",
}
#: Sends 40 datagrams a second that are not RTPS.
_NOISE = (
    "import socket, sys, time\nown = socket.socket(type=socket.SOCK_DGRAM)\n"
    f"for _ in range({SECONDS * 40}): own.sendto(b'noise', (sys.argv[1], 9999)); time.sleep(0.025)"
)

Start = Callable[[Host, str], subprocess.Popen[str]]


def _fast(host: Host, role: str, **environment: str) -> subprocess.Popen[str]:
    name = {"write": "driver", "read": "viewer"}[role]
    return host.ros_node(SECONDS, name, [{role: "odom", "rate": 5}], **environment)


def _cyclone(host: Host, role: str) -> subprocess.Popen[str]:
    return host.node(SECONDS, INDEXED, endpoints=[{role: ODOM, "rate": 5, "depth": 10}])


def _firewall(host: Host, match: str, verdict: str = "drop") -> None:
    chain = f"chain input {{ type filter hook input priority 0; iif != lo {match} {verdict}; }};"
    host.run("nft", f"table inet filter {{ {chain} }}")


def _open_ports(host: Host) -> None:
    """Apply the fix that the finding gives."""
    host.shell(f"{sys.executable} -m rtpslens ports --domain 0 --firewall nftables | nft -f -")


def _behind_firewall(lab: Lab, start: Start, drops: str, is_opened: bool) -> Expected:
    base = lab.host("base")
    robot = base if drops == "own" else lab.host("robot")
    for host in (base, robot) if drops == "multicast" else (base,):  # multicast in one direction is enough to meet
        _firewall(host, FIREWALLS.get(drops, FIREWALLS["all"]))
        if is_opened:
            _open_ports(host)
    lab.sniff(base, "--ask")
    start(robot, "write")
    start(base, "read")
    return Expected(may_warn=("path-broken",)) if is_opened else Expected("host-firewall")


def _add_firewall(vendor: str, start: Start, drops: str, is_opened: bool) -> None:
    def recipe(lab: Lab) -> Expected:
        return _behind_firewall(lab, start, drops, is_opened)

    what = "the multicast between two programs of that host" if drops == "own" else f"{drops} packets"
    recipe.__doc__ = f"The reader's host has a firewall that drops {what}."
    recipe.__doc__ += " It has the rules of `rtpslens ports`." * is_opened
    SITUATIONS[f"firewall-{drops}-{vendor}{'-opened' * is_opened}"] = recipe


for _vendor, _start in (("fast", _fast), ("cyclone", _cyclone)):
    for _drops in (*FIREWALLS, "own"):
        if (_vendor, _drops) != ("fast", "own"):  # these ROS 2 nodes also meet through loopback
            _add_firewall(_vendor, _start, _drops, False)
            _add_firewall(_vendor, _start, _drops, True)


@situation
def firewall_and_frozen_reader(lab: Lab) -> Expected:
    """A firewall with the DDS ports open drops other traffic, its host forwards more, and the reader freezes."""
    robot, base = lab.host("robot"), lab.host("base")
    base.spare_interface("eth1", "10.88.0.1/24")
    base.shell("sysctl -qw net.ipv4.ip_forward=1; ip neighbour add 10.88.0.2 lladdr 02:00:00:00:00:02 dev eth1")
    robot.run("ip", "route", "add", "10.88.0.0/24", "via", base.address)
    _firewall(base, FIREWALLS["all"])
    _open_ports(base)
    lab.sniff(base, "--ask")
    for target in (base.address, "10.88.0.2"):
        robot.start(sys.executable, "-c", _NOISE, target)
    _cyclone(robot, "write")
    reader = _cyclone(base, "read")
    time.sleep(4)
    reader.send_signal(signal.SIGSTOP)
    time.sleep(SECONDS - 4)
    reader.kill()
    return Expected("lease-expired|reader-stalled")


@situation
def firewall_of_the_other_host(lab: Lab) -> Expected:
    """The writer's host drops everything, and the capturing host's firewall drops only other traffic."""
    robot, base = lab.host("robot"), lab.host("base")
    _firewall(robot, "meta l4proto udp")
    _firewall(base, "udp dport 9999")
    lab.sniff(base, "--ask")
    robot.start(sys.executable, "-c", _NOISE, base.address)
    _fast(robot, "write")
    _fast(base, "read")
    return Expected("one-way-discovery")


@situation
def firewall_beside_a_lidar(lab: Lab) -> Expected:
    """The firewall drops DDS, and lets in a stream of other UDP that is larger."""
    robot, base = lab.host("robot"), lab.host("base")
    _firewall(base, "udp dport != 9999")
    lab.sniff(base, "--ask")
    robot.start(sys.executable, "-c", _NOISE, base.address)
    _fast(robot, "write")
    _fast(base, "read")
    return Expected("one-way-discovery", ("vanished in the kernel",))


@situation
def firewall_starts_late(lab: Lab) -> Expected:
    """The firewall of the reader's host is turned on while samples flow."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.sniff(base, "--ask")
    _cyclone(robot, "write")
    _cyclone(base, "read")
    time.sleep(4)
    _firewall(base, "meta l4proto udp")
    return Expected("host-firewall")


@situation
def firewall_before_server(lab: Lab) -> Expected:
    """The firewall of a client's host drops the answers of its Discovery Server."""
    robot, base = lab.host("robot"), lab.host("base")
    _firewall(base, FIREWALLS["all"])
    lab.sniff(base, "--ask")
    server, environment = discovery_server(robot)
    _fast(robot, "write", **environment)
    _fast(base, "read", **environment).wait()
    server.terminate()
    return Expected("host-firewall")


@situation
def no_firewall_and_frozen_reader(lab: Lab) -> Expected:
    """A reader starts late, and then freezes. Its host has no firewall."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.sniff(base, "--ask")
    _fast(robot, "write")
    time.sleep(3)
    reader = _cyclone(base, "read")
    time.sleep(2)
    reader.send_signal(signal.SIGSTOP)
    time.sleep(SECONDS - 4)
    reader.kill()
    return Expected("reader-stalled", ("Ruled out: a firewall",))


@situation
def firewall_rejects_running_nodes(lab: Lab) -> Expected:
    """A firewall rejects as firewalld does. Cyclone has its default ports, and runs before the capture begins."""
    robot, base = lab.host("robot"), lab.host("base")
    _firewall(base, FIREWALLS["all"], "reject with icmpx admin-prohibited")
    for host, role in ((robot, "write"), (base, "read")):
        host.node(2 * SECONDS, endpoints=[{role: ODOM, "rate": 5, "depth": 10}])
    time.sleep(4)
    lab.sniff(base, "--ask")
    return Expected("host-firewall", ("ParticipantIndex",))


def _second_cable(lab: Lab, mode: int) -> None:
    """The robot's packets come in by eth0, and the route back to it leads through a second cable."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.cable(robot, base, "eth1", "10.88.0")
    base.shell(f"ip route add {robot.address} via 10.88.0.1; sysctl -qw net.ipv4.conf.all.rp_filter={mode}")
    robot.shell("sysctl -qw net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.eth1.rp_filter=0")
    lab.sniff(base, "--ask")
    on_eth0 = '<General><Interfaces><NetworkInterface name="eth0"/></Interfaces></General>'
    for host, role in ((robot, "write"), (base, "read")):
        host.node(SECONDS, on_eth0, endpoints=[{role: ODOM, "rate": 5, "depth": 10}])


@situation
def reverse_path_strict(lab: Lab) -> Expected:
    """The route back to the robot leads through a second cable, and the reverse-path filter is strict."""
    _second_cable(lab, 1)
    return Expected("reverse-path-filter")


@situation
def reverse_path_loose(lab: Lab) -> Expected:
    """The route back to the robot leads through a second cable, and the reverse-path filter is loose."""
    _second_cable(lab, 2)
    return Expected(working=(ODOM,))


def _container(lab: Lab) -> tuple[Host, Host]:
    """Return a robot, and a container on another machine, with Docker's addresses and its NAT."""
    robot, machine = lab.host("robot"), lab.host("machine")
    container = Host(lab, "container", "172.17.0.2", "eth1")
    lab.cable(machine, container, "eth1", "172.17.0")
    machine.run("sysctl", "-qw", "net.ipv4.ip_forward=1")
    machine.run("nft", "table ip nat { chain out { type nat hook postrouting priority 100; oif eth0 masquerade; }; }")
    container.run("ip", "route", "add", "default", "via", "172.17.0.1")
    lab.sniff(container, "--ask")
    return robot, container


@situation
def container_hears_nobody(lab: Lab) -> Expected:
    """The reader is in a container with a bridged network, and the writer is on another machine."""
    robot, container = _container(lab)
    _cyclone(robot, "write")
    _cyclone(container, "read")
    return Expected("nobody-heard", ("veth",))


def _client_in_container(lab: Lab, has_server: bool) -> None:
    robot, container = _container(lab)
    server, environment = discovery_server(robot)
    if not has_server:
        server.kill()
    _fast(robot, "write", **environment)
    _fast(container, "read", **environment).wait()
    server.terminate()


@situation
def container_calls_server(lab: Lab) -> Expected:
    """A Discovery Server runs on the robot, and its client is in a container with a bridged network."""
    _client_in_container(lab, True)
    return Expected("virtual-network", ("veth",))


@situation
def container_calls_no_server(lab: Lab) -> Expected:
    """The client is in a container with a bridged network, and its Discovery Server does not run."""
    _client_in_container(lab, False)
    return Expected("discovery-server-silent", ("nothing listens",))
