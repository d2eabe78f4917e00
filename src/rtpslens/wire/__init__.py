"""The RTPS wire format as Construct schemas. Bytes go in and typed records come out."""

from .discovery import (
    EndpointData,
    Parameters,
    ParticipantData,
    Qos,
    endpoint_guid,
    parse_endpoint,
    parse_participant,
    payload_parameters,
    serialized_key,
)
from .parameters import (
    Encapsulation,
    Parameter,
    ParameterList,
    Pid,
    decode_parameter,
    encode_parameter,
    parameter_schema,
)
from .ports import PortMapping
from .prefixes import Prefix, decode_prefix
from .primitives import Locator, NumberSet
from .submessages import (
    Header,
    Kind,
    Message,
    Submessage,
    build_message,
    parse_message,
    submessage_body,
    submessage_header,
)

__all__ = [
    "Encapsulation",
    "EndpointData",
    "Header",
    "Kind",
    "Locator",
    "Message",
    "NumberSet",
    "Parameter",
    "ParameterList",
    "Parameters",
    "ParticipantData",
    "Pid",
    "PortMapping",
    "Prefix",
    "Qos",
    "Submessage",
    "build_message",
    "decode_parameter",
    "decode_prefix",
    "encode_parameter",
    "endpoint_guid",
    "parameter_schema",
    "parse_endpoint",
    "parse_message",
    "parse_participant",
    "payload_parameters",
    "serialized_key",
    "submessage_body",
    "submessage_header",
]
