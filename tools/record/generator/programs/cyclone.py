"""A Cyclone DDS program for generated systems. POLICIES holds each endpoint's QoS, as names and arguments in JSON."""

import json
import os
from operator import attrgetter

from common import Endpoint, run_until_interrupted, say, start_writing, took, wait_for_start
from cyclonedds.core import DDSException, Listener, Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter, Publisher
from cyclonedds.sub import DataReader, Subscriber
from cyclonedds.topic import Topic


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


def create(participant: DomainParticipant, endpoint: Endpoint) -> DataWriter | DataReader:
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
