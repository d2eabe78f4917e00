"""What to record. Each scenario is given a `Lab`, and its docstring says what happens in it."""

from lab import Lab

NO_MULTICAST = "<General><AllowMulticast>false</AllowMulticast></General>"


def peer(address: str) -> str:
    return f'<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="{address}"/></Peers></Discovery>'


def pair(lab: Lab, seconds: float, writer: dict, reader: dict | None = None, config: str = "", **both: object) -> None:
    """A writer on robot and a reader on base, captured on base."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    shared = {key: writer[key] for key in ("reliable", "id") if key in writer}
    robot.node(seconds, config, endpoints=[{"write": "rt/data", **writer}], **both)
    base.node(seconds, config, endpoints=[{"read": "rt/data", **shared, **(reader or {})}], **both)


def key_mismatch(lab: Lab) -> None:
    """The writer's type has a key, and the reader's type of the same name has none."""
    pair(lab, 3, {"id": True, "keyed": True})


def type_hash(lab: Lab) -> None:
    """A writer and a reader announce different ROS 2 type hashes."""
    pair(lab, 3, {"user_data": f"typehash=RIHS01_{'a1' * 32};"}, {"user_data": f"typehash=RIHS01_{'b2' * 32};"})


def high_domain(lab: Lab) -> None:
    """A healthy pair in domain 150."""
    pair(lab, 3, {}, domain=150)


def large_announcement(lab: Lab) -> None:
    """The writer's announcement is large, and the switch drops every packet of over 1,000 bytes."""
    lab.drop("ip length > 1000")
    pair(lab, 15, {"user_data": "x" * 3000}, config="<Internal><NackDelay>1s</NackDelay></Internal>")


def burst(lab: Lab) -> None:
    """Best-effort samples of 3 MB, which is more than the reader's socket buffer."""
    pair(lab, 3, {"reliable": False, "size": 3_000_000, "count": 2})


def torn_datagrams(lab: Lab) -> None:
    """Best-effort samples of 5 kB in one DATA each, while the switch drops a tenth of the IP fragments."""
    lab.drop("ip frag-off & 0x3fff != 0 numgen random mod 10 == 0")
    pair(lab, 4, {"reliable": False, "size": 5000}, config="<General><FragmentSize>8000B</FragmentSize></General>")


def unrepaired_fragments(lab: Lab) -> None:
    """A reliable sample of 60 kB, while the switch drops every packet of over 1,000 bytes."""
    lab.drop("ip length > 1000")
    config = "<General><MaxMessageSize>1450B</MaxMessageSize></General>"
    pair(lab, 12, {"size": 60_000, "count": 1}, config=config)


def resend_storm(lab: Lab) -> None:
    """A reliable stream, while the switch drops half of its packets."""
    lab.drop("ip length > 900 numgen random mod 2 == 0")
    pair(lab, 10, {"size": 1000, "rate": 50})


def shallow_history(lab: Lab) -> None:
    """A reliable writer that keeps one sample, while the switch drops a fifth of its packets."""
    lab.drop("ip length > 900 numgen random mod 5 == 0")
    pair(lab, 5, {"size": 1000, "rate": 100, "depth": 1})


def mild_loss(lab: Lab) -> None:
    """A reliable stream that recovers from the loss of one packet in fifty. Every sample arrives."""
    lab.drop("ip length > 900 numgen random mod 50 == 0")
    pair(lab, 9, {"size": 1000, "rate": 50})


def multicast_data(lab: Lab) -> None:
    """Two reading processes on one host, to which Cyclone sends 2 Mbit/s by multicast."""
    pair(lab, 4, {"size": 1300, "rate": 250})
    lab.hosts["base"].node(4, endpoints=[{"read": "rt/data"}])


