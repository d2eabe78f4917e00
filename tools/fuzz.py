"""Fuzz the parsers with atheris. `make fuzz` builds the extensions with AddressSanitizer, and runs every target.

python tools/fuzz.py TARGET CORPUS [libFuzzer's flags]
"""

import io
import mmap
import struct
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

# The scanner has its own coverage counters, and Python's would only slow its targets down.
with atheris.instrument_imports(
    include=["none" if sys.argv[1] in ("records", "frames", "relayed") else "rtpslens"], enable_loader_override=False
):
    import payload_fuzzing
    from rtpslens import InputError, packets, rules, scan, wire
    from rtpslens.anonymize.copying import write_copy
    from rtpslens.anonymize.key import Key
    from rtpslens.api import Analysis
    from rtpslens.capture import pcapng, source_of

from encapsulations import LINKS, as_pcapng
from recordings import Frame, frames_of, path_of, pcap

TYPES = sorted({link & 0xFFFF for link, _ in LINKS.values()})
RECORDINGS = ["id-reuse", "tcp-fastdds", "tcp-cyclone", "ipv6", "secured", "custom-prefixes", "no-discovery-server"]
RECORDINGS += ["qos-mismatch", "guid-reuse-restart", *(f"scenarios/{name}" for name in ("ros-nodes", "torn-datagrams"))]
RECORDINGS += ["scenarios/unrepaired-fragments", "scenarios/shallow-history", "dds/connext-batching"]
RECORDINGS += ["faults/connext-tcp", "ros2/calls-cyclonedds"]
#: The targets that `payload_fuzzing` has, with their seeds.
PAYLOAD_TARGETS = ("payloads", "descriptions_of_types", "idl")


def as_capture(data: bytes) -> bytes:
    """A link type, then frames with a length and a delay each: so that few mutations are spent on the container."""
    frames, at, now = [], 1, 1000.0
    while at + 3 <= len(data):
        size, delay = struct.unpack_from("<HB", data, at)
        now += delay**2 / 2000
        frames.append(Frame(now, data[at + 3 : at + 3 + (size & 0x7FFF)], (size & 0x7FFF) + 500 * (size >> 15)))
        at += 3 + (size & 0x7FFF)
    return pcap(frames, TYPES[data[0] % len(TYPES)] if data else 1)


class Deaf:
    """A flow tracker's listener that takes every discovery sample for an announcement, and does nothing else."""

    def sample(self, *_: object) -> bool:
        return True

    def consumers(self, *_: object) -> None:
        return None

    def graph_consumer(self, *_: object) -> scan.SampleConsumer:
        return scan.SampleCallback(self.sample)

    new_source = restarted = crowded = sample
    addressee = consumers


def records(data: bytes) -> None:
    scan.Scanner(scan.FlowTracker(Deaf()), lambda kind, frame: None).run([scan.Records(io.BytesIO(data).readinto)])


def frames(data: bytes) -> None:
    records(as_capture(data))


RELAY_MEMORY = mmap.mmap(-1, scan.RELAY_MEMORY)


def relayed(data: bytes) -> None:
    """Both ends of the relay run in this process."""
    replay = scan.Replay(RELAY_MEMORY, scan.Scanner(scan.FlowTracker(Deaf()), lambda kind, frame: None))
    relay = scan.Relay(RELAY_MEMORY, replay.take)
    scan.Scanner(relay, lambda kind, frame: None).run([scan.Records(io.BytesIO(as_capture(data)).readinto)])
    relay.flush()


def reports(data: bytes) -> None:
    Analysis([source_of(io.BytesIO(as_capture(data)))]).run().report().to_json()


def copies(data: bytes) -> None:
    with tempfile.NamedTemporaryFile() as copy:
        write_copy(source_of(as_capture(data)), Path(copy.name), Key(bytes(32)))


def messages(data: bytes) -> None:
    for part in wire.parse_message(b"RTPS\2\3\1\x0f" + bytes(12) + data).submessages:
        if parameters := wire.payload_parameters(part.fields.get("payload", b""), b"\1\x0f"):
            wire.parse_participant(parameters), wire.parse_endpoint(parameters, True)


def trees(data: bytes) -> None:
    for batch in packets.Reader([source_of(io.BytesIO(as_capture(data)))]).matching(None):
        packets.summaries(batch)
        for row in range(len(batch.frames.frame)):
            packets.detail(batch, row)


BATCHES: list[object] = []


def filters(data: bytes) -> None:
    if not BATCHES:
        BATCHES.extend(packets.Reader([source_of(path_of("host-id-collision"))]).matching(None))
    try:
        packets.Filter(data.decode(errors="replace"))(BATCHES[0])
    except InputError as error:
        assert str(error)


def seeds(target: str) -> list[bytes]:
    runs = [frames_of(name)[at : at + 12] for name in RECORDINGS for at in range(0, min(len(frames_of(name)), 96), 12)]
    runs = [[frame for frame in run if len(frame.data) < 1600] for run in runs]
    if target == "records":
        ending = pcapng.statistics(0, 0, 1)
        return [
            seed for run in runs[::9] for seed in (pcap(run[:3]), pcap(run[:3], order=">"), as_pcapng(run[:3]) + ending)
        ]
    if target == "messages":
        return [frame.data[62:] for run in runs for frame in run if frame.data[42:46] == b"RTPS"]
    if target == "filters":
        examples = 'rtps.sm.id in {6..9, 21} && !(ip.src == 10.0.0.0/8)|udp.port & 1 or frame[2:4] contains "a"'
        return [text.encode() for text in (*examples.split("|"), 'rtps.topic matches "^rt" xor len(udp) > 0x10')]
    wrapped = [(link & 0xFFFF, [wrap(frame.data) for frame in runs[0][:3]]) for link, wrap in LINKS.values()]
    wrapped += [(1, [frame.data for frame in run]) for run in runs]
    return [
        bytes([TYPES.index(link)]) + b"".join(struct.pack("<HB", len(f), 9) + f for f in run) for link, run in wrapped
    ]


if __name__ == "__main__":
    assert scan.COMPILED and rules.RULES
    name, corpus = sys.argv[1], Path(sys.argv[2])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(payload_fuzzing.seeds(name) if name in PAYLOAD_TARGETS else seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(
        [sys.argv[0], *sys.argv[2:]], getattr(payload_fuzzing, name) if name in PAYLOAD_TARGETS else globals()[name]
    )
    atheris.Fuzz()
