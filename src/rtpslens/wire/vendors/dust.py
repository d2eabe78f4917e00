"""S2E Dust DDS. Its matching is in `discovery_methods.rs`."""

from construct import Bytes, Int32ub, Int32ul, Struct

from .vendor import Matching, PrefixLayout, Vendor

VENDOR = Vendor(
    b"\x01\x14",
    "Dust DDS",
    prefix_layouts=(
        PrefixLayout("dust", Struct("address" / Bytes(4), "pid" / Int32ul, "counter" / Int32ul), 8),
        PrefixLayout("dust-big-endian", Struct("address" / Bytes(4), "pid" / Int32ub, "counter" / Int32ub), 8),
    ),
    nanosecond_durations=True,
    announcement_period=5,
    announces_no_endpoints=False,
    matching=Matching(
        patterns_match_patterns=True,
        patterns_match_default=lambda version: False,
        forces_type_validation=False,
        drops_unknown_parameters=False,
        misreads_infinite=True,  # seen in 0.16, the first version to announce type information
        reverses_liveliness_lease=True,
        equal_policies=frozenset({"coherent_access", "ordered_access"}),
    ),
)
