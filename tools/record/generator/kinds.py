"""The kinds of mutation, from lists that are not ours. Most values are legal, and many are harmless.

The sources are Fast DDS's `fastdds_profiles.xsd`, Cyclone's `options.md`, the QoS policies of the DDS specification,
the variables that ROS 2 and Fast DDS read, and the manuals of ip, tc, nft, ip-sysctl, libfaketime and signal(7).
A value can hold the variables that `running` gives, such as $ADDRESS and $PEER.
"""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from calls import READER_ANNOUNCEMENTS

from . import accounts as a
from .accounts import UNNAMED, Account
from .profiles import duration, locator
from .records import Program, System

CYCLONE, FASTDDS, ROS = ("cyclone",), ("fastdds",), ("ros",)
FAST, PLAIN, ALL = FASTDDS + ROS, CYCLONE + FASTDDS, CYCLONE + FASTDDS + ROS
BEFORE, DURING, EITHER = (False,), (True,), (False, True)


class Kind(NamedTuple):
    name: str
    change: str
    """What it changes: a program's `settings`, `environment`, `wrapper` or `stack`; an endpoint's `qos`, `profile` or
    `field`; or it is a command on the `host` or the `switch`, a `clock` or a `signal`."""
    key: str
    values: tuple[Any, ...]
    account: Account
    stacks: tuple[str, ...] = ALL
    role: str | None = None
    """For a change to an endpoint: its role, `either` side of a topic, or either side of a `service`."""
    timed: tuple[bool, ...] = BEFORE
    fits: Callable[[System, Program], bool] = lambda system, program: True
    undo: str = ""
    """A command on the host that ends the fault, soon after all programs are ready."""

    @property
    def set_aside(self) -> bool:
        return hashlib.sha256(self.name.encode()).digest()[0] % 5 == 0


def cyclone(path: str, account: Account, *values: Any) -> Kind:
    return Kind(f"cyclone:{path}", "settings", path, values, account, CYCLONE)


def fast(path: str, account: Account, *values: Any, stacks: tuple[str, ...] = FAST) -> Kind:
    return Kind(f"fastdds:{path}", "settings", path, values, account, stacks)


def profile(role: str, path: str, account: Account, *values: Any, stacks: tuple[str, ...] = FAST) -> Kind:
    return Kind(f"fastdds:{role}/{path}", "profile", path, values, account, stacks, role)


def qos(role: str, policy: str, account: Account, *values: Any, stacks: tuple[str, ...] = ALL) -> Kind:
    return Kind(f"qos:{role}/{policy}", "qos", policy, values, account, stacks, role)


def variable(name: str, account: Account, *values: str, stacks: tuple[str, ...] = ROS) -> Kind:
    return Kind(f"env:{name}", "environment", name, values, account, stacks)


def host(name: str, account: Account, command: str, *values: Any, timed: tuple[bool, ...] = EITHER) -> Kind:
    """$VALUE in the command stands for one of the values."""
    return Kind(name, "host", command, values or ("",), account, timed=timed)


def switch(name: str, account: Account, command: str, *values: Any) -> Kind:
    return host(f"switch:{name}", account, command, *values)._replace(change="switch")


def sysctl(name: str, account: Account, *values: Any) -> Kind:
    """Only for settings that belong to one network namespace."""
    return host(f"sysctl:{name}", account, f"sysctl -qw net.{name}='$VALUE'", *values)


def _nft(family: str, hook: str, rule: str) -> str:
    return f"nft 'table {family} mutation {{ chain {hook} {{ type filter hook {hook} priority 0; {rule}; }}; }}'"


def firewall(name: str, account: Account, hook: str, rule: str, *values: Any) -> Kind:
    direction = "oifname" if hook == "output" else "iifname"
    if hook == "input":
        account = account._replace(always=f"{account.always} host-firewall")
    return host(f"firewall:{name}", account, _nft("inet", hook, f"{direction} != lo {rule}"), *values)


def drop(name: str, account: Account, match: str, *values: Any) -> Kind:
    return switch(name, account, _nft("bridge", "forward", f"{match} drop"), *values)


