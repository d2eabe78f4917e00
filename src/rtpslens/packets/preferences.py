"""The preferences and dissector settings that scripts pass to tshark."""

import re
from collections.abc import Iterable

from ..errors import InputError

REASSEMBLY = "rtps.enable_rtps_reassembly"
#: Each changes what is dissected, as in Wireshark.
_FOLLOWED = (
    *("rtps.enable_topic_info", REASSEMBLY, "ip.defragment"),
    *("ip.check_checksum", "udp.check_checksum", "tcp.check_checksum"),
)
#: We always look for RTPS first and show whole samples, so these have nothing to change.
_WITHOUT_EFFECT = re.compile(
    r"rtps\.(enable_user_data_dissection|(enable_)?max_(batch_samples_dissected|dissection_(info|array)_elements))"
    r"|(udp|tcp)\.try_heuristic_first|tcp\.(desegment_tcp_streams|calculate_timestamps)|udp\.calculate_timestamps"
)
#: These have one value here.
_FIXED = {"ipv6.defragment": True, "tcp.relative_sequence_numbers": True}
_FIXED |= {f"nameres.{name}_name": False for name in ("mac", "network", "transport")}
_OUR_PROTOCOLS = ("rtps", "udp", "tcp", "ip", "ipv6", "eth", "sll", "null", "vlan", "arp", "icmp", "igmp")


def preferences_from(given: Iterable[str]) -> dict[str, bool]:
    """Return what `-o NAME:VALUE` sets. As in Wireshark, any word but TRUE is false."""
    found = {}
    for setting in given:
        name, colon, value = (part.strip() for part in setting.partition(":"))
        is_set = value.lower() == "true"
        if not colon:
            raise InputError(f"-o {setting}: a preference is written NAME:VALUE, and -w saves frames to a file")
        if name in _FOLLOWED:
            found[name] = is_set
        elif name in _FIXED and _FIXED[name] != is_set:
            raise InputError(f"-o {name} can only be {str(_FIXED[name]).upper()} here")
        elif name not in _FIXED and not _WITHOUT_EFFECT.fullmatch(name):
            raise InputError(f"-o {name} is not supported; these are: {', '.join(_FOLLOWED)}")
    return found


def check_decode_as(rules: Iterable[str]) -> None:
    """Accept the `-d` rules that ask for RTPS on some ports: it is found on any port."""
    for rule in rules:
        if not re.fullmatch(r"(udp|tcp)\.port\s*==?\s*\d+([-:]\d+)?\s*,\s*(rtps|rtitcp)", rule.strip()):
            raise InputError(f"-d {rule} is not supported; only rules such as udp.port==7400-7500,rtps are")


def check_disabled(protocols: Iterable[str]) -> None:
    """Allow the user to turn off a protocol that is not dissected here anyway, such as `rx` on ROS 2's port 7000."""
    for name in (name for listed in protocols for name in listed.split(",")):
        if name.partition("_")[0] in _OUR_PROTOCOLS:
            raise InputError(f"{name} cannot be turned off here")
