"""Which of Wireshark's fields each parameter's value is. The paths follow the schemas in `wire`."""

from . import framing
from .field_types import BYTES, IPV4, NUMBER, TEXT, hexadecimal
from .items import Item
from .leaves import Leaf
from .registry import FIELDS, Field
from .values import (
    CONNEXT,
    GUID_ENTITY,
    VIRTUAL_GUID,
    LeafReader,
    entity,
    for_the_tree,
    hidden,
    joined,
    locators,
    own,
    plain,
    reads,
    table,
)

table("""
TOPIC_NAME                                   param.topicName                              text
TYPE_NAME                                    param.typeName                               text
ENTITY_NAME                                  param.entityName                             text
VENDOR_ID                                    vendorId                                     hex4
PARTICIPANT_GUID                             param.participant_guid                       guid     Participant GUID
ENDPOINT_GUID                                param.endpoint_guid                          guid     Endpoint GUID
GROUP_GUID                                   param.group_guid                             guid     Group GUID
KEY_HASH                                     guid                                         bytes
STATUS_INFO                                  param.status_info                            hex8     Flags
BUILTIN_ENDPOINT_SET                         param.builtin_endpoint_set                   hex8     Flags
PARTICIPANT_BUILTIN_ENDPOINTS                participant_builtin_endpoints                hex8     BuiltIn Endpoint
PARTICIPANT_MANUAL_LIVELINESS_COUNT          participant_manual_liveliness_count          hex8     Count
RELIABILITY.kind                             reliability_kind                             hex8     Kind
DURABILITY                                   durability                                   hex8     Durability
DURABILITY_SERVICE.history_kind              durability_service.history_kind              hex8     History Kind
DURABILITY_SERVICE.history_depth             durability_service.history_depth             number   History Depth
DURABILITY_SERVICE.max_samples               durability_service.max_samples               number   Max Samples
DURABILITY_SERVICE.max_instances             durability_service.max_instances             number   Max Instances
DURABILITY_SERVICE.max_samples_per_instance  durability_service.max_samples_per_instance  number
RESOURCE_LIMITS.max_samples                  resource_limit.max_samples                   number   Max Samples
RESOURCE_LIMITS.max_instances                resource_limit.max_instances                 number   Max Instances
RESOURCE_LIMITS.max_samples_per_instance     resource_limit.max_samples_per_instance      number
LIVELINESS.kind                              liveliness.kind                              hex8     Kind
OWNERSHIP                                    ownership                                    hex8     Kind
OWNERSHIP_STRENGTH                           param.strength                               number
DESTINATION_ORDER                            destination_order                            hex8     Kind
HISTORY.kind                                 history.kind                                 hex8     Kind
HISTORY.depth                                history_depth                                number   Depth
PRESENTATION.access_scope                    presentation.access_scope                    hex8     Access Scope
PRESENTATION.coherent_access                 presentation.coherent_access                 boolean  Coherent Access
PRESENTATION.ordered_access                  presentation.ordered_access                  boolean  Ordered Access
PARTITION.count                              param.partition_num                          number   Number of names
PARTITION                                    param.partition                              text     name
TRANSPORT_PRIORITY                           param.transport_priority                     number   Value
TYPE_MAX_SIZE_SERIALIZED                     param.type_max_size_serialized               number   Value
DATA_REPRESENTATION                          param.data_representation                    number   Kind
EXPECTS_INLINE_QOS                           expects_inline_qos                           boolean  Inline QoS
EXPECTS_ACK                                  expects_ack                                  boolean  expectsAck
SEND_QUEUE_SIZE RECV_QUEUE_SIZE              queue_size                                   hex8     queueSize
USER_DATA                                    param.userData                               octets
GROUP_DATA                                   param.groupData                              octets
TOPIC_DATA                                   param.topicData                              octets
PROPERTY_LIST.0                              property_name                                text     Property Name
PROPERTY_LIST.1                              property_value                               text     Value
CONTENT_FILTER_PROPERTY.filtered_topic       param.contentFilterTopicName                 text
CONTENT_FILTER_PROPERTY.related_topic        param.relatedTopicName                       text
CONTENT_FILTER_PROPERTY.filter_class         param.filterClassName                        text
CONTENT_FILTER_PROPERTY.expression           param.filter_expression                      text     filterExpression
CONTENT_FILTER_PROPERTY.arguments.count      param.expression_parameters_num              number
CONTENT_FILTER_PROPERTY.arguments            param.expression_parameters                  text     expressionParameters
CONTENT_FILTER_INFO.results                  filter_bitmap                                hex8     Filter Bitmap
CONTENT_FILTER_INFO.signatures               filter_signature                             bytes    filterSignature
GROUP_COHERENT_SET                           param.group_coherent_set                     number
END_GROUP_COHERENT_SET                       param.end_group_coherent_set                 number
COHERENT_SAMPLE_COUNT                        param.mig_end_coherent_set_sample_count      number
COHERENT_SET END_COHERENT_SET                sm.seqNumber                                 number
END_COHERENT_SET                             coherent_set.end                             number   End of coherent set
ORIGINAL_WRITER_INFO.sn                      sm.seqNumber                                 number
""")
table(
    """
ROLE_NAME                                    param.roleName                               text
DOMAIN_TAG                                   domain_tag                                   text
DATA_TAGS.0                                  param.data_tag.name                          text     Name
DATA_TAGS.1                                  param.data_tag.value                         text     Value
DATA_REPRESENTATION.kinds                    param.data_representation                    number
DATA_REPRESENTATION.compression              param.compression_id_mask                    hex8     Compression Id Mask
PLUGIN_PROMISCUITY                           param.plugin_promiscuity_kind                hex8     promiscuityKind
SERVICE_KIND                                 param.service_kind                           hex8     serviceKind
ACK_KIND                                     param.acknowledgment_kind                    hex8     Acknowledgment Kind
PEER_HOST_EPOCH                              param.peer_host_epoch                        number   Peer Host Epoch
PROPERTY_CHANGE_EPOCH                        param.endpoint_property_change_epoch         number
VENDOR_BUILTIN_ENDPOINT_SET                  param.vendor_builtin_endpoint_set            hex8     Flags
BUILTIN_ENDPOINT_QOS                         param.builtin_endpoint_qos                   hex8     Built-in Endpoint QoS
DISABLE_POSITIVE_ACKS                        disable_positive_ack                         boolean  disablePositiveAcks
EXPECTS_VIRTUAL_HEARTBEAT                    expects_virtual_heartbeat                    boolean  expectsVirtualHB
DIRECT_COMMUNICATION                         direct_communication                         boolean
TRANSPORT_INFO_LIST.class_id                 transportInfo.classID                        number
TRANSPORT_INFO_LIST.message_size_max         transportInfo.messageSizeMax                 number
TYPE_CONSISTENCY.kind                        param.type_consistency_kind                  hex4     Kind
TYPE_CONSISTENCY.ignore_sequence_bounds      param.ignore_sequence_bounds                 boolean
TYPE_CONSISTENCY.ignore_string_bounds        param.ignore_string_bounds                   boolean
TYPE_CONSISTENCY.ignore_member_names         param.ignore_member_names                    boolean
TYPE_CONSISTENCY.prevent_type_widening       param.prevent_type_widening                  boolean
TYPE_CONSISTENCY.force_type_validation       param.force_type_validation                  boolean
TYPE_CONSISTENCY.ignore_enum_literal_names   param.ignore_enum_literal_names              boolean
TOPIC_QUERY_PUBLICATION.enable               param.topic_query_publication_enable         boolean  Enable
TOPIC_QUERY_PUBLICATION.sessions             param.topic_query_publication_sessions       number   Number of sessions
TOPIC_QUERY_GUID SOURCE_GUID                 param.endpoint_guid                          guid
RELATED_READER_GUID RELATED_SOURCE_GUID      param.endpoint_guid                          guid
RELATED_SAMPLE_IDENTITY.sn                   sm.seqNumber                                 number
UNICAST_LOCATOR_EX.encapsulations            encapsulation_id                             hex4     encapsulation id
LOCATOR_FILTER_LIST.count                    param.locator_filter_list.num_channels       number   numberOfChannels
LOCATOR_FILTER_LIST.filter_name              param.locator_filter_list.filter_name        text     filterName
LOCATOR_FILTER_LIST.*.expression             param.locator_filter_list.filter_exp         text     filterExpression
LOCATOR_FILTER_LIST.*.kind                   locator.kind                                 hex8
LOCATOR_FILTER_LIST.*.port                   locator.port                                 number
SAMPLE_SIGNATURE.epoch                       sample_signature.epoch                       number   Epoch
SAMPLE_SIGNATURE.nonce                       sample_signature.nonce                       number   Nonce
SAMPLE_SIGNATURE.length                      sample_signature.signature_length            number   Signature Length
SAMPLE_SIGNATURE.signature                   sample_signature.signature                   bytes    Signature
ENDPOINT_SECURITY_INFO.mask                  param.endpoint_security_attributes           hex8     Flags
ENDPOINT_SECURITY_INFO.plugin_mask           param.plugin_endpoint_security_attributes    hex8     Plugin flags
PARTICIPANT_SECURITY_INFO.mask               param.participant_security_attributes        hex8     Flags
PARTICIPANT_SECURITY_INFO.plugin_mask        param.plugin_participant_security_attributes  hex8    Plugin flags
""",
    CONNEXT,
)
locators("UNICAST_LOCATOR MULTICAST_LOCATOR DEFAULT_UNICAST_LOCATOR DEFAULT_MULTICAST_LOCATOR")
locators("METATRAFFIC_UNICAST_LOCATOR METATRAFFIC_MULTICAST_LOCATOR UNICAST_LOCATOR_EX.locator")
reads("GROUP_ENTITY_ID PARTICIPANT_ENTITY_ID", entity(GUID_ENTITY))
reads(f"DIRECTED_WRITE ORIGINAL_WRITER_INFO.guid VIRTUAL_GUID {CONNEXT}RELATED_SAMPLE_IDENTITY.guid", VIRTUAL_GUID)

