"""The setting to change, in each vendor's own terms."""

from collections.abc import Iterable

from ..model import Participant
from ..wire.vendors import CONNEXT, CYCLONE, FAST_DDS, NAMES, OPENDDS

_SETTINGS: dict[str, dict[bytes, str]] = {
    "peers": {
        FAST_DDS: "<initialPeersList>, or ROS_STATIC_PEERS",
        CYCLONE: "Discovery/Peers",
        CONNEXT: "NDDS_DISCOVERY_PEERS",
        OPENDDS: "SpdpSendAddrs",
    },
    "peer range": {
        FAST_DDS: "<maxInitialPeersRange> of the UDP transport",
        CYCLONE: "Discovery/MaxAutoParticipantIndex",
    },
    "interface": {
        FAST_DDS: "<interfaceWhiteList>, or <default_external_unicast_locators> behind NAT",
        CYCLONE: "General/Interfaces, or General/ExternalNetworkAddress behind NAT",
        CONNEXT: "allow_interfaces_list, or public_address behind NAT",
    },
    "message size": {
        FAST_DDS: "<maxMessageSize> of the UDP transport",
        CYCLONE: "General/MaxMessageSize",
        CONNEXT: "message_size_max",
    },
    "receive buffer": {
        FAST_DDS: "<receiveBufferSize> of the UDP transport",
        CYCLONE: "Internal/SocketReceiveBufferSize",
        CONNEXT: "recv_socket_buffer_size",
    },
    "flow control": {
        FAST_DDS: "a flow controller",
        CYCLONE: "Internal/Watermarks/WhcHigh",
        CONNEXT: "a FlowController",
    },
    "multicast": {
        FAST_DDS: "remove the readers' <multicastLocatorList>",
        CYCLONE: "General/AllowMulticast = spdp",
        CONNEXT: "remove the readers' multicast QoS",
    },
}


def setting(what: str, participants: Iterable[Participant]) -> str:
    """` (Fast DDS: ...; Cyclone DDS: ...)` for the vendors at hand, or nothing."""
    used = {participant.vendor_id for participant in participants}
    known = [f"{NAMES[vendor]}: {name}" for vendor, name in _SETTINGS[what].items() if vendor in used]
    return f" ({'; '.join(known)})" if known else ""
