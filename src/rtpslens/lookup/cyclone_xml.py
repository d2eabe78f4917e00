"""The port settings of Cyclone DDS, and of OpenSplice's DDSI2 service, from which Cyclone took their names."""

from collections.abc import Sequence

from ..errors import InputError
from .profiles import Profile, mapping_in, refuse_unknown_settings
from .xml_tree import Element

CONSTANTS = {
    "base": "base",
    "domaingain": "domain_gain",
    "participantgain": "participant_gain",
    "multicastmetaoffset": "d0",
    "unicastmetaoffset": "d1",
    "multicastdataoffset": "d2",
    "unicastdataoffset": "d3",
}
SERVICES = ("ddsi2service", "ddsi2eservice")
MOST_DOMAINS = 64
_SOCKET_MODES = ("single", "false", "many", "true", "none")
_SET_INDEX = "set Discovery/ParticipantIndex to auto or a number"


def cyclone_profiles(top: Element, domain: int | None) -> list[Profile]:
    """Read a profile for each domain that the file names. A section for the domain `any` applies to all of them."""
    sections = [(_domain_id(section), section) for section in _cyclone_sections(top)]
    named = list(dict.fromkeys(number for number, _ in sections if number is not None))
    if domain is None and len(named) > MOST_DOMAINS:
        raise InputError(f"{top.path} configures more than {MOST_DOMAINS} domains, too many to take together")
    if domain is not None and named and not any(number in (None, domain) for number, _ in sections):
        raise InputError(f"{top.path} configures domain {', '.join(map(str, named))}, not {domain}")
    profiles = []
    wanted_domains: Sequence[int | None] = named if named and domain is None else [domain]
    for wanted in wanted_domains:
        merged = Element("", {}, top.path, 0)
        merged.children = [section for number, section in sections if number in (None, wanted)]
        profiles.append(_profile(merged, _overridden(merged.last("externaldomainid"), wanted), "cyclone"))
    return profiles


def _cyclone_sections(top: Element) -> list[Element]:
    """Return the Domain elements. Old files, and fragments, have their settings outside any Domain."""
    return [part for child in top.children for part in (child.children if child.name == "cyclonedds" else [child])]


def _domain_id(section: Element) -> int | None:
    given = section.attribute("id") or next((child for child in section.children if child.name == "id"), None)
    return given.number("any") if section.name == "domain" and given and given.value != "any" else None


def _overridden(override: Element | None, domain: int | None) -> int | None:
    return override.number("default") if override and override.value != "default" else domain


def opensplice_profiles(top: Element, domain: int | None) -> list[Profile]:
    """Read a profile for each DDSI2 service."""
    services = list(top.all(*SERVICES))
    commands = [command.text.lower() for command in top.all("command")]
    if commands and not services and not any("ddsi" in command for command in commands):
        raise InputError(f"{top.path} starts no DDSI2 service, so OpenSplice sends no RTPS with it")
    own = next((number for number in map(_domain_id, top.all("domain")) if number is not None), None)
    return [
        _profile(service, _overridden(service.last("domainid"), own) if domain is None else domain, "opensplice")
        for service in services or [top]
    ]


def fragment_profiles(top: Element, domain: int | None) -> list[Profile]:
    """Read a fragment that could be either vendor's."""
    own = _overridden(top.last("externaldomainid", "domainid"), None)
    return [_profile(top, own if domain is None else domain, None)]


def _profile(section: Element, domain: int | None, vendor: str | None) -> Profile:
    refuse_unknown_settings(section.all("ports"), CONSTANTS)
    profile = Profile(mapping_in(section.all(*CONSTANTS), CONSTANTS), domain, has_reader_ports=False)
    _read_index(profile, section, vendor)
    if mode := section.last("manysocketsmode"):
        if mode.value not in _SOCKET_MODES:
            raise mode.wrong(*_SOCKET_MODES)
        if mode.value in ("many", "true"):
            cause = f"with ManySocketsMode {mode.value} the kernel picks a port for each participant"
            also = f", and {_SET_INDEX}" if profile.obstacle else ""
            profile.obstacle = f"{cause}: set Compatibility/ManySocketsMode to false{also}"
        elif mode.value == "none":
            profile.indices, profile.peer_range, profile.one_socket, profile.obstacle = range(0), None, True, None
    transport = chosen.value if (chosen := section.last("transport")) else "default"
    profile.ipv6 = transport.endswith("6") or any(flag.value == "true" for flag in section.all("useipv6"))
    tcp = section.last("tcp")
    if transport.startswith("tcp") or (tcp and any(flag.value == "true" for flag in tcp.all("enable"))):
        _read_tcp(profile, tcp.last("port") if tcp else None)
    return profile


def _needs_known_ports(section: Element) -> bool:
    """Whether the file names peers, or keeps SPDP from multicast on some interface."""
    general = section.last("allowmulticast")
    allowed = []
    for interface in section.all("networkinterface"):
        capable, own = interface.attribute("multicast"), interface.attribute("allow_multicast")
        if capable and capable.value == "false":
            return True
        allowed.append(own if own and own.value != "default" else general)
    lacks_spdp = any(
        setting and not {"default", "true", "spdp"} & {word.strip() for word in setting.value.split(",")}
        for setting in allowed or [general]
    )
    return lacks_spdp or section.last("peer") is not None


def _read_index(profile: Profile, section: Element, vendor: str | None) -> None:
    index, limit = section.last("participantindex"), section.last("maxautoparticipantindex")
    choice = index.value if index else "default"
    if choice == "default" and vendor != "opensplice" and _needs_known_ports(section):
        choice = "auto"
        profile.notes.append(
            "With peers or without multicast, Cyclone 11 takes an unset ParticipantIndex as auto. "
            f"In Cyclone 0.10 the kernel picks the ports: {_SET_INDEX}."
        )
    profile.peer_range = limit.number() + 1 if limit else 100 if vendor == "cyclone" else 10
    if choice == "none":
        profile.indices = range(0)
        profile.obstacle = f"with ParticipantIndex none the kernel picks the unicast ports: {_SET_INDEX}"
    elif choice == "default" and vendor == "cyclone":
        profile.indices = range(0)
        profile.obstacle = f"by default Cyclone lets the kernel pick the unicast ports: {_SET_INDEX}"
    elif index and choice not in ("auto", "default"):
        number = index.number("auto", "none")
        profile.indices = range(number, number + 1)
    elif limit:
        profile.indices = range(profile.peer_range)
    else:
        profile.most_indices = profile.peer_range
        if vendor != "opensplice":
            taken = f"MaxAutoParticipantIndex is not set, and is taken as {profile.peer_range - 1}."
            profile.notes.append(f"{taken} It is 99 in Cyclone 11, and 9 in Cyclone 0.10 and OpenSplice.")
    if choice == "default" and vendor is None:
        profile.obstacle = f"if this fragment is Cyclone's, the kernel picks the unicast ports by default: {_SET_INDEX}"


def _read_tcp(profile: Profile, port: Element | None) -> None:
    profile.indices, profile.peer_range, profile.obstacle = range(0), None, None
    profile.listed, profile.notes = {"discovery_multicast": [], "user_multicast": []}, []
    if port and port.value == "0":
        profile.obstacle = "with TCP/Port 0 the kernel picks the port: set TCP/Port to a number"
    elif port and port.value != "-1":
        profile.tcp = [port.number("-1")]
