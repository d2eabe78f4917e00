"""Which of Wireshark's fields the parts of the rare submessages, and of the built-in writers' messages, are."""

import zlib

from ...wire import NumberSet, batches
from . import data, framing, labels
from .field_types import BYTES, NUMBER, TEXT
from .items import HIDDEN, Item, moved
from .leaves import Leaf
from .registry import FIELDS, Field, nameless
from .values import PREFIX, VIRTUAL_GUID, LeafReader, entity, flags, for_the_tree, locators, octets, own, reads, table

table("""
*.extra_flags                           extra_flags                                   hex4
*.octets_to_inline_qos                  octets_to_inline_qos                          number
*.first_sample_sn *.virtual_sn          sm.seqNumber                                  number
*.first_sn *.last_sn                    sm.seqNumber                                  number
*.first_batch *.last_batch              sm.seqNumber                                  number
*.first_virtual_sn *.last_virtual_sn    sm.seqNumber                                  number
DATA_BATCH.sn DATA_SESSION.sn           sm.seqNumber                                  number
DATA_FRAG_SESSION.sn                    sm.seqNumber                                  number
DATA_FRAG_SESSION.first_fragment        data_frag.number                              number
DATA_FRAG_SESSION.fragments             data_frag.num_fragments                       number
DATA_FRAG_SESSION.fragment_size         data_frag.size                                number
DATA_FRAG_SESSION.sample_size           data_frag.sample_size                         number
DATA_BATCH.offset_to_last_sample_sn     data_batch.offset_to_last_sample_sn           number   offsetToLastSampleSN
DATA_BATCH.sample_count                 data_batch.sample_count                       number   batchSampleCount
DATA_BATCH.octets_to_encapsulation      data_batch.octets_to_sl_encap_id              number
DATA_BATCH.sample.octets_to_inline_qos  data_batch.octets_to_inline_qos               number   octetsToInlineQos
DATA_BATCH.sample.size                  data_batch.serialized_data_length             number   serializedDataLength
DATA_BATCH.sample.timestamp             data_batch.timestamp                          date     Timestamp
DATA_BATCH.sample.offset_sn             data_batch.offset_sn                          number   offsetSN
ACKNACK_BATCH.count                     acknack.count                                 number
ACKNACK_SESSION.count                   acknack.count                                 number
HEARTBEAT_BATCH.count                   heartbeat_batch.count                         number   Count
HEARTBEAT_SESSION.count                 heartbeat_batch.count                         number
HEARTBEAT_VIRTUAL.writer_count          virtual_heartbeat.num_writers                 number   numWriters
HEARTBEAT_VIRTUAL.*.guid_count          virtual_heartbeat.num_virtual_guids           number   numVirtualGUIDs
HEARTBEAT_VIRTUAL.count                 virtual_heartbeat.count                       number   Count
APP_ACK.writer_count                    app_ack.virtual_writer_count                  number   virtualWriterCount
APP_ACK.*.interval_count                app_ack.interval_count                        number   intervalCount
APP_ACK.*.octets_to_next_writer         app_ack.octets_to_next_virtual_writer         number
APP_ACK.*.flags                         app_ack.interval_flags                        number   intervalFlags
APP_ACK.*.size                          app_ack.interval_payload_length               number   intervalPayloadLength
APP_ACK.*.response                      serialized_data                               bytes    serializedData
APP_ACK.*.count                         app_ack.count                                 number
APP_ACK_CONF.writer_count               app_ack_conf.virtual_writer_count             number   virtualWriterCount
APP_ACK_CONF.*.count                    app_ack_conf.count                            number
RTI_CRC.message_length                  sm.rti_crc.message_length                     number   RTPS Message Length
RTI_CRC.checksum                        sm.rti_crc                                    hex8     CRC
UDP_WAN_BINDING_PING.port               flag.udpv4_wan_binding_rtps_port              number   RTPS port
UDP_WAN_BINDING_PING.uuid               uuid                                          bytes
UDP_WAN_BINDING_PING.address            long_address                                  bytes    Long address
INFO_REPLY_IP4.*.address                locator_udp_v4.ip                             ipv4     Address
INFO_REPLY_IP4.*.port                   locator_udp_v4.port                           hex8     Port
*.transformation_kind                   secure.data_header.transformation_kind        number   Transformation Kind
*.key_id                                secure.data_header.transformation_key         bytes    Transformation Key Id
LIVELINESS_MESSAGE.kind                 encapsulation_kind                            hex4     kind
LIVELINESS_MESSAGE.data                 data.serialize_data                           octets
GENERIC.source_guid                     pgm.message_identity.source_guid              guid     Source GUID
GENERIC.related_guid                    pgm.message_identity.source_guid              guid
GENERIC.sn GENERIC.related_sn           sm.seqNumber                                  number
GENERIC.destination_participant_guid    pgm.dst_participant_guid                      guid     Destination Participant
GENERIC.destination_endpoint_guid       pgm.dst_endpoint_guid                         guid     Destination Endpoint
GENERIC.source_endpoint_guid            pgm.src_endpoint_guid                         guid     Source Endpoint
GENERIC.message_class_id                pgm.data_holder.message_class_id              text     Message class id
GENERIC.holder.class_id                 pgm.data_holder.class_id                      text     Class Id
GENERIC.*.name                          property_name                                 text
GENERIC.*.value                         property_value                                text
GENERIC.*.bytes                         param.userData                                octets
LOCATOR_PING.source_guid                pgm.source_participant_guid                   guid     Source Participant
SERVICE.service_id                      srm.service_id                                number   Service Id
SERVICE.instance_id                     srm.instance_id                               guid     Instance Id
SERVICE.*.bytes                         srm.request_body                              bytes    Request Body
SERVICE.*.encapsulation                 encapsulation_id                              hex4
SERVICE.*.options                       encapsulation_options                         number   Encapsulation options
SERVICE.*.filter_class                  srm.topic_query.class_name                    text     Class Name
SERVICE.*.expression                    srm.topic_query.filter_expression             text     Filter Expression
SERVICE.*.argument_count                srm.topic_query.num_filter_parameters         number
SERVICE.*.arguments                     srm.topic_query.filter_parameter              text     Filter Parameter
SERVICE.*.sn                            sm.seqNumber                                  number
SERVICE.*.topic                         srm.topic_query.topic_name                    text     Topic Name
SERVICE.*.reader_guid                   srm.topic_query.original_related_reader_guid  guid     Related Reader GUID
SERVICE.*.writer_guid                   pgm.dst_endpoint_guid                         guid
""")
for _name in ("writer_group_oid", "reader_group_oid", "writer_session_id"):
    reads(
        f"SERVICE.*.{_name}",
        own(_name, NUMBER, shared=False, about="Of an instance state request, as in Wireshark 4.4"),
    )
