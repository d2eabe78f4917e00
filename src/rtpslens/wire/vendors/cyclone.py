"""Eclipse Cyclone DDS. Its matching is in `ddsi_qosmatch.c`, and its assignability in `ddsi_typewrap.c`."""

from construct import Bytes, Const, Flag, GreedyBytes, Struct

from ..primitives import Guid
from . import opensplice
from .vendor import Matching, PrefixLayout, Vendor

_ID = b"\x01\x10"

VENDOR = Vendor(
    _ID,
    "Cyclone DDS",
    prefix_layouts=(
        PrefixLayout("cyclone", Struct("vendor" / Const(_ID), "instance" / Bytes(2), "random" / Bytes(8)), 4),
        PrefixLayout("cyclone-0.8", Struct("instance" / Bytes(2), "vendor" / Const(_ID[::-1]), "random" / Bytes(8)), 4),
    ),
    instance_for_each_domain=True,
    parameters={
        **opensplice.VENDOR.parameters,
        0x8019: ("RECEIVE_BUFFER_SIZE", lambda t: t.u32),
        0x801A: ("OLD_TYPE_INFORMATION", lambda t: GreedyBytes),
        0x801B: ("TOPIC_GUID", lambda t: Guid),
        0x801C: ("REQUESTS_KEY_HASH", lambda t: Flag),
        0x801D: ("REDUNDANT_NETWORKING", lambda t: Flag),
    },
    submessages=opensplice.VENDOR.submessages,
    matching=Matching(
        wildcards="*?",
        compares_keys=False,
        compares_ids_of_names=False,
        tests_highest_key_values=False,
        refuses_flawed_types=lambda version: version >= (11,),  # unless Compatibility/AllowInvalidTryConstruct is set
        drops_broken_type_information=True,
    ),
    sends_group_order=False,
    needs_serialized_keys=True,
    encoding_known=lambda version: version >= (0, 10),
    service_headers=((16, 16),),
    ports=opensplice.VENDOR.ports,
)
