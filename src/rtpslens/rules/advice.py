"""The setting to change, in the terms of the vendor and the version that the capture shows."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct as Record

from ..model import Participant
from ..model.breaks.strangers import uses_multicast
from ..model.coverage.links import sources_of
from ..wire import ros, vendors
from ..wire.vendors import CONNEXT, CYCLONE, FAST_DDS, OPENDDS, OPENSPLICE

Subject = Literal[
    "peers",
    "peer range",
    "fixed ports",
    "interface",
    "external address",
    "message size",
    "receive limit",
    "receive buffer",
    "flow control",
    "push",
    "multicast",
    "lease",
]


class _Setting(Record, frozen=True):
    """A setting that a vendor has in the versions from `since` and before `until`."""

    vendor_id: bytes
    text: str
    since: tuple[int, ...] = ()
    until: tuple[int, ...] = (1000,)


# No Fast DDS before 3.0 announces its version, so the advice for those says which releases have the setting.
_SETTINGS: dict[Subject, tuple[_Setting, ...]] = {
    "peers": (
        _Setting(FAST_DDS, "<initialPeersList>"),
        _Setting(CYCLONE, "Discovery/Peers, with Discovery/ParticipantIndex auto"),
        _Setting(CONNEXT, "NDDS_DISCOVERY_PEERS"),
        _Setting(OPENDDS, "SpdpSendAddrs"),
        _Setting(OPENSPLICE, "Discovery/Peers"),
    ),
    "peer range": (
        _Setting(FAST_DDS, "<maxInitialPeersRange> of the UDP transport"),
        _Setting(CYCLONE, "Discovery/MaxAutoParticipantIndex"),
        _Setting(OPENSPLICE, "Discovery/MaxAutoParticipantIndex"),
    ),
    "fixed ports": (
        _Setting(CYCLONE, "Discovery/ParticipantIndex auto"),
        _Setting(OPENDDS, "from 3.29 SedpPortMode and PortMode probe", since=(3, 15)),
        _Setting(OPENDDS, "before 3.14, PG 0 with one participant on each host, or else update", until=(3, 15)),
        _Setting(OPENSPLICE, "Discovery/ParticipantIndex auto, with Compatibility/ManySocketsMode false"),
    ),
    "interface": (
        _Setting(FAST_DDS, "<interfaceWhiteList> of the UDP transport"),
        _Setting(CYCLONE, "General/NetworkInterfaceAddress", until=(0, 9)),
        _Setting(CYCLONE, "General/Interfaces", since=(0, 9)),
        _Setting(CONNEXT, "allow_interfaces_list"),
        _Setting(OPENDDS, "MulticastInterface and local_address"),
        _Setting(OPENSPLICE, "General/NetworkInterfaceAddress"),
    ),
    "external address": (
        _Setting(
            FAST_DDS, "both <metatraffic_external_unicast_locators> and <default_external_unicast_locators>", (3,)
        ),
        _Setting(
            FAST_DDS,
            "from 2.8, both <metatraffic_external_unicast_locators> and <default_external_unicast_locators>",
            since=(2, 7),
            until=(3,),
        ),
        _Setting(CYCLONE, "General/ExternalNetworkAddress"),
        _Setting(CONNEXT, "public_address"),
        _Setting(OPENDDS, "from 3.17 SedpAdvertisedLocalAddress and advertised_address", since=(3, 15)),
        _Setting(OPENSPLICE, "General/ExternalNetworkAddress"),
    ),
    # Fast DDS's <maxMessageSize> would also cut the messages that the node receives.
    "message size": (
        _Setting(FAST_DDS, "the participant property fastdds.max_message_size", since=(3,)),
        _Setting(FAST_DDS, "the participant property fastdds.max_message_size, from 2.6.9 and 2.14.2", until=(3,)),
        _Setting(CYCLONE, "General/MaxMessageSize and MaxRexmitMessageSize, with FragmentSize 120 bytes below them"),
        _Setting(CONNEXT, "message_size_max, the same on every participant"),
        _Setting(OPENDDS, "max_message_size and SedpMaxMessageSize", since=(3, 15)),
        _Setting(OPENSPLICE, "General/MaxMessageSize, with FragmentSize 120 bytes below it"),
    ),
    "receive limit": (
        _Setting(FAST_DDS, "<maxMessageSize> of its UDP transport"),
        _Setting(CONNEXT, "message_size_max"),
    ),
    "receive buffer": (
        _Setting(FAST_DDS, "<listenSocketBufferSize>, or <receiveBufferSize> of a UDP transport of your own"),
        _Setting(CYCLONE, "Internal/MinimumSocketReceiveBufferSize", until=(0, 9)),
        _Setting(CYCLONE, "min of Internal/SocketReceiveBufferSize", since=(0, 9)),
        _Setting(CONNEXT, "recv_socket_buffer_size"),
        _Setting(OPENDDS, "rcv_buffer_size, from 3.11"),
        _Setting(OPENSPLICE, "Internal/MinimumSocketReceiveBufferSize"),
    ),
    "push": (
        _Setting(FAST_DDS, "the writer's property `fastdds.push_mode`"),
        _Setting(CONNEXT, "`push_on_write` in the writer's protocol QoS"),
    ),
    "flow control": (
        _Setting(FAST_DDS, "a flow controller, with asynchronous publishing"),
        _Setting(CYCLONE, "Internal/Watermarks/WhcHigh"),
        _Setting(CONNEXT, "a FlowController, with asynchronous publishing"),
        _Setting(OPENSPLICE, "Internal/Watermarks/WhcHigh"),
    ),
    "multicast": (
        _Setting(FAST_DDS, "remove the readers' <multicastLocatorList>"),
        _Setting(CYCLONE, "General/AllowMulticast spdp"),
        _Setting(CONNEXT, "remove the readers' multicast QoS"),
        _Setting(OPENDDS, "use_multicast 0"),
        _Setting(OPENSPLICE, "General/AllowMulticast spdp"),
    ),
    "lease": (
        _Setting(FAST_DDS, "<leaseDuration> of <discovery_config>"),
        _Setting(CYCLONE, "Internal/LeaseDuration", until=(0, 9)),
        _Setting(CYCLONE, "Discovery/LeaseDuration", since=(0, 9)),
        _Setting(CONNEXT, "participant_liveliness_lease_duration"),
        _Setting(OPENDDS, "LeaseDuration", since=(3, 15)),
        _Setting(OPENDDS, "LeaseDuration in 3.14, and before that ResendPeriod, a tenth of the lease", until=(3, 15)),
        _Setting(OPENSPLICE, "Domain/Lease/ExpiryTime"),
    ),
}


def _is_before_iron(participant: Participant) -> bool:
    """Whether a ROS 2 participant is of Humble or older. From Iron on, its endpoints announce a type hash."""
    announced = [endpoint.data for endpoint in participant.endpoints.values() if endpoint.data]
    hashed = any("typehash" in ros.user_data_fields(data.user_data) for data in announced)
    return participant.is_ros and bool(announced) and not hashed


def _version(participant: Participant) -> tuple[int, ...]:
    """The version that a participant announces. If it announces none, the latest version that would not."""
    announced = participant.data.version if participant.data else None
    if numbers := tuple(int(part) for part in (announced or "").split(".")[:2] if part.isdecimal()):
        return numbers
    if participant.vendor_id == FAST_DDS and participant.data:
        return (2, 6) if _is_before_iron(participant) else (2, 14)
    bound = participant.data and vendors.of(participant.vendor_id).version_by_flags(participant.data.flags)
    return bound or (999,)


def _one_of_each_stack(participants: Iterable[Participant]) -> list[Participant]:
    return list({(participant.stack, participant.is_ros): participant for participant in participants}.values())


def setting(subject: Subject, participants: Iterable[Participant]) -> str:
    """Return ` (Fast DDS: ...; Cyclone DDS: ...)` for the vendors at hand, or nothing if none has such a setting."""
    known: dict[str, None] = {}
    for participant in _one_of_each_stack(participants):
        if subject == "peers" and participant.is_ros and not _is_before_iron(participant):
            known["ROS 2 from Iron on: ROS_STATIC_PEERS"] = None
        for candidate in _SETTINGS[subject]:
            if (
                candidate.vendor_id == participant.vendor_id
                and candidate.since <= _version(participant) < candidate.until
            ):
                known[f"{vendors.name(participant.vendor_id)}: {candidate.text}"] = None
    return f" ({'; '.join(known)})" if known else ""


def multicast_or_peers(participants: Iterable[Participant]) -> str:
    """Return the clause that tells how Cyclone DDS participants without multicast can find other hosts."""
    turn_on = "turn multicast on (General/AllowMulticast, and `ip link set DEV multicast on`) and restart it"
    return f"{turn_on}, or list the peers on both hosts{setting('peers', participants)}"


def larger_receive_buffer(receivers: Iterable[Participant]) -> str:
    """Return the clause that tells how to enlarge a socket buffer. A library that asks for no size gets the default."""
    ask = setting("receive buffer", receivers)
    return f"raise net.core.rmem_max on the receiver, and with it net.core.rmem_default or the receive buffer{ask}"


def _in_localhost_mode(participant: Participant) -> bool:
    """Whether ROS 2 keeps a participant's discovery to its own host, and to the static peers if it has any."""
    is_confined = not uses_multicast(participant) or not sources_of(participant)
    return participant.is_ros and participant.heard_directly and not participant.uses_server and is_confined