def signal(name: str, account: Account, *steps: str) -> Kind:
    """The steps are signals or `start`, 3 s apart."""
    return Kind(f"signal:{name}", "signal", "", (" ".join(steps),), account, timed=DURING)


_DISCOVERY = "rtps/builtin/discovery_config"
_IGNORED = '<IgnoredPartition DCPSPartitionTopic="*.rt/$TOPIC"/>'
_MAPPED = (
    '<NetworkPartitions><NetworkPartition Name="own" Address="239.255.7.7"/></NetworkPartitions>'
    '<PartitionMappings><PartitionMapping DCPSPartitionTopic="*.*" NetworkPartition="own"/></PartitionMappings>'
)


def _spare(name: str, network: str) -> str:
    link = f"ip link add name {name} up type veth peer name {name}-end; ip link set {name}-end up"
    return f"{link}; ip address add {network} dev {name}"


_CYCLONE = [
    cyclone("General/AllowMulticast", a.MULTICAST, "false", "spdp", "asm"),
    cyclone("General/DontRoute", a.ROUTE, "true"),
    cyclone("General/EnableMulticastLoopback", a.MULTICAST, "false"),
    cyclone("General/EntityAutoNaming", UNNAMED, "fancy"),
    cyclone("General/ExternalNetworkAddress", a.LOCATOR, "203.0.113.9", "$UNUSED", "$ADDRESS"),
    cyclone("General/FragmentSize", a.SIZE, "500B", "4000B", "62000B"),
    cyclone("General/Interfaces", a.LOCALHOST, '<NetworkInterface name="lo"/>'),
    cyclone("General/Interfaces", a.INTERFACE, '<NetworkInterface name="eth1"/>')._replace(
        name="interface:wrong", fits=lambda system, _: system.topology == "spare"
    ),
    cyclone("General/MaxMessageSize", a.SIZE, "1400B", "65500B"),
    cyclone("General/MaxRexmitMessageSize", a.SIZE, "600B", "60000B"),
    cyclone("General/MulticastRecvNetworkInterfaceAddresses", a.MULTICAST, "none", "all"),
    cyclone("General/MulticastTimeToLive", a.MULTICAST, 0, 1),
    cyclone("General/RedundantNetworking", UNNAMED, "true"),
    cyclone("General/Transport", a.TRANSPORT, "udp"),
    cyclone("Compatibility/ExplicitlyPublishQosSetToDefault", UNNAMED, "true"),
    cyclone("Compatibility/ManySocketsMode", a.MULTICAST, "many", "none"),
    cyclone("Compatibility/ProtocolVersion", UNNAMED, "2.1"),
    cyclone("Compatibility/StandardsConformance", UNNAMED, "strict", "pedantic"),
    cyclone("Discovery/DefaultMulticastAddress", a.MULTICAST, "239.255.0.9"),
    cyclone("Discovery/EnableTopicDiscoveryEndpoints", UNNAMED, "true"),
    cyclone("Discovery/ExternalDomainId", a.DOMAIN, 9),
    cyclone("Discovery/LeaseDuration", a.LEASE, "1s", "3s", "60s"),
    cyclone("Discovery/ParticipantIndex", a.PORTS, "none", "auto", 50),
    cyclone("Discovery/Ports/Base", a.DOMAIN_PORTS, 9400),
    cyclone("Discovery/Ports/MulticastDataOffset", a.PORTS, 5),
    cyclone("Discovery/Ports/UnicastDataOffset", a.PORTS, 111),
    cyclone("Discovery/SPDPInterval", a.LEASE, "500ms", "30s"),
    cyclone("Discovery/SPDPMulticastAddress", a.MULTICAST, "239.255.0.2"),
    cyclone("Discovery/Tag", a.DOMAIN, "lab"),
    cyclone("Internal/AckDelay", a.RESENDS, "0ms", "1s"),
    cyclone("Internal/BuiltinEndpointSet", UNNAMED, "full"),
    cyclone("Internal/DefragUnreliableMaxSamples", a.SIZE, 1),
    cyclone("Internal/DeliveryQueueMaxSamples", UNNAMED, 1),
    cyclone("Internal/GenerateKeyhash", UNNAMED, "true"),
    cyclone("Internal/HeartbeatInterval", a.RESENDS, "20ms", "3s"),
    cyclone("Internal/LateAckMode", UNNAMED, "true"),
    cyclone("Internal/MaxSampleSize", a.SIZE, "2kB"),
    cyclone("Internal/NackDelay", a.RESENDS, "0ms", "2s"),
    cyclone("Internal/SocketReceiveBufferSize@max", a.SIZE, "4kB", "16kB"),
    cyclone("Internal/SPDPResponseMaxDelay", UNNAMED, "1s"),
    cyclone("Internal/SquashParticipants", UNNAMED, "true"),
    cyclone("Internal/Test/XmitLossiness", a.LOSS, 20, 300),
    cyclone("Partitioning/IgnoredPartitions", a.PARTITION._replace(announced=False, isolates=True), _IGNORED),
    cyclone("Partitioning", a.MULTICAST, _MAPPED),
]

