"""A simulated fleet of robots with a few faults, of any size."""

from simulation import Network, fast_prefix

SECONDS = 30
_NODES = ("lidar", "camera", "odometry", "localiser", "planner", "controller", "arm", "gripper", "battery", "monitor")


def fleet(robots, nodes=10, topics=5):
    """Each node writes `topics` topics to the next one. The last node's go to the next robot."""
    network, members = Network(), []
    for robot in range(robots):
        address = f"10.{robot // 200}.{robot % 200}.10"
        for node in range(nodes):
            name, prefix = f"robot{robot}_{_NODES[node % 10]}{node // 10 or ''}", (1000 + node // 2, node % 2)
            member = network.participant(address, name=name, prefix=fast_prefix(address, *prefix), index=node, lease=5)
            members.append(member.live(node / 10, 12 if len(members) % 97 == 5 else SECONDS, 2))
    for number, writer in enumerate(members):
        reader = members[(number + 1) % len(members)]
        for topic in range(topics):
            name, entity = f"rt/{writer.spdp['name']}/out{topic}", (topic + 1) << 8
            is_broken = number % 61 == 2 and not topic
            writer.endpoint(2, entity | 3, name, to=reader, reliable=False)
            reader.endpoint(2, entity | 4, name, to=writer, reliable=is_broken)
            for sn in range(1, 9) if not topic and not is_broken else ():
                sample = writer.data(entity | 3, sn, b"\0\1\0\0" + bytes(4 * (1 + number * 37 % 300)))
                writer.send(2 + sn + number % 10 / 10, sample, to=reader, user=True)
    return network
