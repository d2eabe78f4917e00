"""A Cyclone DDS program that stands in for a ROS 2 camera or viewer that uses TF. It takes one JSON argument."""

import json
import os
import sys
import time

from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from node import KEPT, announce_nodes, qos_of


def message(package: str, name: str, **fields: object) -> type:
    return make_idl_struct(name, f"{package}::msg::dds_::{name}_", fields)


Header = message("std_msgs", "Header", sec=types.int32, nanosec=types.uint32, frame_id=str)
Image = message("sensor_msgs", "Image", header=Header)
Edge = message("geometry_msgs", "TransformStamped", header=Header, child=str, pose=types.array[types.float64, 7])
Edges = message("tf2_msgs", "TFMessage", transforms=types.sequence[Edge])
TOPICS = {"rt/image": Image, "rt/tf": Edges, "rt/tf_static": Edges}


def header(frame: str) -> object:
    return Header(*divmod(time.time_ns(), 10**9), frame)


def edges(pairs: list[list[str]]) -> object:
    return Edges([Edge(header(parent), child, [0, 0, 0, 0, 0, 0, 1]) for parent, child in pairs])


def camera(spec: dict, image: DataWriter, moving: DataWriter, static: DataWriter, end: float) -> None:
    static.write(edges(spec["static"]))
    while time.monotonic() < end:
        image.write(Image(header(spec["frame"])))
        if spec["moving"]:
            moving.write(edges(spec["moving"]))
        time.sleep(0.2)


def viewer(spec: dict, image: DataReader, moving: DataReader, static: DataReader, end: float) -> None:
    """Show an image only if its frame is joined to the fixed frame, as a TF message filter does."""
    parents, taken, shown = {}, 0, 0

    def root(frame: str) -> str:
        return root(parents[frame]) if frame in parents else frame

    while time.monotonic() < end:
        time.sleep(0.1)
        for sample in (*moving.take(100), *static.take(100)):
            parents.update({edge.child: edge.header.frame_id for edge in getattr(sample, "transforms", ())})
        frames = [sample.header.frame_id for sample in image.take(100) if isinstance(sample, Image)]
        taken, shown = taken + len(frames), shown + sum(root(frame) == root(spec["fixed"]) for frame in frames)
    print(f"took {taken} of rt/image, and showed {shown}", flush=True)


def main(spec: dict) -> None:
    participant = DomainParticipant()
    run, make = (viewer, DataReader) if "fixed" in spec else (camera, DataWriter)
    endpoints = [
        make(participant, Topic(participant, name, kind), qos_of({"depth": 10, "durable": name.endswith("static")}))
        for name, kind in TOPICS.items()
    ]
    for make, key in ((DataWriter, "writes"), (DataReader, "reads")):  # these stay idle
        for name in spec.get(key, ()):
            KEPT.append(make(participant, Topic(participant, name, TOPICS.get(name, Image)), qos_of({"depth": 10})))
    announce_nodes(participant, [spec.get("name", "rviz" if run is viewer else "camera")], 16)
    run(spec, *endpoints, time.monotonic() + spec["seconds"])
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