_FASTDDS = [
    fast("rtps/defaultUnicastLocatorList", a.LOCATOR, locator("$UNUSED"), locator("127.0.0.1"), locator("$ADDRESS")),
    fast("rtps/defaultMulticastLocatorList", a.READER_GROUP, locator("239.255.0.7", 7900)),
    fast("rtps/ignore_non_matching_locators", a.LOCATOR, "true"),
    fast("rtps/listenSocketBufferSize", a.SIZE, 66000),
    fast("rtps/sendSocketBufferSize", a.SIZE, 66000),
    fast("rtps/participantID", a.PORTS, 9, 60),
    fast("rtps/prefix", a.PREFIX, "44.53.07.5f.45.50.52.4f.53.49.4d.41"),
    fast("rtps/port/portBase", a.DOMAIN_PORTS, 9400),
    fast("rtps/port/domainIDGain", a.DOMAIN_PORTS, 100),
    fast("rtps/port/offsetd1", a.PORTS, 110),
    fast("rtps/port/offsetd3", a.PORTS, 111),
    fast("rtps/allocation/remote_locators/max_unicast_locators", a.LOCATOR, 1),
    fast("rtps/allocation/total_participants", UNNAMED, "<initial>1</initial><maximum>2</maximum>"),
    fast("rtps/allocation/max_user_data", UNNAMED, 16),
    fast("rtps/builtin/avoid_builtin_multicast", a.MULTICAST, "false"),
    fast("rtps/builtin/use_WriterLivelinessProtocol", a.LIVELINESS, "false"),
    fast("rtps/builtin/metatrafficUnicastLocatorList", a.MULTICAST, locator("$ADDRESS")),
    fast("rtps/builtin/metatrafficMulticastLocatorList", a.MULTICAST, locator("239.255.0.2")),
    fast("rtps/builtin/initialPeersList", a.MULTICAST, locator("$PEER"), locator("$UNUSED")),
    fast("rtps/builtin/readerHistoryMemoryPolicy", a.SIZE, "PREALLOCATED", "DYNAMIC"),
    fast(f"{_DISCOVERY}/discoveryProtocol", a.SERVER._replace(always=""), "NONE", stacks=FASTDDS),
    fast(f"{_DISCOVERY}/ignoreParticipantFlags", UNNAMED, "FILTER_DIFFERENT_HOST", "FILTER_DIFFERENT_PROCESS"),
    fast(f"{_DISCOVERY}/simpleEDP/PUBWRITER_SUBREADER", a.UNANNOUNCED, "false"),
    fast(f"{_DISCOVERY}/simpleEDP/PUBREADER_SUBWRITER", a.UNANNOUNCED, "false"),
    fast(f"{_DISCOVERY}/leaseDuration", a.LEASE, duration(3.1), duration(5), duration(120)),
    fast(f"{_DISCOVERY}/leaseAnnouncement", a.LEASE, duration(0.5), duration(15)),
    fast(f"{_DISCOVERY}/initialAnnouncements/count", UNNAMED, 0, 30),
    fast("transport/type", a.TRANSPORT, "UDPv4", "UDPv6", "TCPv4", "SHM"),
    fast("transport/maxMessageSize", a.SIZE, 1400, 8000),
    fast("transport/maxInitialPeersRange", a.PORTS, 1, 20),
    fast("transport/interfaceWhiteList", a.LOCALHOST, "<address>127.0.0.1</address>", "<address>$ADDRESS</address>"),
    fast("transport/TTL", a.MULTICAST, 0, 8),
    fast("transport/non_blocking_send", a.LOSS, "true"),
    fast("transport/netmask_filter", a.ROUTE, "OFF", stacks=ROS),
    profile("writer", "qos/publishMode/kind", UNNAMED, "ASYNCHRONOUS", stacks=FASTDDS),
    profile("writer", "qos/disable_heartbeat_piggyback", UNNAMED, "true"),
    profile("writer", "times/heartbeatPeriod", a.RESENDS, duration(0.05), duration(30), stacks=FASTDDS),
    profile("writer", "times/nackResponseDelay", a.RESENDS, duration(2), stacks=FASTDDS),
    profile("reader", "times/heartbeatResponseDelay", a.RESENDS, duration(1), stacks=FASTDDS),
    profile("writer", "matchedSubscribersAllocation", UNNAMED, "<initial>1</initial><maximum>1</maximum>"),
    profile("either", "qos/disablePositiveAcks/enabled", a.QOS, "true"),
    profile("either", "historyMemoryPolicy", a.SIZE, "PREALLOCATED", "DYNAMIC", stacks=FASTDDS),
    profile("reader", "unicastLocatorList", a.LOCATOR, locator("$UNUSED", 7950), locator("$ADDRESS", 7950)),
    profile("reader", "multicastLocatorList", a.READER_GROUP, locator("239.255.0.8", 7960)),
]