def without_shared_memory(participants: Iterable[Participant]) -> str:
    """Return the clause that tells how to make these Fast DDS participants send their data over UDP."""
    participants = list(participants)
    steps = []
    if any(participant.offers_shared_memory for participant in participants):
        if any(map(_in_localhost_mode, participants)):
            steps.append(
                "turn ROS 2's localhost mode off, since it adds shared memory of its own (a network namespace isolates"
                " the nodes as well)"
            )
        steps.append("run with FASTDDS_BUILTIN_TRANSPORTS=UDPv4")
        if any(_version(participant) < (3,) for participant in _one_of_each_stack(participants)):
            steps[-1] += " (before 2.6.7 and 2.12.2, or with transports of your own: a profile with only a UDP one)"
    endpoints = (endpoint for participant in participants for endpoint in participant.endpoints.values())
    if any(endpoint.data and endpoint.data.data_sharing for endpoint in endpoints):
        steps.append("set the <data_sharing> kind of the writers and readers to OFF")
    return ", and ".join(steps) or "use only a UDP transport"


def firewall_command(participants: Iterable[Participant]) -> str:
    """Return the command that prints firewall rules for these participants' domains."""
    domains = sorted({participant.domain for participant in participants if participant.domain is not None})
    chosen = f"--domain {domains[0]}" if len(domains) == 1 else "--capture FILE"
    return f"`rtpslens ports {chosen} --firewall nftables`"
