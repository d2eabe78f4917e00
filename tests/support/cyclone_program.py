"""A Cyclone DDS program with a type of its own: `cyclone_program.py writer|reader`. The reader prints `ready`."""

import sys
import time
from dataclasses import dataclass
from itertools import count

from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic


@dataclass
class Place(IdlStruct, typename="farm::Place"):
    row: types.int16


@dataclass
class Reading(IdlStruct, typename="farm::Reading"):
    number: types.int32
    crop: str
    place: Place


def main(role):
    participant = DomainParticipant(7)
    topic = Topic(participant, "Readings", Reading)
    if role == "writer":
        writer = DataWriter(participant, topic)
        for number in count():
            writer.write(Reading(number, "barley", Place(3)))
            time.sleep(0.05)
    reader = DataReader(participant, topic)
    while not reader.take():
        time.sleep(0.05)
    print("ready", flush=True)
    time.sleep(600)


if __name__ == "__main__":
    main(sys.argv[1])