_QOS = [
    qos("writer", "reliable", a.QOS, False),
    qos("reader", "reliable", a.QOS, True, False),
    qos("writer", "durability", a.DURABILITY, "VOLATILE", "TRANSIENT_LOCAL"),
    qos("reader", "durability", a.DURABILITY, "VOLATILE", "TRANSIENT_LOCAL"),
    qos("writer", "deadline", a.DEADLINE, 0.03, 2),
    qos("reader", "deadline", a.DEADLINE, 2),
    qos("writer", "liveliness", a.LIVELINESS, ("AUTOMATIC", 2), ("MANUAL_BY_TOPIC", 2), ("MANUAL_BY_PARTICIPANT", 0.1)),
    qos("reader", "liveliness", a.LIVELINESS, ("AUTOMATIC", 2), ("MANUAL_BY_TOPIC", 2)),
    qos("writer", "lifespan", a.LIFESPAN, 0.00001, 1),
    qos("writer", "latency_budget", a.QOS, 0.1),
    qos("reader", "latency_budget", a.QOS, 0.1),
    qos("either", "ownership", a.QOS, "EXCLUSIVE"),
    qos("writer", "strength", UNNAMED, 10),
    qos("either", "partition", a.PARTITION, ["left"], ["*"], ["left", "*"]),
    qos("either", "depth", a.HISTORY, 1, 0, 400),
    qos("either", "max_samples", a.HISTORY, 2, 20),
    qos("either", "user_data", a.SIZE, 10, 3000, stacks=PLAIN),
    qos("either", "destination_order", a.QOS, "BySourceTimestamp", stacks=CYCLONE),
    qos("either", "presentation", a.QOS, "Topic", stacks=CYCLONE),
    qos("either", "representation", a.QOS, 2, stacks=CYCLONE),
    qos("reader", "time_filter", UNNAMED, 0.4, stacks=CYCLONE),
    qos("writer", "transport_priority", UNNAMED, 5, stacks=CYCLONE),
    Kind("topic:name", "field", "topic", ("rt/robot1/$TOPIC", "rt/${TOPIC}s", "rt/${TOPIC}_v1"), a.NAME, role="either"),
    Kind("topic:mangling", "field", "topic", ("$TOPIC",), a.NAME, PLAIN, "either"),
    Kind("topic:type", "field", "type", ("std_msgs::msg::dds_::Int32_",), a.TYPE, role="reader"),
    Kind("topic:key", "field", "keyed", (1,), a.KEY, CYCLONE, "either"),
]