def clock_step(lab: Lab) -> None:
    """The time stamps of robot jump 5 s forward, and those of base do not."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.node(6, endpoints=[{"write": "rt/odom", "step": 5}, {"write": "rt/imu", "step": 5}, {"read": "rt/cmd"}])
    base.node(6, endpoints=[{"read": "rt/odom"}, {"read": "rt/imu"}, {"write": "rt/cmd"}])


def _service(lab: Lab, reader_after: float) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.node(6, endpoints=[{"read": "rq/resetRequest"}, {"write": "rr/resetReply", "count": 0}])
    base.node(6, endpoints=[{"write": "rq/resetRequest", "count": 1}, {"read": "rr/resetReply", "after": reader_after}])


def reply_race(lab: Lab) -> None:
    """A client calls a service before it has a reader for the reply, and no reply is sent."""
    _service(lab, 1.3)


def slow_server(lab: Lab) -> None:
    """A client calls a service once everything is discovered. The server is slow, and nothing is wrong with DDS."""
    _service(lab, 0)


def _ros(lab: Lab) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.node(5, nodes=["driver", "lidar"], endpoints=[{"write": "rt/scan"}])
    base.node(5, nodes=["planner"], endpoints=[{"read": "rt/scan"}])


def distro_mix(lab: Lab) -> None:
    """Programs send `ros_discovery_info` with the Gids of Humble and of Jazzy, on both hosts."""
    _ros(lab)
    for name in ("robot", "base"):
        lab.hosts[name].node(5, nodes=[f"old_{name}"], gid=24)


def ros_nodes(lab: Lab) -> None:
    """Programs name their nodes as ROS 2 Jazzy does. Nothing is wrong."""
    _ros(lab)


def ros_nodes_with_tools(lab: Lab) -> None:
    """`ros-nodes`, with stand-ins for the `ros2` command and its daemon. Nothing is wrong."""
    _ros(lab)
    lab.hosts["base"].node(1.5, after=1, nodes=["_ros2cli_4711"], endpoints=[{"read": "rt/scan", "durable": True}])
    lab.hosts["base"].node(4, after=1, nodes=["_ros2cli_daemon_0_5f3a9c11d2e4a07b"])


def no_multicast(lab: Lab) -> None:
    """The switch drops multicast, and the capture is made on it. The hosts can ping each other."""
    lab.drop("ip daddr 239.0.0.0/8")
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(lab.switch, "br0")
    robot.run("ping", "-c1", base.address)
    robot.node(10, endpoints=[{"write": "rt/data"}])
    base.node(10, endpoints=[{"read": "rt/data"}])


def join_storm(lab: Lab) -> None:
    """Beside six steady processes, three keep making and deleting participants with 16 endpoints each."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    for n in range(6):
        base.node(14, endpoints=[{"read": f"rt/t{n}_{k}"} for k in range(8)])
    for _ in range(3):
        robot.node(13, lifetime=0.2, endpoints=[{"write": f"rt/u{k}", "wait": 0} for k in range(16)])


def _talk(lab: Lab, a: str, b: str, config_a: str, config_b: str) -> None:
    lab.hosts[a].node(
        7, config_a, endpoints=[{"write": "rt/scan", "size": 4000}, {"read": "rt/cmd", "reliable": False}]
    )
    lab.hosts[b].node(7, config_b, endpoints=[{"read": "rt/scan"}, {"write": "rt/cmd", "reliable": False}])
    lab.hosts[b].node(2, config_b, after=3, endpoints=[{"read": "rt/scan"}])


def routed(lab: Lab) -> None:
    """Hosts on two networks, with a router between them and a late joiner. Nothing is wrong."""
    base, (_, robot) = lab.host("base"), lab.behind_router("robot")
    lab.capture(base)
    _talk(lab, "robot", "base", NO_MULTICAST + peer(base.address), NO_MULTICAST + peer(robot.address))


def nat_forwarded(lab: Lab) -> None:
    """A host behind NAT announces the router's address, which forwards to it. Nothing is wrong."""
    base, (router, _) = lab.host("base"), lab.behind_router("robot", nat=True)
    lab.capture(base)
    outside = NO_MULTICAST.replace(
        "</General>", f"<ExternalNetworkAddress>{router.address}</ExternalNetworkAddress></General>"
    )
    _talk(lab, "robot", "base", outside + peer(base.address), NO_MULTICAST + peer(router.address))


def nat_hidden(lab: Lab) -> None:
    """A host behind NAT announces its private address, to which its peer has no route."""
    base, (router, _) = lab.host("base"), lab.behind_router("robot", nat=True)
    lab.capture(base)
    base.run("ip", "route", "add", "10.77.0.0/16", "via", "10.99.0.200")
    _talk(lab, "robot", "base", NO_MULTICAST + peer(base.address), NO_MULTICAST + peer(router.address))


def two_interfaces(lab: Lab) -> None:
    """Two hosts share two networks and use both. Captured on all interfaces of one. Nothing is wrong."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.cable(robot, base, "eth1", "10.88.0")
    lab.capture(base, "any")
    both = '<General><Interfaces><NetworkInterface name="eth0"/><NetworkInterface name="eth1"/></Interfaces></General>'
    _talk(lab, "robot", "base", both, both)


SCENARIOS = {
    name.replace("_", "-"): value
    for name, value in list(globals().items())
    if getattr(value, "__module__", None) == __name__ and name[0] != "_" and name not in ("peer", "pair")
}
