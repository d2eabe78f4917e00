"""The environment variables that make DDS programs send everything through the network, where it can be captured.

Nothing can leave the private network, so any setting may be changed there. On a real network, a setting is changed
only where that is known to send nothing further than before.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from . import private_network as private
from .settings import PROFILE_VARIABLES, Settings, xml_of

OUR_PROFILES = Path(__file__).with_name("no_shared_memory.xml")
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
#: The choices of Fast DDS's transports that already speak UDP, and what is left of each without shared memory.
_UDP_ALONE = {"": "UDPv4", "DEFAULT": "UDPv4", "UDPv4": "UDPv4", "DEFAULTv6": "UDPv6", "UDPv6": "UDPv6"}
_CYCLONE_WITHOUT_SHARED_MEMORY = "<SharedMemory><Enable>false</Enable></SharedMemory>"
_UNSEEN = "What that leaves to shared memory, to data sharing or to delivery within a process cannot be captured."


class Changes(NamedTuple):
    variables: dict[str, str]
    notes: list[str]
    """What to tell the user."""


def changes_for(
    command: str, environment: Mapping[str, str], private_network: bool, keep_transports: bool = False
) -> Changes:
    """Raises `InputError` if a setting that stays in force cannot work in the private network."""
    settings, changes = Settings(command, environment), Changes({}, [])
    if not keep_transports:
        if private_network:
            changes.variables.update(private.local_discovery(settings))
        _change_fast_dds(settings, private_network, changes)
        _change_cyclone(settings, private_network, changes)
    variables = {
        name: value
        for name, value in changes.variables.items()
        if name not in settings.set_by_command and value != settings[name]
    }
    if private_network:
        private.refuse_unreachable(Settings(command, {**environment, **variables}))
    if variables:
        changed = f"So that its DDS traffic can be captured, the command gets {', '.join(variables)}."
        changes.notes.insert(0, f"{changed} --keep-transports leaves them alone.")
    return Changes(variables, changes.notes)


def _change_fast_dds(settings: Settings, private_network: bool, changes: Changes) -> None:
    kind, mark, options = settings[_TRANSPORTS].partition("?")
    own_files = settings.fast_dds_files()
    udp = _UDP_ALONE.get(kind)
    if udp is None and (not private_network or _TRANSPORTS in settings.set_by_command):
        changes.notes.append(f"Fast DDS keeps {_TRANSPORTS}={kind}. {_UNSEEN}")
        return
    if not private_network and settings["ROS2_EASY_MODE"]:  # it has transports of its own
        changes.notes.append(f"Fast DDS keeps the transports of ROS2_EASY_MODE. {_UNSEEN}")
        return
    if private_network and udp != "UDPv4":
        changes.variables[_TRANSPORTS] = "UDPv4"
    elif private_network or not any(map(_may_send_data_by_multicast, own_files)):
        changes.variables[_TRANSPORTS] = f"{udp}{mark}{options}"
    if own_files:
        changes.notes.append(f"Fast DDS keeps your {own_files[0]}. {_UNSEEN}")
    elif udp != "UDPv6" or (private_network and _TRANSPORTS not in settings.set_by_command):  # ours names IPv4
        changes.variables.update(dict.fromkeys(_profile_variables(settings, private_network), str(OUR_PROFILES)))


def _may_send_data_by_multicast(profiles: str) -> bool:
    """Whether the settings may send samples by multicast.

    Without shared memory, samples for a reader on this host would then go out to the whole network.
    """
    xml = xml_of(profiles)
    return xml is None or "multicastlocatorlist" in xml.lower().replace("metatrafficmulticast", "")


def _profile_variables(settings: Settings, private_network: bool) -> tuple[str, ...]:
    """The variables that are to name our profile."""
    if not private_network:
        # A script or a launch file may yet name a profile that keeps the system off the network. Under the old name,
        # ours gives way to it, whichever name it uses.
        return PROFILE_VARIABLES[1:]
    # ROS 2 warns of the old name from Kilted on. Its distributions are named in alphabetical order.
    has_fast_dds_3 = settings["ROS_VERSION"] == "2" and settings["ROS_DISTRO"] >= "kilted"
    return PROFILE_VARIABLES[:1] if has_fast_dds_3 else PROFILE_VARIABLES


def _change_cyclone(settings: Settings, private_network: bool, changes: Changes) -> None:
    """Only XML turns Cyclone's shared memory on, and a Cyclone that was built without it refuses the setting."""
    if not any("<sharedmemory" in (xml_of(source) or "").lower() for source in settings.cyclone_sources()):
        return
    if private_network:
        before = changes.variables.get("CYCLONEDDS_URI", settings["CYCLONEDDS_URI"])
        changes.variables["CYCLONEDDS_URI"] = f"{before},{_CYCLONE_WITHOUT_SHARED_MEMORY}"  # a later setting wins
    else:  # Cyclone would send the samples by multicast as soon as a topic had two readers
        changes.notes.append("Cyclone DDS keeps its shared memory, and what goes through that cannot be captured.")