reads("*.reader_id", entity(framing.READER))
reads("*.writer_id", entity(framing.WRITER))
reads("LIVELINESS_MESSAGE.participant", PREFIX)
reads("APP_ACK_CONF.*.virtual_guid", VIRTUAL_GUID)
locators("INFO_REPLY.unicast INFO_REPLY.multicast LOCATOR_PING.locator SERVICE.*.locators")
reads(
    "SEC_BODY.ciphertext",
    octets(
        own("secure.secure_data", BYTES, "Secure Data"), own("secure.secure_data_length", NUMBER, "Secure Data Length")
    ),
)
PROTECTED = own(
    "protected",
    TEXT,
    "Protected by DDS Security",
    shared=False,
    about="`encrypted` on a body that cannot be read, `authenticated` on the wrappers around one",
)


def _rest_as(field: Field) -> LeafReader:
    """Wireshark has one field from this leaf to the submessage's end, where the tree shows the parts."""

    def read(leaf: Leaf, body: bytes, depth: int) -> list[Item]:
        rest = Item(field, body[leaf.start :], leaf.start, len(body) - leaf.start, HIDDEN)
        return [rest, *for_the_tree(leaf, body, depth)]

    return LeafReader(read, (field,))


reads("*.session_id", _rest_as(own("secure.data_header.plugin_sec_header", BYTES, "Plugin Secure Header")))
reads("*.common_mac", _rest_as(own("secure.data_tag.plugin_sec_tag", BYTES, "Plugin Secure Tag")))


