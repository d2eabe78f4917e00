"""A Cyclone DDS program that serves or calls /add with the messages of rmw_cyclonedds. Needs PyPI's `cyclonedds`.

Its argument is `serve`, `call` or `call-without-header`.
"""

import struct
import sys
import time
from contextlib import suppress

from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from node import qos_of

HEADER = {"client": types.uint64, "number": types.int64}
CALLS = 3


def topic(participant: DomainParticipant, name: str, half: str, members: dict) -> Topic:
    return Topic(
        participant, name, make_idl_struct(half, f"example_interfaces::srv::dds_::AddTwoInts_{half}_", members)
    )


def main(role: str) -> None:
    participant, qos, taken = DomainParticipant(), qos_of({"depth": 10}), 0
    header = {} if role == "call-without-header" else HEADER
    requests = topic(participant, "rq/addRequest", "Request", {**header, "a": types.int64, "b": types.int64})
    replies = topic(participant, "rr/addReply", "Response", {**header, "sum": types.int64})
    written, read = (replies, requests) if role == "serve" else (requests, replies)
    reader, writer = DataReader(participant, read, qos), DataWriter(participant, written, qos)
    for tenth in range(100 if role == "serve" else 90):
        time.sleep(0.1)
        if role != "serve" and tenth % 10 == 0 and 1 <= tenth // 10 <= CALLS:
            writer.write(requests.data_type(*((7, tenth // 10) if header else ()), 2, 3))
        with suppress(struct.error):  # a request that is too short
            for sample in reader.take(10):
                taken += isinstance(sample, read.data_type)
                if role == "serve" and isinstance(sample, read.data_type):
                    writer.write(replies.data_type(sample.client, sample.number, sample.a + sample.b))
    print(f"{'served' if role == 'serve' else 'got'} {taken} of {CALLS}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
