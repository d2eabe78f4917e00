"""The port settings in Fast DDS's XML profiles."""

from ..errors import InputError
from ..wire.ports import PortKind
from .profiles import Profile, mapping_in, refuse_unknown_settings
from .xml_tree import Element

CONSTANTS = {
    "portbase": "base",
    "domainidgain": "domain_gain",
    "participantidgain": "participant_gain",
    **{f"offsetd{n}": f"d{n}" for n in range(4)},
}
DEFAULT_PEER_RANGE = 4
_PARTICIPANT_LISTS: dict[str, PortKind] = {
    "metatrafficmulticastlocatorlist": "discovery_multicast",
    "defaultmulticastlocatorlist": "user_multicast",
    "metatrafficunicastlocatorlist": "discovery_unicast",
    "defaultunicastlocatorlist": "user_unicast",
}
_ENDPOINT_LISTS: dict[str, PortKind] = {"multicastlocatorlist": "user_multicast", "unicastlocatorlist": "user_unicast"}


def fast_dds_profiles(top: Element, domain: int | None, name: str | None) -> list[Profile]:
    """Read the participant profile of this name; or else those of this domain, the default one, or all."""
    participants = list(top.all("participant"))
    if name is not None:
        names = [participant.attributes.get("profile_name", "") for participant in participants]
        if name not in names:
            raise InputError(f"{top.path} has no participant profile {name!r}; it has {', '.join(names) or 'none'}")
        participants = [participants[names.index(name)]]
    participants = [p for p in participants if domain is not None and _domain(p) == domain] or participants
    defaults = [p for p in participants if p.attributes.get("is_default_profile", "").lower() in ("true", "1")]
    transports = {
        label.text.strip(): transport
        for transport in top.all("transport_descriptor")
        for label in transport.all("transport_id")
    }
    endpoint_ports = _listed(top, _ENDPOINT_LISTS)
    profiles = []
    for participant in defaults[-1:] or participants or [top]:
        profile = _profile(participant, _domain(participant) if domain is None else domain)
        _read_transports(profile, participant, transports)
        for kind, ports in endpoint_ports.items():
            profile.listed[kind] = profile.listed.get(kind, [0]) + ports
        if defaults and len(participants) > 1:
            profile.notes.append("These are the default participant profile's ports. --profile chooses another.")
        profiles.append(profile)
    return profiles


def _domain(participant: Element) -> int | None:
    return next((child.number() for child in participant.children if child.name == "domainid"), None)


def _profile(participant: Element, domain: int | None) -> Profile:
    refuse_unknown_settings(participant.all("port"), [*CONSTANTS, "offsetd4"])
    mapping = mapping_in(participant.all(*CONSTANTS), CONSTANTS)
    profile = Profile(mapping, domain, listed=_listed(participant, _PARTICIPANT_LISTS))
    if (fixed := participant.last("participantid")) and fixed.value != "-1":
        profile.indices = range(fixed.number("-1"), fixed.number() + 1)
        profile.notes.append("If the ports of this participantID are busy, Fast DDS moves up to the next free index.")
    return profile


def _listed(parent: Element, lists: dict[str, PortKind]) -> dict[PortKind, list[int]]:
    """Read the ports of locator lists. A Discovery Server's list says where to send, and not where to listen."""
    listed: dict[PortKind, list[int]] = {}
    for locators in parent.all(*lists, outside="discoveryserverslist"):
        for locator in locators.all("udpv4", "udpv6"):
            port = locator.last("port")
            listed.setdefault(lists[locators.name], []).append(port.number() if port else 0)
    return listed


def _read_transports(profile: Profile, participant: Element, transports: dict[str, Element]) -> None:
    names = dict.fromkeys(label.text.strip() for label in participant.all("transport_id"))
    used = [transports[name] for name in names if name in transports]
    profile.notes += [
        f"The file does not define transport {name!r}, so its settings are not known."
        for name in names
        if name not in transports
    ]
    kinds = [kind.value if (kind := transport.last("type")) else "" for transport in used]
    builtin = chosen.value if (chosen := participant.last("builtintransports")) else "default"
    has_builtin = not any(flag.value in ("false", "0") for flag in participant.all("usebuiltintransports"))
    ranges = [
        given.number() if (given := transport.last("maxinitialpeersrange")) else DEFAULT_PEER_RANGE
        for transport, kind in zip(used, kinds, strict=True)
        if kind.startswith("udp")
    ]
    if has_builtin:
        ranges.append(DEFAULT_PEER_RANGE)
    profile.peer_range = max(ranges, default=None)
    profile.ipv6 = any(kind.endswith("v6") for kind in (*kinds, builtin))
    listening = [ports for transport in used for ports in transport.all("listening_ports")]
    profile.tcp = [port.number() for ports in listening for port in ports.all("port") if port.number()]
    if has_builtin and builtin.startswith(("large_data", "p2p")):
        profile.obstacle = (
            f"with builtinTransports {builtin.upper()} the kernel picks a TCP port: "
            "use a TCP transport_descriptor with listening_ports in its place"
        )
    elif any(not port.number() for ports in listening for port in ports.all("port")):
        profile.obstacle = "with a listening port of 0 the kernel picks the TCP port: give listening_ports a number"
    if used and len(used) == len(names) and profile.peer_range is None:  # it has no UDP transport
        profile.listed = {kind: [] for kind in _PARTICIPANT_LISTS.values()}
        profile.indices, profile.has_reader_ports = range(0), False
