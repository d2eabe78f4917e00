"""Builds traffic with our schemas, for what no DDS program can be made to do on demand."""

import ipaddress
import itertools
import struct

from recordings import Frame, analyzed
from rtpslens import wire
from rtpslens.wire import Kind, Locator, NumberSet, Pid, Submessage, entities, prefixes, vendors

EPOCH = 1_800_000_000
GROUP = "239.255.0.1"


def locator(ip, port):
    packed = ipaddress.ip_address(ip).packed
    return Locator(1 if len(packed) == 4 else 2, port, packed.rjust(16, b"\0"))


def ip_frame(source, target, protocol, payload, ip_id=0, place=0):
    a, b = ipaddress.ip_address(source), ipaddress.ip_address(target)
    if a.version == 6:
        return (
            bytes(12)
            + struct.pack(">HIHBB", 0x86DD, 6 << 28, len(payload), protocol, 64)
            + a.packed
            + b.packed
            + payload
        )
    header = struct.pack(">HBBHHHBBH", 0x0800, 0x45, 0, 20 + len(payload), ip_id, place, 64, protocol, 0)
    return bytes(12) + header + a.packed + b.packed + payload


def udp(source_port, target_port, payload):
    return struct.pack(">4H", source_port, target_port, 8 + len(payload), 0) + payload


def parameter_payload(values, vendor, order="<"):
    parameters = [wire.encode_parameter(pid, value, order, vendor) for pid, value in values if value is not None]
    return (b"\0\3\0\0" if order == "<" else b"\0\2\0\0") + wire.ParameterList(order).build(parameters)


def fast_prefix(address, pid, participant_id=0, counter=0, host_id=None):
    host_id = host_id or prefixes.host_id_of([address])
    return vendors.FAST_DDS + host_id + struct.pack("<4H", pid, pid ^ 0x5A5A, participant_id, counter)


class Network:
    def __init__(self):
        self.frames = []
        self._numbers = itertools.count(1)

    def participant(self, address, **options):
        return Participant(self, address, next(self._numbers), **options)

    def add(self, time, source, target, protocol, payload):
        ip_id = len(self.frames) % 0xFF00 + 1
        self.frames.append(Frame(EPOCH + time, ip_frame(source, target, protocol, payload, ip_id)))

    def capture(self):
        return sorted(self.frames, key=lambda frame: frame.time)

    def report(self, **options):
        return analyzed(self.capture(), **options)


