"""Settings that name an interface or another host, and so cannot work in a network that has only loopback."""

import re
from collections.abc import Iterator

from ..errors import InputError
from .settings import Settings, xml_of

#: ROS 2's localhost mode, up to Humble and after it: the variable, its value in that mode, and its default.
_LOCALHOST_MODES = (("ROS_LOCALHOST_ONLY", "1", "0"), ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST", "SUBNET"))
#: Each sends Fast DDS to a Discovery Server, in place of multicast.
_SERVER_VARIABLES = ("ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE")
_STARTS_SERVER = re.compile(r"fastdds\s+discovery|fast-discovery-server")
_LOOPBACK = re.compile(r"(?<![\w.:-])(lo|localhost|127(\.\d+){3}|::1)(?![\w.-])|(?<=:\[)127\.")
#: Cyclone lets a piece of XML end an element with `</>`.
_CYCLONE_INTERFACE, _CYCLONE_PEER = (
    re.compile(rf"<{name}\b[^>]*?(?:/>|>[^<]*</[^>]*>)", re.IGNORECASE)
    for name in ("NetworkInterface(?:Address)?", "Peer")
)
_CYCLONE_AUTOMATIC = re.compile(r"autodetermine\s*=\s*.true|>\s*auto\s*<|presence_required\s*=\s*.false", re.IGNORECASE)
_CYCLONE_MULTICAST = "<General><AllowMulticast>true</AllowMulticast></General>"
#: The lists in Fast DDS's XML of which one entry at least must be within reach.
_FAST_DDS_LIST = re.compile(r"<(interfaceWhiteList|allowlist|discoveryServersList)>(.*?)</\1>", re.DOTALL)


def local_discovery(settings: Settings) -> dict[str, str]:
    """Return the variables with which the command's programs find each other by multicast on loopback."""
    variables = {name: off for name, on, off in _LOCALHOST_MODES if settings[name] == on}
    for name in (*_SERVER_VARIABLES, "ROS_STATIC_PEERS"):
        if not (_STARTS_SERVER.search(settings.command) and _LOOPBACK.search(settings[name])):
            variables[name] = ""
    sources = settings.cyclone_sources()
    local = list(map(_on_loopback, sources))
    if local != sources:
        variables["CYCLONEDDS_URI"] = ",".join([*filter(None, local), _CYCLONE_MULTICAST])
    return variables


def _absent(pattern: re.Pattern[str], cyclone_source: str) -> list[str]:
    """The elements of Cyclone's XML that name something beyond loopback."""
    elements = pattern.findall(xml_of(cyclone_source) or "")
    return [each for each in elements if not _LOOPBACK.search(each) and not _CYCLONE_AUTOMATIC.search(each)]


def _on_loopback(cyclone_source: str) -> str:
    """Return the source as it is, or else its XML without the interfaces and peers that the private network lacks."""
    absent = _absent(_CYCLONE_INTERFACE, cyclone_source) + _absent(_CYCLONE_PEER, cyclone_source)
    if not absent:
        return cyclone_source
    xml = xml_of(cyclone_source) or ""
    for element in absent:
        xml = xml.replace(element, "")
    return xml


def refuse_unreachable(settings: Settings) -> None:
    for cause in _unreachable(settings):
        raise InputError(
            f"{cause}, but the private network of --run has only loopback."
            " Take that setting out for this run, or use the real network with -i any"
        )


def _unreachable(settings: Settings) -> Iterator[str]:
    middleware = settings["RMW_IMPLEMENTATION"]
    if not middleware or "cyclone" in middleware:
        for source in settings.cyclone_sources():
            for element in _absent(_CYCLONE_INTERFACE, source):
                yield f"CYCLONEDDS_URI names an interface, in {element}"
    if not middleware or "fast" in middleware:
        for name in _SERVER_VARIABLES:
            if settings[name] and "$" not in settings[name] and not _LOOPBACK.search(settings[name]):
                yield f"{name} names the server {settings[name]}"
        for file in settings.fast_dds_files():
            lists = [(name, entries) for name, entries in _FAST_DDS_LIST.findall(xml_of(file) or "") if entries.strip()]
            if lists and not any(_LOOPBACK.search(entries) or "$" in entries for _, entries in lists):
                yield f"the <{lists[0][0]}> of {file} names other addresses than 127.0.0.1"