# Wireshark has no names for these, or reads them from Connext alone.
_DOMAIN = plain(own("param.domain_id", NUMBER, "Domain id", shared=False))
reads("DOMAIN_ID", _DOMAIN)
reads(f"{CONNEXT}DOMAIN_ID RTI_DOMAIN_ID", joined(_DOMAIN, hidden(plain(FIELDS["rtps.domain_id"]))))
for _path, _field in (
    ("DOMAIN_TAG", own("param.domain_tag", TEXT, "Domain tag", shared=False)),
    ("MACHINE_ID", own("param.machine_id", TEXT, "Machine id", shared=False, about="From Fast DDS 3.2")),
    ("RELATED_SAMPLE_IDENTITY.guid", own("param.related_guid", BYTES, "Related writer", shared=False)),
    ("RELATED_SAMPLE_IDENTITY.sn", own("param.related_sn", NUMBER, "Related sequence number", shared=False)),
):
    reads(_path, _field)
    reads(CONNEXT + _path, hidden(plain(_field)))
COHERENT_SET = own("param.coherent_set", NUMBER, "Coherent set", shared=False, about="The number of its first sample")
reads("COHERENT_SET", hidden(plain(COHERENT_SET)))

_SECONDS, _FRACTION = own("param.ntpTime.sec", NUMBER, "seconds"), own("param.ntpTime.fraction", NUMBER)