class Participant:
    """A Fast DDS participant, unless told otherwise. `address` is where its packets come from."""

    def __init__(
        self, network, address, number, *, prefix=None, vendor=vendors.FAST_DDS, listed=None, index=None, **spdp
    ):
        self.network, self.address, self.vendor = network, address, vendor
        self.listed = listed or [address]
        self.prefix = prefix or fast_prefix("10.0.0.1" if ":" in self.listed[0] else self.listed[0], 1000 + number)
        self.hex = self.prefix.hex()
        self.order, self.domain, self.spdp = spdp.pop("order", "<"), spdp.pop("domain", 0), spdp
        self.source_port = 40000 + number % 20000
        self.port = 7410 + 250 * self.domain + 2 * (number % 100 if index is None else index)
        self.clock = 0
        self._sedp_numbers = {"writer": itertools.count(1), "reader": itertools.count(1)}
        self._counts = itertools.count(1)

    def sub(self, kind, flags=0, **fields):
        for key in ("reader_id", "writer_id"):
            if key in fields:
                fields[key] = fields[key].to_bytes(4, "big")
        return Submessage(kind, flags | (self.order == "<"), fields)

    def message(self, time, *submessages, to=None, stamp=None):
        head = [self.sub(Kind.INFO_DST, guid_prefix=to.prefix)] if to else []
        head.append(
            self.sub(Kind.INFO_TS, timestamp=round((EPOCH + self.clock + (time if stamp is None else stamp)) * 1e9))
        )
        return wire.build_message(self.prefix, self.vendor, [*head, *submessages])

    def send(self, time, *submessages, to=None, user=False, stamp=None, target=None):
        group = "ff1e::ffff:efff:1" if ":" in self.address else GROUP
        address, port = target or ((to.address, to.port + user) if to else (group, 7400 + 250 * self.domain + user))
        payload = self.message(time, *submessages, to=to, stamp=stamp)
        self.network.add(time, self.address, address, 17, udp(self.source_port, port, payload))

    def data(self, writer, sn, payload=b"\0\1\0\0data"):
        return self.sub(Kind.DATA, 0x04, writer_id=writer, sn=sn, payload=payload)

    def fragments(self, writer, sn, payload, size):
        return [
            self.sub(
                Kind.DATA_FRAG,
                writer_id=writer,
                sn=sn,
                first_fragment=at // size + 1,
                fragments=1,
                fragment_size=size,
                sample_size=len(payload),
                payload=payload[at : at + size],
            )
            for at in range(0, len(payload), size)
        ]

    def heartbeat(self, writer, first, last, count=None, final=False):
        count = count or next(self._counts)
        return self.sub(Kind.HEARTBEAT, 2 * final, writer_id=writer, first_sn=first, last_sn=last, count=count)

    def acknack(self, reader, writer, base, missing=()):
        state = NumberSet(base, max(missing, default=base - 1) - base + 1, tuple(missing))
        return self.sub(Kind.ACKNACK, reader_id=reader, writer_id=writer, state=state, count=next(self._counts))

    def announcement(self):
        spdp = self.spdp
        values = [
            (Pid.VENDOR_ID, self.vendor),
            (Pid.PARTICIPANT_GUID, entities.guid_of(self.prefix, entities.PARTICIPANT)),
            (Pid.DOMAIN_ID, self.domain if spdp.get("says_domain", True) else None),
            (Pid.DOMAIN_TAG, spdp.get("tag")),
            (0x8003, spdp.get("machine_id")),
            *((Pid.METATRAFFIC_UNICAST_LOCATOR, locator(ip, self.port)) for ip in self.listed),
            *((Pid.DEFAULT_UNICAST_LOCATOR, locator(ip, self.port + 1)) for ip in self.listed),
            (Pid.PARTICIPANT_LEASE_DURATION, spdp.get("lease", 20)),
            (Pid.ENTITY_NAME, spdp.get("name")),
            (Pid.PROPERTY_LIST, list(spdp.get("properties", {}).items()) or None),
            *spdp.get("extra", ()),
        ]
        return parameter_payload(values, self.vendor, self.order)

    def announce(self, *times, sn=1, **how):
        for time in times:
            self.send(time, self.data(entities.SPDP_WRITER, sn, self.announcement()), stamp=times[0], **how)
        return self

    def live(self, start, end, period=1):
        return self.announce(*(start + step * period for step in range(int((end - start) / period) + 1)))

    def disposal(self, writer, sn, entity):
        guid = entities.guid_of(self.prefix, entity)
        qos = [wire.encode_parameter(Pid.KEY_HASH, guid), wire.encode_parameter(Pid.STATUS_INFO, 3)]
        return self.sub(Kind.DATA, 0x02, writer_id=writer, sn=sn, inline_qos=qos)

    def dispose(self, time):
        self.send(time, self.disposal(entities.SPDP_WRITER, 2, entities.PARTICIPANT))
        return self

    def description(self, entity, topic, type_name="T", reliable=True, extra=()):
        values = [
            (Pid.ENDPOINT_GUID, entities.guid_of(self.prefix, entity)),
            (Pid.TOPIC_NAME, topic),
            (Pid.TYPE_NAME, type_name),
            (Pid.RELIABILITY, {"kind": 1 + reliable, "max_blocking_time": 0}),
            *extra,
        ]
        return parameter_payload(values, self.vendor, self.order)

    def endpoint(self, time, entity, topic, to=None, **options):
        """Entity ids that end in 02 or 03 are writers. `to` acknowledges it."""
        kind = "writer" if entity & 0xFF in (2, 3) else "reader"
        writer = entities.PUBLICATIONS_WRITER if kind == "writer" else entities.SUBSCRIPTIONS_WRITER
        sn = next(self._sedp_numbers[kind])
        data = self.data(writer, sn, self.description(entity, topic, **options))
        self.send(time, data, self.heartbeat(writer, 1, sn), to=to)
        if to:
            to.send(time + 0.001, to.acknack(writer + 5, writer, sn + 1), to=self)
        return self