_ENVIRONMENT = [
    variable("ROS_DOMAIN_ID", a.DOMAIN, "1", "101", stacks=ALL),
    variable("ROS_AUTOMATIC_DISCOVERY_RANGE", a.LOCALHOST, "LOCALHOST", "OFF", "SYSTEM_DEFAULT"),
    variable("ROS_LOCALHOST_ONLY", a.LOCALHOST, "1"),
    variable("ROS_STATIC_PEERS", a.MULTICAST, "$PEER", "$UNUSED"),
    variable("ROS_DISCOVERY_SERVER", a.SERVER, "$PEER:11811", "$UNUSED:11811", stacks=FAST),
    variable("ROS_SUPER_CLIENT", UNNAMED, "TRUE"),
    variable("ROS_DISABLE_LOANED_MESSAGES", UNNAMED, "0"),
    variable("ROS_SECURITY_ENABLE", UNNAMED, "true"),
    variable("RMW_FASTRTPS_PUBLICATION_MODE", UNNAMED, "ASYNCHRONOUS"),
    variable("RMW_FASTRTPS_USE_QOS_FROM_XML", a.SIZE, "1"),
    variable("FASTDDS_BUILTIN_TRANSPORTS", a.TRANSPORT, "LARGE_DATA", "UDPv4", "UDPv6", "SHM"),
]

#: Mistakes in a node's own code, from the reports in docs/survey-rebuilt.csv.
_NODE = [
    Kind("node:silent", "environment", "NEVER_PUBLISH", ("$TOPIC",), a.SILENT, ROS, "writer"),
    Kind("node:discarded", "environment", "DISCARD_SUBSCRIPTION", ("$TOPIC",), a.DISCARDED, ROS, "reader"),
    Kind("node:one-shot", "field", "rate", (0,), a.EARLY, role="writer"),
]

_LOSE_READERS = _nft("inet", "input", "; ".join(f"udp length > 300 {match} drop" for match in READER_ANNOUNCEMENTS))
_SERVICE = [
    Kind("service:name", "field", "topic", ("rt/robot1/$TOPIC", "rt/${TOPIC}s"), a.SERVICE_NAME, role="service"),
    Kind("service:no-server", "field", "topic", ("rt/other_work",), a.NO_SERVER, role="server"),
    Kind("service:rmw", "stack", "", ("other",), a.RMW, role="service"),
    Kind("service:no-wait", "environment", "CALL_AT_ONCE", ("1",), a.EARLY_CALL, role="client"),
    Kind("service:no-answer", "environment", "ANSWERS", ("0", "4"), a.UNANSWERED, role="server"),
    Kind("service:reply-race", "host", _LOSE_READERS, ("",), a.RACE, ROS, "server")._replace(
        undo="nft delete table inet mutation", fits=lambda system, _: len(system.programs) == len(system.hosts)
    ),
]


def _has_watched_neighbour(system: System, program: Program) -> bool:
    """Whether rtpslens records on the program's host, where another program has its vendor."""
    alike = [p for p in system.programs if p.host == program.host and (p.stack in FAST) == (program.stack in FAST)]
    return system.sniffed and system.capture_host == program.host and len(alike) > 1


def _can_write_images(system: System, program: Program) -> bool:
    """Whether large samples would stay in shared memory, and be few enough to record."""
    is_local = len(system.hosts) == 1 and all(other.stack in FAST for other in system.programs)
    return system.sniffed and is_local and all(e.rate <= 5 for e in program.endpoints if e.role == "writer")


