"""Reads the XML configuration of Fast DDS, Cyclone DDS or OpenSplice."""

import os
from pathlib import Path

from ..errors import InputError
from ..wire.ports import PortMapping
from . import cyclone_xml, fastdds_xml
from .profiles import Profile
from .xml_tree import Element, read_xml

_FAST_DDS_MARKS = ("profiles", "participant", "rtps", "participantid", "transport_descriptor", *fastdds_xml.CONSTANTS)
_SHARED_MARKS = ("discovery", "participantindex", "maxautoparticipantindex", "manysocketsmode", *cyclone_xml.CONSTANTS)


def read_profiles(path: str | os.PathLike[str], domain: int | None = None, name: str | None = None) -> list[Profile]:
    """Read the kinds of participant that a file configures. `name` chooses among Fast DDS's profiles."""
    top = read_xml(Path(os.fspath(path).removeprefix("file:")))  # as CYCLONEDDS_URI and OSPL_URI have it
    if not top.children:
        raise InputError(f"{top.path} is empty, or holds no XML element")
    is_opensplice = top.last("opensplice", *cyclone_xml.SERVICES)
    if not is_opensplice and not top.last("cyclonedds") and top.last(*_FAST_DDS_MARKS):
        return fastdds_xml.fast_dds_profiles(top, domain, name)
    if name is not None:
        raise InputError(f"{top.path} has no participant profiles: only Fast DDS's files do")
    if is_opensplice:
        return cyclone_xml.opensplice_profiles(top, domain)
    if top.last("cyclonedds") or any(map(_is_cyclone_domain, top.children)):
        return cyclone_xml.cyclone_profiles(top, domain)
    if any(child.name == "domain" for child in top.children):
        return cyclone_xml.opensplice_profiles(top, domain)
    if top.last(*_SHARED_MARKS) and not top.last("dds", "qos_profile"):  # Connext has a <discovery> too
        return cyclone_xml.fragment_profiles(top, domain)
    raise InputError(f"{top.path} is not the XML of Fast DDS, Cyclone or OpenSplice; for others, use --port-mapping")


def _is_cyclone_domain(element: Element) -> bool:
    """OpenSplice's Domain element has no attribute, and keeps its network settings elsewhere."""
    return element.name == "domain" and bool(element.attribute("id") or element.last("general", *_SHARED_MARKS))


def read_port_mapping(
    path: str | os.PathLike[str], *, domain: int | None = None, profile: str | None = None
) -> PortMapping:
    """Read the port mapping in an XML file of Fast DDS, Cyclone DDS or OpenSplice, for `analyze` and `sniff`.

    Where the file has several, `domain` or the name of a Fast DDS `profile` chooses. Raises `InputError` if the file
    cannot be read or leaves the choice open.
    """
    return only_mapping(read_profiles(path, domain, profile), path)


def only_mapping(profiles: list[Profile], path: str | os.PathLike[str]) -> PortMapping:
    mappings = {profile.mapping for profile in profiles}
    if len(mappings) > 1:
        raise InputError(f"{path} has {len(mappings)} different port mappings; give the one in use with --port-mapping")
    return mappings.pop()
