"""A Cyclone DDS program for generated systems. POLICIES holds each endpoint's QoS, as names and arguments in JSON."""

import itertools
import json
import os
import struct
from contextlib import suppress
from operator import attrgetter

from common import Endpoint, answer, run_until_interrupted, say, start_writing, took, wait_for_start
from cyclonedds.core import DDSException, Listener, Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter, Publisher
from cyclonedds.sub import DataReader, Subscriber
from cyclonedds.topic import Topic

#: rmw_cyclonedds starts each request and reply with the id of the call. The rest is test_msgs/srv/BasicTypes.
HEADER = {"client": types.uint64, "number": types.int64}
NUMBERS = (
    ["uint8"] * 3 + ["float32", "float64"] + [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
)
MEMBERS = HEADER | {f"value{n}": getattr(types, name) for n, name in enumerate(NUMBERS)} | {"text": str}
ZEROS = [0] * len(NUMBERS)


def qos_of(endpoint: Endpoint) -> tuple[Qos, Qos]:
    """Return the QoS of the endpoint's publisher or subscriber, and its own."""
    of_group: list[object] = []
    own: list[object] = []
    for name, *arguments in json.loads(os.environ["POLICIES"])[endpoint.label]:
        policy = attrgetter(name)(Policy)
        arguments = [argument.encode() if name == "Userdata" else argument for argument in arguments]
        (of_group if name.startswith(("Partition", "Presentation")) else own).append(
            policy(*arguments) if arguments else policy
        )
    return Qos(*of_group), Qos(*own)


def create_service(participant: DomainParticipant, endpoint: Endpoint) -> DataWriter | DataReader:
    """Serve or call with the messages of rmw_cyclonedds, and return the endpoint of the requests."""
    name, qos, is_client = endpoint.topic.removeprefix("rt"), qos_of(endpoint)[1], endpoint.role == "client"
    requests, replies = (
        Topic(participant, topic, make_idl_struct(half, f"{endpoint.type}{half}_", MEMBERS))
        for topic, half in ((f"rq{name}Request", "Request"), (f"rr{name}Reply", "Response"))
    )
    written, read = (requests, replies) if is_client else (replies, requests)
    writer, reader = DataWriter(participant, written, qos), DataReader(participant, read, qos)
    own, numbers = os.getpid(), itertools.count(1)

    def take(reader: DataReader) -> None:
        with suppress(struct.error):  # another RMW's message is too short
            for sample in reader.take(32):
                if not sample.sample_info.valid_data:
                    continue
                if is_client and sample.client == own:
                    took(endpoint, sample.text)
                elif not is_client and (reply := answer(endpoint, sample.text)) is not None:
                    writer.write(written.data_type(sample.client, sample.number, *ZEROS, reply))

    def call(text: str) -> None:
        writer.write(written.data_type(own, next(numbers), *ZEROS, text))

    def has_server() -> bool:
        return bool(writer.get_matched_subscriptions() and reader.get_matched_publications())

    reader.set_listener(Listener(on_data_available=take))
    if is_client:
        start_writing(endpoint, call, DDSException, has_server)
    writer.replies = reader  # an entity is deleted with its last reference
    return writer if is_client else reader


def create(participant: DomainParticipant, endpoint: Endpoint) -> DataWriter | DataReader:
    if endpoint.role in ("client", "server"):
        return create_service(participant, endpoint)
    key = {"id": 1} if endpoint.keyed else {}
    fields = {"data": str} | dict.fromkeys(key, types.int32)
    kind = make_idl_struct("Text", endpoint.type, fields, field_annotations={name: {"key": True} for name in key})
    topic, (of_group, own) = Topic(participant, endpoint.topic, kind), qos_of(endpoint)
    if endpoint.role == "writer":
        writer = DataWriter(Publisher(participant, of_group), topic, own)
        start_writing(endpoint, lambda text: writer.write(kind(data=text, **key)), DDSException)
        return writer

    def take(reader: DataReader) -> None:
        for sample in reader.take(32):
            if sample.sample_info.valid_data:
                took(endpoint, sample.data)

    reader = DataReader(Subscriber(participant, of_group), topic, own)
    reader.set_listener(Listener(on_data_available=take))
    take(reader)
    return reader


def main() -> None:
    endpoints = wait_for_start()
    participant = DomainParticipant(int(os.environ["ROS_DOMAIN_ID"]))
    entities = {endpoint.label: create(participant, endpoint) for endpoint in endpoints}
    for label, entity in entities.items():
        say("guid", label, entity.guid.hex)
    run_until_interrupted(participant.__del__)


if __name__ == "__main__":
    main()
