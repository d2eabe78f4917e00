"""A Cyclone DDS program that does what one JSON argument says. Needs PyPI's `cyclonedds`."""

import json
import os
import sys
import threading
import time
import uuid

from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic


def qos_of(spec: dict) -> Qos:
    policies = [Policy.Reliability.Reliable(10**10) if spec.get("reliable", True) else Policy.Reliability.BestEffort]
    policies.append(Policy.History.KeepLast(spec["depth"]) if "depth" in spec else Policy.History.KeepAll)
    if "room" in spec:
        policies.append(Policy.ResourceLimits(spec["room"], 1, spec["room"]))
    policies += [Policy.Durability.TransientLocal] * spec.get("durable", False)
    policies += [Policy.Userdata(spec["user_data"].encode())] if "user_data" in spec else []
    return Qos(*policies, Policy.DataRepresentation(use_cdrv0_representation=True))


def endpoint(participant: DomainParticipant, spec: dict, end: float) -> None:
    time.sleep(spec.get("after", 0))
    fields = {"id": types.int32, "data": str} if spec.get("id") else {"data": str}
    keys = {"id": {"key": True}} if spec.get("keyed") else {}
    kind = make_idl_struct("Text", "std_msgs::msg::dds_::String_", fields, field_annotations=keys)
    topic = Topic(participant, spec.get("write") or spec["read"], kind)
    if "read" in spec:
        reader, taken = DataReader(participant, topic, qos_of(spec)), 0
        while time.monotonic() < end:
            if taken < spec.get("takes", 10**9):
                taken += sum(hasattr(sample, "data") for sample in reader.take(1000))
            time.sleep(0.02)
        print(f"took {taken} of {spec['read']}", flush=True)
        return KEPT.append(reader)
    KEPT.append(writer := DataWriter(participant, topic, qos_of(spec)))
    time.sleep(spec.get("wait", 1))
    began, written = time.monotonic(), 0
    while time.monotonic() < end - 1 and written < spec.get("count", 10**9):
        ahead = spec.get("step", 0) * 10**9 * (time.monotonic() - began > 2)  # as a clock that is set would stamp it
        values = {"data": "x" * spec.get("size", 20), **({"id": 1} if spec.get("id") else {})}
        writer.write(kind(**values), timestamp=time.time_ns() + ahead)
        written += 1
        time.sleep(1 / spec.get("rate", 20))
    return print(f"wrote {written} of {spec['write']}", flush=True)


def announce_nodes(participant: DomainParticipant, names: list[str], gid_size: int) -> None:
    """`ros_discovery_info`, as rmw_dds_common defines it."""
    gid = types.array[types.uint8, gid_size]
    node = make_idl_struct(
        "Node", "Node", {"space": str, "name": str, "readers": types.sequence[gid], "writers": types.sequence[gid]}
    )
    kind = make_idl_struct(
        "Info", "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_", {"gid": gid, "nodes": types.sequence[node]}
    )
    topic, qos = Topic(participant, "ros_discovery_info", kind), qos_of({"durable": True, "depth": 1})
    KEPT.extend((writer := DataWriter(participant, topic, qos), DataReader(participant, topic, qos)))
    own = uuid.UUID(str(participant.guid)).bytes.ljust(gid_size, b"\0")
    writer.write(kind(own, [node("/", name, [], []) for name in names]))


KEPT: list[object] = []


def main(spec: dict) -> None:
    time.sleep(spec.get("after", 0))
    end = time.monotonic() + spec["seconds"]
    while time.monotonic() < end:
        until = min(end, time.monotonic() + spec.get("lifetime", spec["seconds"]))
        qos = Qos(Policy.Userdata(b"enclave=/;")) if "nodes" in spec else None
        participant = DomainParticipant(spec.get("domain", 0), qos)
        if "nodes" in spec:
            announce_nodes(participant, spec["nodes"], spec.get("gid", 16))
        threads = [threading.Thread(target=endpoint, args=(participant, e, until)) for e in spec.get("endpoints", ())]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        time.sleep(max(until - time.monotonic(), 0))
        KEPT.clear()
        participant.__del__()
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