_OWN_FOLDER = """unshare --mount sh -c 'mount -t tmpfs none /dev/shm && exec "$@"' sh"""
#: Fast DDS 2.9 then keeps a core busy, which would starve the other runs.
_OTHER_USER = "nice env RUN_AS=65534"
#: Faults within one host, which only a capture by rtpslens can name.
_LOCAL = [
    kind._replace(fits=_has_watched_neighbour)
    for kind in (
        Kind("shm:removed", "host", "rm -f $FILES/shm/$VALUE", ("*", "*_el"), a.SHM_FILES, FAST, timed=DURING),
        Kind("shm:own-folder", "wrapper", _OWN_FOLDER, ("",), a.SHM_FILES, FAST),
        Kind("shm:other-user", "wrapper", _OTHER_USER, ("",), a.SHM_FILES, FAST),
        host(
            "interface:lost",
            a.OUTAGE,
            "ip $VALUE",
            "address flush dev $IF",
            "address flush dev $IF; ip link set $IF down",
            "link delete $IF",
            timed=DURING,
        )._replace(stacks=CYCLONE),
    )
] + [Kind("shm:segment", "field", "size", (900_000,), a.SEGMENT, FAST, "writer", fits=_can_write_images)]

_HOST = [
    host("route:no-multicast", a.MULTICAST, "ip route del 224.0.0.0/4"),
    host("route:peer", a.ROUTE, "ip route add $VALUE $PEER/32", "blackhole", "unreachable", "prohibit"),
    host("route:dead-gateway", a.ROUTE, "ip route add $VALUE via $UNUSED", "$PEER/32", "default"),
    host("route:mtu", a.SIZE, "ip route add $PEER/32 dev $IF mtu lock $VALUE", 576, 1280),
    host("route:vpn", a.ROUTE, _spare("tun0", "10.8.0.2/24") + "; ip route add $PEER/32 dev tun0"),
    host("route:stale-arp", a.ROUTE, "ip neighbour replace $PEER lladdr 02:00:00:00:00:99 dev $IF"),
    host("interface:down", a.OUTAGE, "ip link set $IF down", timed=DURING),
    host("interface:mtu", a.SIZE, "ip link set $IF mtu $VALUE", 576, 1400, 9000),
    host("interface:no-multicast", a.MULTICAST, "ip link set $IF multicast off"),
    host("interface:no-arp", a.ROUTE, "ip link set $IF arp off"),
    host("interface:new-mac", a.OUTAGE, "ip link set $IF address 02:00:00:00:00:77", timed=DURING),
    host("interface:docker", a.LOCATOR, _spare("docker0", "172.17.0.1/16")),
    host("interface:same-subnet", a.ROUTE, _spare("lidar", "$UNUSED/25")),
    host("interface:second-address", a.ADDRESS, "ip address add $VALUE dev $IF", "$UNUSED/24", "192.168.7.7/24"),
    host(
        "interface:new-address",
        a.ADDRESS,
        "ip address flush dev $IF; ip address add $UNUSED/24 dev $IF; ip route replace 224.0.0.0/4 dev $IF",
        timed=DURING,
    ),
    host("interface:rate", a.SLOW, "tc qdisc add dev $IF root tbf rate $VALUE burst 4k latency 1s", "100kbit", "2mbit"),
    host("host:machine-id", a.SHARED_MEMORY, "cat $PEER_FILES/id > $FILES/id", timed=BEFORE),
    host("host:shm-cleared", a.SHM_FILES, "rm -f $FILES/shm/*", timed=DURING),
    firewall("udp-in", a.FIREWALL, "input", "meta l4proto udp $VALUE", "drop", "reject"),
    firewall("udp-out", a.FIREWALL, "output", "meta l4proto udp drop"),
    firewall("unicast-in", a.FIREWALL, "input", "meta pkttype host meta l4proto udp drop"),
    firewall("unicast-out", a.FIREWALL, "output", "ip daddr != 224.0.0.0/4 meta l4proto udp drop"),
    firewall("multicast-in", a.MULTICAST, "input", "ip daddr 224.0.0.0/4 drop"),
    firewall("multicast-out", a.MULTICAST, "output", "ip daddr 224.0.0.0/4 drop"),
    firewall("one-peer", a.FIREWALL, "input", "ip saddr $PEER drop"),
    firewall("stateful", a.FIREWALL, "input", "ct state new meta l4proto udp drop"),
    firewall("data-ports", a.FIREWALL, "input", "udp dport { $DATA_PORTS } $VALUE", "drop", "reject"),
    firewall("discovery-ports", a.FIREWALL, "input", "udp dport { $DISCOVERY_PORTS } drop"),
    firewall("high-ports", a.FIREWALL, "input", "udp dport 32768-65535 drop"),
    firewall("length", a.SIZE, "input", "udp length > $VALUE drop", 1200, 9000),
    firewall("rate-limit", a.LOSS, "input", "meta l4proto udp limit rate over $VALUE/second drop", 10, 200),
    firewall("icmp", UNNAMED, "output", "ip protocol { icmp, igmp } drop"),
    drop("multicast", a.MULTICAST, "ip daddr 224.0.0.0/4"),
    drop("multicast-to-host", a.MULTICAST, "oifname $PORT ip daddr 224.0.0.0/4"),
    drop("client-isolation", a.FIREWALL, "meta pkttype != multicast"),
    drop("one-direction", a.FIREWALL, "$VALUE $PORT", "iifname", "oifname"),
    drop("fragments", a.SIZE, "ip frag-off & $VALUE != 0", "0x1fff", "0x3fff"),
    drop("long-frames", a.SIZE, "ip length > $VALUE", 1000, 1420),
    drop("loss", a.LOSS, "ether type ip numgen random mod 100 < $VALUE", 1, 10, 40),
    drop("arp", a.ROUTE, "ether type arp"),
    switch("unplugged", a.OUTAGE, "ip link set $PORT nomaster"),
    switch("flap", a.OUTAGE, "ip link set $PORT down; sleep $VALUE; ip link set $PORT up", 1, 4)._replace(timed=DURING),
    switch("igmp-snooping", a.MULTICAST, "ip link set br0 type bridge mcast_snooping 1 mcast_querier 1"),
    switch("hairpin", UNNAMED, "ip link set $PORT type bridge_slave hairpin on"),
    sysctl("ipv4.ipfrag_time", a.SIZE, 1),
    sysctl("ipv4.ipfrag_max_dist", a.SIZE, 1),
    host(
        "sysctl:ipv4.ipfrag_high_thresh",
        a.SIZE,
        "sysctl -qw net.ipv4.ipfrag_low_thresh=1000 net.ipv4.ipfrag_high_thresh=$VALUE",
        8000,
        262144,
    ),
    sysctl("ipv4.ip_default_ttl", a.ROUTE, 1),
    sysctl("ipv4.ip_no_pmtu_disc", a.SIZE, 1),
    sysctl("ipv4.ip_local_port_range", a.PORTS, "7500 7600"),
    sysctl("ipv4.igmp_max_memberships", a.MULTICAST, 0, 1),
    sysctl("ipv4.conf.all.rp_filter", a.ROUTE, 1),
    sysctl("ipv4.conf.all.arp_ignore", a.ROUTE, 1, 8),
    sysctl("ipv4.conf.all.force_igmp_version", a.MULTICAST, 2),
    sysctl("ipv4.conf.all.drop_unicast_in_l2_multicast", UNNAMED, 1),
    sysctl("ipv6.conf.all.disable_ipv6", a.LOCATOR, 0),
    Kind("clock:offset", "clock", "", ("+0.3", "-5", "+3600", "-86400"), a.CLOCK),
    Kind("clock:step-forward", "clock", "", ("+3", "+600"), a.CLOCK, timed=DURING),
    Kind("clock:step-back", "clock", "", ("-3", "-600"), a.CLOCK, timed=DURING),
    signal("SIGKILL", a.PROCESS, "SIGKILL"),
    signal("SIGTERM", a.PROCESS, "SIGTERM"),
    signal("SIGHUP", a.PROCESS, "SIGHUP"),
    signal("SIGSTOP", a.PROCESS, "SIGSTOP"),
    signal("SIGCONT", a.PAUSE, "SIGSTOP", "SIGCONT"),
    signal("SIGINT", a.EXIT, "SIGINT"),
    signal("respawn", a.RESTART, "SIGKILL", "start"),
]

KINDS = {kind.name: kind for kind in _CYCLONE + _FASTDDS + _QOS + _ENVIRONMENT + _NODE + _SERVICE + _LOCAL + _HOST}