def _duration(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    seconds, fraction = leaf.schema.subcon.parse(data[leaf.start : leaf.end])
    parts = [Item(_SECONDS, seconds, leaf.start, 4, depth + 1), Item(_FRACTION, fraction, leaf.start + 4, 4, depth + 1)]
    return [*for_the_tree(leaf, data, depth), *parts]


reads(
    "PARTICIPANT_LEASE_DURATION TIME_BASED_FILTER DEADLINE LATENCY_BUDGET LIFESPAN PERSISTENCE"
    " LIVELINESS.lease_duration DURABILITY_SERVICE.cleanup_delay REACHABILITY_LEASE_DURATION",
    LeafReader(_duration, (_SECONDS, _FRACTION)),
)


def _bytes_of(*fields: Field, deeper: int = 1) -> LeafReader:
    """Give each byte of a version a field."""

    def read(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
        numbers = enumerate(zip(fields, leaf.value, strict=True), leaf.start)
        return [Item(field, value, at, 1, depth + deeper) for at, (field, value) in numbers]

    return LeafReader(read, fields)


reads("PROTOCOL_VERSION", joined(plain(framing.VERSION), _bytes_of(framing.MAJOR, framing.MINOR)))
_PRODUCT = _bytes_of(
    *(own(f"param.product_version.{name}", NUMBER, name.title()) for name in ("major", "minor", "release", "revision"))
)
_LETTER = own("param.product_version.release_string", TEXT, "Release")


def _product_version(leaf: Leaf, data: bytes, depth: int) -> list[Item]:
    """Before version 5, the release is a letter, as in 4.5d."""
    major, minor, release, revision = _PRODUCT.read(leaf, data, depth)
    if major.value < 5:
        release = release._replace(field=_LETTER, value=chr(release.value).strip("\0"))
    return [*for_the_tree(leaf, data, depth), major, minor, release, revision]


reads(f"{CONNEXT}PRODUCT_VERSION", LeafReader(_product_version, (*_PRODUCT.fields, _LETTER)))
reads(f"{CONNEXT}LOCATOR_FILTER_LIST.*.ipv4", own("locator.ipv4", IPV4))
ENCAPSULATION_ID = own("encapsulation_id", hexadecimal(4))