def _sequence_set(leaf: Leaf, body: bytes, depth: int) -> list[Item]:
    numbers: NumberSet = leaf.value
    at, size = leaf.start + 12, leaf.end - leaf.start - 12
    items = [
        Item(framing.SEQUENCE_NUMBER, numbers.base, leaf.start, 8, depth),
        Item(framing.BITS, numbers.bits, leaf.start + 8, 4, depth),
    ]
    if not numbers.base:
        items.append(Item(framing.ANALYSIS, framing.PREEMPTIVE, at - 1, 0, depth))
    if numbers.base or numbers.bits:
        items.append(Item(framing.ANALYSIS, framing.LOST if numbers.bits else framing.EXPECTING, at - 1, 0, depth))
    if size:
        items.append(Item(framing.BITMAP, body[at : leaf.end], at, size, depth))
    if numbers.members:
        items.append(Item(framing.MISSING, framing.runs_text(numbers.members), at, size, depth + 1))
    return items


reads(
    "ACKNACK_BATCH.state ACKNACK_SESSION.state",
    LeafReader(
        _sequence_set, (framing.SEQUENCE_NUMBER, framing.BITS, framing.ANALYSIS, framing.BITMAP, framing.MISSING)
    ),
)
reads("DATA_BATCH.sample.flags", flags(FIELDS["rtps.sm.flags"], labels.SAMPLE_FLAGS))
_SAMPLE, _KEY = FIELDS["rtps.serialized_data"], own("serialized_key", BYTES, "serializedKey")
UNCOMPRESSED_SIZE = own("param.uncompressed_serialized_length", NUMBER, "Uncompressed serialized length")
ZLIB = 1
#: A few bytes can claim to unpack to any size.
MAX_UNCOMPRESSED = 16 << 20


def inflated(compressed: bytes, size: int) -> bytes | None:
    """Return what zlib makes of the bytes, if that has the size that they claim."""
    try:
        content = zlib.decompressobj().decompress(compressed, min(size, MAX_UNCOMPRESSED) + 1)
    except zlib.error:
        return None
    return content if len(content) == size else None


def compression_items(payload: bytes, depth: int) -> tuple[list[Item], bytes | None]:
    """Return what follows the encapsulation header of a payload that Connext has compressed, and its content."""
    size, method = int.from_bytes(payload[4:8], "big"), payload[3] >> 2 & 7
    content = inflated(payload[8:], size) if method == ZLIB else None
    rest = Item(nameless("Compressed data", BYTES), payload[8:], 8, len(payload) - 8, depth)
    return [Item(UNCOMPRESSED_SIZE, size, 4, 4, depth), rest] if payload[8:] else [], content


def _session_payload(leaf: Leaf, body: bytes, depth: int) -> list[Item]:
    if len(payload := leaf.value) < 4:
        return []
    items = [
        Item(data.ENCAPSULATION, int.from_bytes(payload[:2], "big"), 0, 2, depth),
        Item(data.OPTIONS, int.from_bytes(payload[2:4], "big"), 2, 2, depth),
        Item(data.SERIALIZED, payload[4:], 4, len(payload) - 4, depth),
    ]
    return moved(items, leaf.start)


reads("DATA_SESSION.payload", LeafReader(_session_payload, (data.ENCAPSULATION, data.OPTIONS, data.SERIALIZED)))


def _batch_payload(leaf: Leaf, body: bytes, depth: int) -> list[Item]:
    """Read one encapsulation header, and then the samples in the sizes that their descriptions gave."""
    payload, at = leaf.value, 0
    if len(payload) < 4:
        return []
    items, content = [Item(data.ENCAPSULATION, int.from_bytes(payload[:2], "big"), 0, 2, depth)], payload[4:]
    method = payload[3] >> 2 & 7
    if any(payload[2:4]):
        items += [Item(data.COMPRESSION, method, 3, 1, depth), Item(data.PADDING, payload[3] & 3, 3, 1, depth)]
    else:
        items.append(Item(data.OPTIONS, 0, 2, 2, depth))
    if method:
        more, content = compression_items(payload, depth)
        items += more
    for sample in leaf.earlier.sample:
        if content is None or at + sample.size > len(content):
            break
        field = _KEY if sample.flags & batches.SAMPLE_HAS_KEY else _SAMPLE
        start, size = (len(payload) - 1, 0) if method else (4 + at, sample.size)
        if sample.size:
            items.append(Item(field, content[at : at + sample.size], start, size, depth))
        at += sample.size
    return moved(items, leaf.start)


reads(
    "DATA_BATCH.payload",
    LeafReader(
        _batch_payload,
        (data.ENCAPSULATION, data.OPTIONS, data.COMPRESSION, data.PADDING, UNCOMPRESSED_SIZE, _SAMPLE, _KEY),
    ),
)
