"""Serializes the ROS 2 messages that tests need and that no recording holds."""

import struct

CDR = b"\0\1\0\0"


def with_string(body, text):
    """Append a string to a payload's body, which alignment counts from."""
    return body + bytes(-len(body) % 4) + struct.pack("<I", len(text) + 1) + text.encode() + b"\0"


def graph(prefix, nodes, gid_size=16):
    """A sample of `ros_discovery_info`. `nodes` pairs each full name with the entity ids of its endpoints."""

    def gid(entity):
        return (prefix + entity.to_bytes(4, "big")).ljust(gid_size, b"\0")

    body = gid(0x1C1) + struct.pack("<I", len(nodes))
    for full_name, entities in nodes:
        namespace, _, name = full_name.rpartition("/")
        body = with_string(with_string(body, namespace or "/"), name)
        for kinds in ((4, 7), (2, 3)):
            gids = [gid(entity) for entity in entities if entity & 0xFF in kinds]
            body += bytes(-len(body) % 4) + struct.pack("<I", len(gids)) + b"".join(gids)
    return CDR + body


def time(seconds):
    return struct.pack("<iI", int(seconds), round(seconds % 1 * 1e6) * 1000 % 10**9)


def header(seconds, frame="laser"):
    return CDR + with_string(time(seconds), frame)


def transforms(seconds, *edges, x=0.0):
    """A `tf2_msgs/TFMessage` with a transform for each pair of parent and child."""
    body = struct.pack("<I", len(edges))
    for parent, child in edges:
        body = with_string(with_string(body + time(seconds), parent), child)
        body += bytes(-len(body) % 8) + struct.pack("<7d", x, 0, 0, 0, 0, 0, 1)
    return CDR + body


def log(level, text, line=1):
    body = time(0) + bytes([level])
    for member in ("logger", text, "node.cpp", "run"):
        body = with_string(body, member)
    return CDR + body + bytes(-len(body) % 4) + struct.pack("<I", line)
